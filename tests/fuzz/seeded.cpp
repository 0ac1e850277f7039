#include "fuzz/seeded.h"

#include <algorithm>
#include <cstdlib>

namespace runoff {

void require(bool property) {
  if (!property) {
    std::abort();
  }
}

void read_all(const Tensor& tensor) {
  require(as_text(tensor.clone().bytes()) == as_text(tensor.bytes()));
  require(tensor.cast(DType::float64).size() == tensor.size());
}

}  // namespace runoff

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

// A seed that the parser refuses would reach nothing, so it ends the run here.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  for (const std::string& seed : runoff::fuzz_seeds()) {
    runoff::fuzz(runoff::as_bytes(seed));
  }
  return 0;
}

// Now and then starts again from a seed. Often keeps the length, since the binary formats state
// their lengths and offsets, and an insertion gets no further than the first check.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned choice) {
  static const std::vector<std::string> seeds = runoff::fuzz_seeds();
  constexpr unsigned kinds = 16;
  const unsigned kind = choice % kinds;
  if (kind == 0) {
    const std::string& seed = seeds[choice / kinds % seeds.size()];
    const size_t kept = std::min(seed.size(), capacity);
    std::copy_n(seed.begin(), kept, data);
    return kept;
  }
  if (kind < kinds / 2 && size > 0) {
    const size_t at = choice / kinds % size;
    const size_t width = std::min<size_t>(kind, size - at);
    LLVMFuzzerMutate(data + at, width, width);
    return size;
  }
  return LLVMFuzzerMutate(data, size, capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    runoff::fuzz({reinterpret_cast<const std::byte*>(data), size});
  } catch (const runoff::Error& refusal) {
    runoff::require(*refusal.what() != '\0');
  }
  return 0;
}
