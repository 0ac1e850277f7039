// BMP, by stb_image, which takes a file that is cut off for black and is strict about the rest.
#include <algorithm>

#include "formats/image/codecs.h"

namespace runoff::image {
namespace {

constexpr size_t pixels_offset_at = 10;
constexpr size_t file_header_bytes = 14;
constexpr uint32_t plain_header_bytes = 40;
// The first version that stb reads a mask for alpha from.
constexpr uint32_t version_4_header_bytes = 108;
constexpr size_t colour_masks_bytes = 12;
constexpr size_t bmp_palette_bytes = 4 * 256;
constexpr uint32_t with_masks = 3;

struct Parts {
  Header header;
  uint32_t header_bytes = 0;
  bool has_masks = false;
  Bytes palette;
  Bytes pixels;
};

Parts parts_of(Bytes file) {
  const Reader reader{file, "BMP"};
  Parts parts{.header_bytes = reader.number(file_header_bytes, 4)};
  if (parts.header_bytes < plain_header_bytes) {
    fail_unsupported("a BMP of OS/2");
  }
  parts.header.width = static_cast<int32_t>(reader.number(18, 4));
  // Negative if the top row comes first.
  parts.header.height = std::abs(int64_t{static_cast<int32_t>(reader.number(22, 4))});
  check_size(parts.header.width, parts.header.height);
  const uint32_t bits = reader.number(28, 2);
  const uint32_t compression = reader.number(30, 4);
  if (compression != 0 && compression != with_masks) {
    fail_unsupported(compression < with_masks ? "a run-length encoded BMP" : "a compressed BMP");
  }
  if (bits != 1 && bits != 4 && bits != 8 && bits != 16 && bits != 24 && bits != 32) {
    fail_unsupported(text("a BMP of {} bits a pixel", bits));
  }
  parts.has_masks = compression == with_masks;
  const size_t palette_start = file_header_bytes + parts.header_bytes;
  const size_t pixels_start = reader.number(pixels_offset_at, 4);
  if (pixels_start < palette_start + (bits <= 8 ? 4 : 0)) {
    fail_damaged("BMP", "its pixels overlap its header");
  }
  if (bits <= 8) {
    parts.palette =
        reader.part(palette_start, std::min(pixels_start - palette_start, bmp_palette_bytes));
  }
  const int64_t used_bytes = divide_up(parts.header.width * bits, 8);
  // The last row's padding may be missing.
  parts.pixels =
      reader.part(pixels_start, round_up(used_bytes, 4) * (parts.header.height - 1) + used_bytes);
  return parts;
}

void overwrite(std::string& file, size_t offset, size_t number) {
  for (size_t index = 0; index < 4; ++index) {
    file[offset + index] = static_cast<char>(number >> (8 * index));
  }
}

}  // namespace

Header probe_bmp(Bytes file) {
  return parts_of(file).header;
}

// Hands stb the same picture with a header of a version that it knows, a palette that every index
// lies in, and no gap before the pixels.
Image decode_bmp(Bytes file) {
  const Parts parts = parts_of(file);
  const bool has_alpha = parts.has_masks && parts.header_bytes >= version_4_header_bytes;
  const size_t header_bytes = has_alpha ? version_4_header_bytes : plain_header_bytes;
  const size_t masks_bytes = parts.has_masks && !has_alpha ? colour_masks_bytes : 0;
  std::string tidy(
      as_text(Reader{file, "BMP"}.part(0, file_header_bytes + header_bytes + masks_bytes)));
  if (!parts.palette.empty()) {
    tidy.append(as_text(parts.palette));
    tidy.append(bmp_palette_bytes - parts.palette.size(), '\0');
  }
  overwrite(tidy, file_header_bytes, header_bytes);
  overwrite(tidy, pixels_offset_at, tidy.size());
  tidy.append(as_text(parts.pixels));
  return decode_with_stb(as_bytes(tidy), parts.header, has_alpha ? 0 : 3);
}

}  // namespace runoff::image
