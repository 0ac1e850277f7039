// PNG, by stb_image, with the checks that it leaves out.
#include <zlib.h>

#include "formats/image/tiff_directory.h"

namespace runoff::image {
namespace {

constexpr size_t signature_bytes = 8;
// Its length, type and checksum.
constexpr size_t chunk_overhead = 12;
constexpr size_t full_palette_bytes = 3 * 256;
// Deflate's.
constexpr int64_t best_ratio = 1032;

struct Chunk {
  size_t offset;
  std::string_view type;
  Bytes content;

  size_t end() const { return offset + chunk_overhead + content.size(); }
};

Chunk chunk_at(const Reader& reader, size_t offset) {
  const Bytes whole = reader.part(offset, chunk_overhead + reader.number(offset, 4));
  return {offset, as_text(whole.subspan(4, 4)), whole.subspan(8, whole.size() - chunk_overhead)};
}

void verify(const Reader& reader, const Chunk& chunk) {
  const Bytes covered = reader.part(chunk.offset + 4, 4 + chunk.content.size());
  if (crc32_z(0, reinterpret_cast<const Bytef*>(covered.data()), covered.size()) !=
      reader.number(chunk.end() - 4, 4)) {
    fail_damaged("PNG", text("a wrong checksum in {}", chunk.type));
  }
}

// For an index past the palette, stb would read whatever its stack holds. This makes it black.
std::string with_full_palette(Bytes file, const Chunk& palette) {
  std::string padded(as_text(file));
  padded.insert(palette.end() - 4, full_palette_bytes - palette.content.size(), '\0');
  padded[palette.offset + 2] = full_palette_bytes / 256;
  padded[palette.offset + 3] = 0;
  return padded;
}

}  // namespace

Header probe_png(Bytes file) {
  const Reader reader{file, "PNG", true};
  Chunk chunk = chunk_at(reader, signature_bytes);
  if (chunk.type == "CgBI") {
    fail_unsupported("Apple's CgBI variant of PNG");
  }
  if (chunk.type != "IHDR") {
    fail_damaged("PNG", "it has no header");
  }
  const Reader fields{chunk.content, "PNG", true};
  Header header{fields.number(0, 4), fields.number(4, 4), fields.number(8, 1) == 16 ? 2 : 1};
  check_size(header.width, header.height);
  for (; chunk.type != "IDAT" && chunk.type != "IEND"; chunk = chunk_at(reader, chunk.end())) {
    if (chunk.type == "eXIf") {
      header.orientation = exif_orientation(chunk.content);
    }
  }
  // Only a file with an unusual ending is walked through.
  const bool ends_well = as_text(file).ends_with("IEND\xAE\x42\x60\x82");
  while (!ends_well && chunk.type != "IEND") {
    chunk = chunk_at(reader, chunk.end());
  }
  if (header.width * header.height * fields.number(8, 1) / 8 > std::ssize(file) * best_ratio) {
    fail_damaged("PNG", "it is too short for its size");
  }
  return header;
}

Image decode_png(Bytes file) {
  const Reader reader{file, "PNG", true};
  std::string padded;
  for (Chunk chunk = chunk_at(reader, signature_bytes); chunk.type != "IEND";
       chunk = chunk_at(reader, chunk.end())) {
    if (chunk.type == "IHDR" || chunk.type == "PLTE" || chunk.type == "IDAT") {
      verify(reader, chunk);
    }
    if (chunk.type == "PLTE" && padded.empty() && chunk.content.size() < full_palette_bytes) {
      padded = with_full_palette(file, chunk);
    }
  }
  return decode_with_stb(padded.empty() ? file : as_bytes(padded), probe_png(file), 0);
}

}  // namespace runoff::image
