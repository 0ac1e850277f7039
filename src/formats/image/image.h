// Pictures in memory, and the files that hold them: JPEG, PNG, BMP and TIFF, told by content.
#pragma once

#include "base/tensor.h"

namespace runoff {

// Above a 200-megapixel phone camera's.
inline constexpr int64_t max_image_pixels = 250'000'000;
inline constexpr int64_t max_image_side = 1'000'000;
inline constexpr int max_image_channels = 4;

struct ImageType {
  int64_t width = 0;
  int64_t height = 0;
  // Grey; grey and alpha; RGB; or RGB and alpha.
  int channels = 0;
  // 1 or 2.
  int sample_bytes = 1;

  int64_t pixel_bytes() const { return channels * sample_bytes; }
  int64_t row_bytes() const { return width * pixel_bytes(); }
  bool operator==(const ImageType&) const = default;
};

// Rows of interleaved samples, with no gaps. Copies share their pixels.
struct Image : ImageType {
  std::shared_ptr<std::byte> pixels;

  // Uninitialised.
  static Image allocate(const ImageType& type);

  template <class Sample = uint8_t>
  Sample* row(int64_t y) const {
    return reinterpret_cast<Sample*>(pixels.get() + y * row_bytes());
  }
};

// Calls `visitor` with a zero of the samples' type.
template <class Visitor>
auto visit_samples(const ImageType& type, Visitor&& visitor) {
  return type.sample_bytes == 1 ? visitor(uint8_t{}) : visitor(uint16_t{});
}

// "JPEG" or "WebP", say, whether or not it can be read. Empty if it is no picture.
std::string_view image_format(Bytes file);

// What decode_image() would give, from the headers alone. Both throw InputError for a file that is
// cut off, past the limits or of a kind that is not read.
ImageType probe_image(Bytes file, int channels);
// Upright, as its EXIF orientation says. Channels are converted as Pillow's convert() does it.
Image decode_image(Bytes file, int channels);

// Of 8-bit pictures.
std::string encode_png(const Image& image);
std::string encode_jpeg(const Image& image);

}  // namespace runoff
