// The .npy reader.
#include "formats/encode.h"
#include "formats/npy.h"
#include "fuzz/seeded.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  const std::string data(96, '\x42');
  return {encode::npy("'<f4'", "False", "(2, 3)", data),
          encode::npy("'>i2'", "True", "(2L, 1L, 3L)", data, 2),
          encode::npy("\"|b1\"", "True", "(3, 0)", "", 3),
          encode::npy("'>f8'", "False", "()", data)};
}

void fuzz(Bytes input) {
  const Tensor array = parse_npy(input);
  require(array.bytes().size() < input.size());
  read_all(array);
}

}  // namespace runoff
