// The zip reader, and the .npz reader above it.
#include "formats/encode.h"
#include "formats/npy.h"
#include "fuzz/seeded.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  const std::string array = encode::npy("'<u2'", "True", "(2, 2)", "12345678");
  return {encode::zip("a.npy", array, {}), encode::zip("b.npy", array, {.zip64 = true}),
          encode::zip("c.npy", array, {.method = 8, .listings = 2}),
          encode::zip("d.npy", array, {.method = 8, .zip64 = true})};
}

void fuzz(Bytes input) {
  for (const NamedTensor& array : parse_npz(input)) {
    read_all(array.tensor);
  }
}

}  // namespace runoff
