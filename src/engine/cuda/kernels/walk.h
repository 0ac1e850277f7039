// From an index to offsets, by its digits. Tensors have fewer than 2^31 elements, and offsets wrap
// around in 32 bits, so that a negative stride is a large one.
#pragma once

#include "engine/cuda/kernels/block.h"

namespace runoff::engine::cuda {

// A GPU has no integer division, so it multiplies by a reciprocal.
struct Divisor {
  uint32_t size = 1;
  uint32_t reciprocal = 1;
  uint32_t shift = 0;

  static Divisor of(int64_t number) {
    const auto size = static_cast<uint64_t>(number);
    uint32_t shift = 0;
    while ((uint64_t{1} << shift) < size) {
      ++shift;
    }
    const uint64_t excess = (uint64_t{1} << shift) - size;
    return {static_cast<uint32_t>(size), static_cast<uint32_t>((excess << 32U) / size + 1), shift};
  }

  // Returns the lowest digit of an index below 2^31, and leaves the others.
  RUNOFF_DEVICE uint32_t take(uint32_t& index) const {
    const uint32_t whole = index;
    index = (static_cast<uint32_t>(uint64_t{whole} * reciprocal >> 32U) + whole) >> shift;
    return whole - index * size;
  }
};

template <int Ways>
struct Offsets {
  uint32_t of[Ways];
};

// One index into several arrays at once. The least significant digit comes first.
template <int Digits, int Ways>
struct Walk {
  int rank = 0;
  Divisor sizes[Digits];
  uint32_t strides[Digits][Ways] = {};
  Offsets<Ways> first = {};

  RUNOFF_DEVICE Offsets<Ways> at(uint32_t index) const {
    Offsets<Ways> offsets = first;
    RUNOFF_IN_REGISTERS
    for (int place = 0; place < Digits; ++place) {
      if (place < rank) {
        const uint32_t digit = sizes[place].take(index);
        RUNOFF_IN_REGISTERS
        for (int way = 0; way < Ways; ++way) {
          offsets.of[way] += digit * strides[place][way];
        }
      }
    }
    return offsets;
  }
};

}  // namespace runoff::engine::cuda
