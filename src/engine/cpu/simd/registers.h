// Empty statements that keep the compiler from undoing a kernel's use of registers.
#pragma once

#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {

// The vector is in a register at this point of the code. It is not loaded again for each use, and
// chains of arithmetic that were written interleaved stay so.
HWY_INLINE void hold([[maybe_unused]] Vector& value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(value.raw));
#endif
}

// For an address that moves on step by step. Otherwise the compiler works out every step's offset
// beforehand, and runs out of registers.
template <class Position>
HWY_INLINE void advance(Position& position, int64_t distance) {
  position += distance;
  asm volatile("" : "+r"(position));
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
