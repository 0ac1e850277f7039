#include "formats/image/tiff_compression.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>

#include "formats/image/codecs.h"

namespace runoff::image {
namespace {

[[noreturn]] void fail_short() {
  fail_damaged("TIFF", "a strip ends early");
}

void copy_plain(Bytes stored, std::span<uint8_t> strip) {
  if (stored.size() < strip.size()) {
    fail_short();
  }
  std::memcpy(strip.data(), stored.data(), strip.size());
}

// Codes of changing width, the highest bit first.
class CodeReader {
 public:
  explicit CodeReader(Bytes stored) : stored_(stored) {}

  uint32_t next(uint32_t width) {
    for (; held_ < width; held_ += 8) {
      if (at_ == stored_.size()) {
        fail_short();
      }
      bits_ = (bits_ & 0xFFFFU) << 8U | static_cast<uint32_t>(stored_[at_++]);
    }
    held_ -= width;
    return bits_ >> held_ & ((1U << width) - 1);
  }

 private:
  Bytes stored_;
  size_t at_ = 0;
  uint32_t bits_ = 0;
  uint32_t held_ = 0;
};

// TIFF 6.0, section 13. Each string of the table has been written before, so the table holds only
// where it lies in the strip.
void expand_lzw(Bytes stored, std::span<uint8_t> strip) {
  constexpr uint32_t clear_code = 256;
  constexpr uint32_t end_code = 257;
  constexpr uint32_t widest = 12;
  struct Run {
    size_t start;
    size_t length;
  };
  std::array<Run, 1U << widest> table;
  uint32_t used = end_code + 1;
  Run previous{0, 0};
  CodeReader codes(stored);
  for (size_t at = 0; at < strip.size();) {
    // The width grows one code before it has to.
    const uint32_t code = codes.next(std::min<uint32_t>(std::bit_width(used + 1), widest));
    if (code == clear_code) {
      used = end_code + 1;
      previous.length = 0;
      continue;
    }
    if (previous.length != 0 && used < table.size()) {
      table[used++] = {previous.start, previous.length + 1};
    }
    if (code == end_code || code >= used) {
      fail_damaged("TIFF", "a bad LZW code");
    }
    previous = {at, code < clear_code ? 1 : std::min(table[code].length, strip.size() - at)};
    for (size_t index = 0; index < previous.length; ++index) {
      // Byte by byte, since the newest string ends in its own first byte.
      strip[at++] =
          code < clear_code ? static_cast<uint8_t>(code) : strip[table[code].start + index];
    }
  }
}

// TIFF 6.0, section 9.
void expand_packbits(Bytes stored, std::span<uint8_t> strip) {
  const Reader reader{stored, "TIFF"};
  for (size_t at = 0; !strip.empty();) {
    const uint32_t control = reader.number(at++, 1);
    if (control < 128) {
      const size_t length = std::min<size_t>(control + 1, strip.size());
      std::memcpy(strip.data(), reader.part(at, length).data(), length);
      at += length;
      strip = strip.subspan(length);
    } else if (control > 128) {
      const size_t length = std::min<size_t>(257 - control, strip.size());
      std::fill_n(strip.begin(), length, reader.number(at++, 1));
      strip = strip.subspan(length);
    }
  }
}

void expand_deflate(Bytes stored, std::span<uint8_t> strip) {
  uLongf length = strip.size();
  const int status = uncompress(strip.data(), &length,
                                reinterpret_cast<const Bytef*>(stored.data()), stored.size());
  // Some writers pad the last strip to the others' size.
  if ((status != Z_OK && status != Z_BUF_ERROR) || length != strip.size()) {
    fail_damaged("TIFF", "a strip does not inflate");
  }
}

}  // namespace

Compression tiff_compression(uint32_t code) {
  switch (code) {
    case 1:
      return {copy_plain, 1, false};
    case 5:
      return {expand_lzw, 4096, true};
    case 8:
    case 32946:
      return {expand_deflate, 1032, true};
    case 32773:
      return {expand_packbits, 64, false};
    case 2:
    case 3:
    case 4:
      fail_unsupported("a TIFF with CCITT fax compression");
    case 6:
    case 7:
      fail_unsupported("a TIFF with JPEG compression");
    case 50000:
      fail_unsupported("a TIFF with Zstandard compression");
    default:
      fail_unsupported(text("a TIFF with compression {}", code));
  }
}

}  // namespace runoff::image
