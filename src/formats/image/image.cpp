#include "formats/image/image.h"

#include <algorithm>
#include <array>

#include "formats/image/codecs.h"
#include "formats/image/pixels.h"

namespace runoff {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view format;
  size_t offset;
  std::string_view magic;
};

constexpr auto signatures = std::to_array<Signature>({
    {"JPEG", 0, "\xFF\xD8\xFF"},
    {"PNG", 0, "\x89PNG\r\n\x1A\n"},
    {"TIFF", 0, "II*\0"sv},
    {"TIFF", 0, "MM\0*"sv},
    {"BigTIFF", 0, "II+\0"sv},
    {"BigTIFF", 0, "MM\0+"sv},
    {"GIF", 0, "GIF87a"},
    {"GIF", 0, "GIF89a"},
    {"WebP", 8, "WEBPVP8"},
    {"AVIF", 4, "ftypavi"},
    {"HEIF", 4, "ftyphei"},
    {"HEIF", 4, "ftypmif1"},
    {"JPEG 2000", 0, "\0\0\0\x0CjP  "sv},
    {"JPEG 2000", 0, "\xFF\x4F\xFF\x51"},
    {"JPEG XL", 0, "\0\0\0\x0CJXL "sv},
    {"JPEG XL", 0, "\xFF\x0A"},
    {"OpenEXR", 0, "v/1\x01"},
    {"Radiance HDR", 0, "#?RADIANCE"},
    {"Photoshop", 0, "8BPS\0"sv},
    {"QOI", 0, "qoif\0"sv},
    {"Netpbm", 0, "P5\n"},
    {"Netpbm", 0, "P6\n"},
    {"DICOM", 128, "DICM\x02"},
});

struct Codec {
  std::string_view format;
  image::Header (*probe)(Bytes);
  Image (*decode)(Bytes);
};

constexpr auto codecs = std::to_array<Codec>({
    {"JPEG", image::probe_jpeg, image::decode_jpeg},
    {"PNG", image::probe_png, image::decode_png},
    {"BMP", image::probe_bmp, image::decode_bmp},
    {"TIFF", image::probe_tiff, image::decode_tiff},
});

// A text can start with "BM" too, but has no zeros where a BMP states its header's size.
bool is_bmp(std::string_view file) {
  constexpr size_t high_bytes_of_header_size = 15;
  return file.starts_with("BM") && file.size() > high_bytes_of_header_size &&
         file.substr(high_bytes_of_header_size).starts_with("\0\0\0"sv);
}

const Codec& codec_for(Bytes file) {
  const std::string_view format = image_format(file);
  if (const auto* codec = std::ranges::find(codecs, format, &Codec::format);
      codec != codecs.end()) {
    return *codec;
  }
  if (!format.empty()) {
    image::fail_unsupported(text("the {} format", format));
  }
  if (file.empty()) {
    throw InputError("the file is empty; replace or remove it");
  }
  if (as_text(file).starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer; run `git lfs pull` to get the picture");
  }
  throw InputError("it is not a JPEG, PNG, BMP or TIFF; convert it to PNG or .npy, or remove it");
}

}  // namespace

Image Image::allocate(const ImageType& type) {
  return {type, allocate_aligned(type.row_bytes() * type.height)};
}

std::string_view image_format(Bytes file) {
  const std::string_view content = as_text(file);
  for (const Signature& signature : signatures) {
    if (content.substr(std::min(signature.offset, content.size())).starts_with(signature.magic)) {
      return signature.format;
    }
  }
  return is_bmp(content) ? "BMP" : "";
}

ImageType probe_image(Bytes file, int channels) {
  const image::Header header = codec_for(file).probe(file);
  return image::upright_type({header.width, header.height, channels, header.sample_bytes},
                             header.orientation);
}

Image decode_image(Bytes file, int channels) {
  const Codec& codec = codec_for(file);
  const int orientation = codec.probe(file).orientation;
  return image::with_channels(image::upright(codec.decode(file), orientation), channels);
}

namespace image {

void check_size(int64_t width, int64_t height) {
  if (width <= 0 || height <= 0) {
    throw InputError("its header gives a size of {}x{}; replace or remove it", width, height);
  }
  if (std::max(width, height) > max_image_side || width * height > max_image_pixels) {
    throw InputError(
        "it is {}x{}, past the limit of {} million pixels and {} on a side; shrink it, or cut it "
        "into tiles",
        width, height, max_image_pixels / 1'000'000, max_image_side);
  }
}

void fail_cut_off(std::string_view format) {
  throw InputError("the {} is cut off; replace or remove it", format);
}

void fail_damaged(std::string_view format, std::string_view how) {
  throw InputError("the {} is damaged ({}); replace or remove it", format, one_line(how, 100));
}

void fail_unsupported(std::string_view kind) {
  throw InputError("runoff does not read {}; convert it to PNG, or save the tensor as .npy", kind);
}

Bytes Reader::part(uint64_t offset, uint64_t size) const {
  if (offset > file.size() || size > file.size() - offset) {
    fail_cut_off(format);
  }
  return file.subspan(offset, size);
}

uint32_t Reader::number(uint64_t offset, size_t size) const {
  const Bytes bytes = part(offset, size);
  uint32_t value = 0;
  for (size_t index = 0; index < size; ++index) {
    value = value << 8U | static_cast<uint32_t>(bytes[big_endian ? index : size - 1 - index]);
  }
  return value;
}

}  // namespace image
}  // namespace runoff
