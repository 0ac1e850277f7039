#include "engine/cpu/training/loops.h"

namespace runoff::engine::cpu {

// simd/learning.cpp defines one in each of its builds.
namespace avx512 {
extern const TrainingLoops learning;
}
namespace avx2 {
extern const TrainingLoops learning;
}
namespace neon {
extern const TrainingLoops learning;
}
namespace portable {
extern const TrainingLoops learning;
}

const TrainingLoops& training_loops([[maybe_unused]] const Simd& simd) {
#ifdef RUNOFF_SIMD_X86
  if (simd.name != "portable") {
    return simd.name == "avx512" ? avx512::learning : avx2::learning;
  }
#endif
#ifdef RUNOFF_SIMD_ARM
  if (simd.name == "neon") {
    return neon::learning;
  }
#endif
  return portable::learning;
}

}  // namespace runoff::engine::cpu
