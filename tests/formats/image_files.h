// Small picture files of each format, built in code.
#pragma once

#include <map>

#include "base/random.h"
#include "formats/image/image.h"

namespace runoff::image_files {

inline std::string number(uint64_t value, size_t size, bool big_endian = false) {
  std::string bytes(size, '\0');
  for (size_t index = 0; index < size; ++index) {
    bytes[big_endian ? size - 1 - index : index] = static_cast<char>(value >> (8 * index));
  }
  return bytes;
}

inline Image noise(const ImageType& type, Random& random) {
  Image image = Image::allocate(type);
  for (int64_t at = 0; at < image.row_bytes() * image.height; ++at) {
    image.row(0)[at] = static_cast<uint8_t>(random.between(0, 255));
  }
  return image;
}

// The directory comes last, as libtiff writes it. Each field is one SHORT.
inline std::string tiff(std::map<uint16_t, size_t> fields, const std::string& strip,
                        bool big_endian = false) {
  const auto put = [&](uint64_t value, size_t size) { return number(value, size, big_endian); };
  fields.insert({{256, 2}, {257, 2}, {258, 8}, {273, 8}, {279, strip.size()}});
  std::string file = (big_endian ? "MM" : "II") + put(42, 2) + put(8 + strip.size(), 4) + strip;
  file += put(fields.size(), 2);
  for (const auto& [tag, value] : fields) {
    file += put(tag, 2) + put(3, 2) + put(1, 4) + put(value, 2) + put(0, 2);
  }
  return file;
}

// Of 4 by 2 pixels. `extra` is the palette, or the masks.
inline std::string bmp(int bits, int compression, const std::string& extra) {
  const std::string pixels(size_t{2} * round_up(4 * bits, 32) / 8, '\x11');
  return "BM" + number(0, 8) + number(54 + extra.size(), 4) + number(40, 4) + number(4, 4) +
         number(2, 4) + number(1, 2) + number(bits, 2) + number(compression, 4) +
         std::string(20, '\0') + extra + pixels;
}

inline std::vector<std::string> assorted() {
  using namespace std::string_literals;
  Random random(1);
  const std::string jpeg = encode_jpeg(noise({9, 5, 3}, random));
  const std::string exif = "Exif\0\0"s + tiff({{274, 6}}, "", true);
  return {
      jpeg,
      jpeg.substr(0, 2) + "\xFF\xE1" + number(exif.size() + 2, 2, true) + exif + jpeg.substr(2),
      encode_png(noise({5, 3, 1}, random)),
      encode_png(noise({3, 4, 4}, random)),
      bmp(24, 0, ""),
      bmp(8, 0, "abcdefgh"),
      bmp(16, 3, number(0xF800, 4) + number(0x7E0, 4) + number(0x1F, 4)),
      tiff({{262, 2}, {277, 3}, {274, 8}, {278, 2}, {284, 1}}, "abcdefghijkl"),
      tiff({{258, 16}, {259, 32773}, {262, 0}}, "\003abcd\375z", true),
      // Clear, 7, the string that this very code defines, and 7.
      tiff({{259, 5}, {317, 2}}, "\x80\x01\xE0\x40\x70"),
      // One stored block, and its Adler sum.
      tiff({{259, 8}}, "\x78\x01\x01\x04\0\xFB\xFF\0\0\0\0\0\x04\0\x01"s),
  };
}

}  // namespace runoff::image_files
