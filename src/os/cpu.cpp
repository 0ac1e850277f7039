#include "os/cpu.h"

#include <cstdint>
#include <limits>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace runoff::os {

std::vector<std::string> cpu_features() {
  std::vector<std::string> features;
  [[maybe_unused]] const auto add = [&](const char* name, uint64_t bits, unsigned bit) {
    if (((bits >> bit) & 1U) != 0) {
      features.emplace_back(name);
    }
  };
#if defined(__x86_64__)
  struct Leaf {
    unsigned a = 0, b = 0, c = 0, d = 0;
    Leaf(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d); }
  };
  const Leaf basic(1, 0);
  const Leaf extended(7, 0);
  const Leaf newer(7, 1);
  // XCR0 tells which registers the operating system saves.
  unsigned saved = 0;
  if ((basic.c & bit_OSXSAVE) != 0) {
    asm("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  }
  add("ssse3", basic.c, 9);
  add("sse4.2", basic.c, 20);
  add("bmi2", extended.b, 8);
  if ((saved & 0x06U) == 0x06U) {
    add("avx", basic.c, 28);
    add("fma", basic.c, 12);
    add("f16c", basic.c, 29);
    add("avx2", extended.b, 5);
    add("avx-vnni", newer.a, 4);
  }
  if ((saved & 0xE6U) == 0xE6U) {
    add("avx512f", extended.b, 16);
    add("avx512dq", extended.b, 17);
    add("avx512bw", extended.b, 30);
    add("avx512vl", extended.b, 31);
    add("avx512-vnni", extended.c, 11);
    add("avx512-bf16", newer.a, 5);
    add("avx512-fp16", extended.d, 23);
    add("amx-bf16", extended.d, 22);
    add("amx-int8", extended.d, 25);
  }
#elif defined(__aarch64__)
  const uint64_t capabilities = hardware_capabilities();
  add("neon", capabilities, 1);
  add("fp16", capabilities, 10);
  add("dotprod", capabilities, 20);
  add("sve", capabilities, 22);
#endif
  return features;
}

const Core& core() {
  static const Core found = [] {
    Core result;
#if defined(__x86_64__)
    // Where cores differ, the answer would depend on the one that is asked.
    unsigned unused = 0;
    unsigned flags = 0;
    __get_cpuid_count(7, 0, &unused, &unused, &unused, &flags);
    constexpr unsigned hybrid = 1U << 15U;
    if (const int64_t bytes = data_cache_bytes(); bytes > 0 && (flags & hybrid) == 0) {
      result.l1_bytes = bytes;
    }
    result.halves_wide_vectors = __builtin_cpu_is("amdfam19h");
#endif
    return result;
  }();
  return found;
}

bool flushes_denormals() {
  const volatile float smallest = std::numeric_limits<float>::min();
  const volatile float halved = smallest / 2;
  return halved == 0;
}

}  // namespace runoff::os
