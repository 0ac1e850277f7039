// The readers of JPEG, PNG, BMP and TIFF.
#include <zlib.h>

#include "formats/image/image.h"
#include "formats/image_files.h"
#include "fuzz/seeded.h"

namespace runoff {
namespace {

// Otherwise no change to a PNG would get past its checksums.
std::string with_right_checksums(std::string file) {
  for (size_t at = 8; file.starts_with("\x89PNG") && at + 12 <= file.size();) {
    size_t length = 0;
    for (size_t index = 0; index < 4; ++index) {
      length = length << 8U | static_cast<uint8_t>(file[at + index]);
    }
    if (length > file.size() - at - 12) {
      break;
    }
    const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(&file[at + 4]), length + 4);
    file.replace(at + 8 + length, 4, image_files::number(sum, 4, true));
    at += length + 12;
  }
  return file;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return image_files::assorted();
}

void fuzz(Bytes input) {
  constexpr int64_t quick_pixels = 1 << 14;
  const std::string mended = with_right_checksums(std::string(as_text(input)));
  // With no spare byte after it.
  const std::vector<char> copy(mended.begin(), mended.end());
  const Bytes file = std::as_bytes(std::span(copy));
  const int channels = static_cast<int>(input.size() % max_image_channels) + 1;
  const ImageType type = probe_image(file, channels);
  if (type.width * type.height <= quick_pixels) {
    const Image image = decode_image(file, channels);
    require(type == image);
    read_all(Tensor::view({DType::uint8, {image.height, image.row_bytes()}}, image.row(0)));
  }
}

}  // namespace runoff
