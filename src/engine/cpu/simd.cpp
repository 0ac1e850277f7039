#include "engine/cpu/simd.h"

#include <algorithm>

#include "base/error.h"
#include "os/cpu.h"

namespace runoff::engine::cpu {

// simd/table.cpp defines one in each of its builds.
namespace avx512 {
extern const Simd table;
}
namespace avx2 {
extern const Simd table;
}
namespace neon {
extern const Simd table;
}
namespace portable {
extern const Simd table;
}

std::vector<const Simd*> usable_simd() {
  const std::vector<std::string> features = os::cpu_features();
  [[maybe_unused]] const auto has = [&](std::initializer_list<std::string_view> needed) {
    return std::ranges::all_of(needed, [&](std::string_view feature) {
      return std::ranges::find(features, feature) != features.end();
    });
  };
  std::vector<const Simd*> usable;
#ifdef RUNOFF_SIMD_X86
  if (!has({"ssse3"})) {
    return {};
  }
  if (has({"avx2", "fma", "f16c", "bmi2"})) {
    if (has({"avx512f", "avx512dq", "avx512bw", "avx512vl"})) {
      usable.push_back(&avx512::table);
    }
    usable.push_back(&avx2::table);
  }
#endif
#ifdef RUNOFF_SIMD_ARM
  if (has({"neon"})) {
    usable.push_back(&neon::table);
  }
#endif
  usable.push_back(&portable::table);
  return usable;
}

const Simd& choose_simd(std::string_view name) {
  std::vector<std::string> names;
  for (const Simd* simd : usable_simd()) {
    if (name.empty() || name == simd->name) {
      return *simd;
    }
    names.emplace_back(simd->name);
  }
  if (names.empty()) {
    throw UnsupportedError(
        "native needs a processor with SSSE3; in a virtual machine, choose the host's CPU model");
  }
  throw InputError("native cannot use instruction set \"{}\" here; it has {}", name,
                   list_in_words(names));
}

}  // namespace runoff::engine::cpu
