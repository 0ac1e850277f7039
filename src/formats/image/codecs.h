// What the reader of each format provides, and what they share.
#pragma once

#include "formats/image/image.h"

namespace runoff::image {

// Of the picture as it is stored.
struct Header {
  int64_t width = 0;
  int64_t height = 0;
  int sample_bytes = 1;
  // EXIF's, from 1 to 8.
  int orientation = 1;
};

// Each decoder relies on its probe's checks, and gives the channels that the file has.
Header probe_jpeg(Bytes file);
Image decode_jpeg(Bytes file);
Header probe_png(Bytes file);
Image decode_png(Bytes file);
Header probe_bmp(Bytes file);
Image decode_bmp(Bytes file);
Header probe_tiff(Bytes file);
Image decode_tiff(Bytes file);

// A PNG or BMP file that is known to hold `header`'s picture. 0 channels keeps those it has.
Image decode_with_stb(Bytes file, const Header& header, int channels);

// Throws InputError for an empty picture, or one past the limits.
void check_size(int64_t width, int64_t height);
[[noreturn]] void fail_cut_off(std::string_view format);
[[noreturn]] void fail_damaged(std::string_view format, std::string_view how);
// `kind` is such as "a tiled TIFF".
[[noreturn]] void fail_unsupported(std::string_view kind);

// Reads parts of a file, and throws for one that lies past its end.
struct Reader {
  Bytes file;
  std::string_view format;
  bool big_endian = false;

  Bytes part(uint64_t offset, uint64_t size) const;
  // Of up to four bytes.
  uint32_t number(uint64_t offset, size_t size) const;
};

}  // namespace runoff::image
