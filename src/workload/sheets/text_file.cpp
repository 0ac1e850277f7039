#include "workload/sheets/text_file.h"

#include <algorithm>

#include "base/error.h"
#include "workload/text/unicode.h"

namespace runoff {
namespace {

constexpr size_t forgotten_together = size_t{4} << 20U;

std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  const auto unit = [&](size_t at) {
    const auto [first, second] = std::pair<uint8_t, uint8_t>(bytes[at], bytes[at + 1]);
    return static_cast<char32_t>(is_big_endian ? first * 256 + second : second * 256 + first);
  };
  std::string utf8;
  utf8.reserve(bytes.size() / 2);
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code / 0x400 == 0xD800 / 0x400 && at + 3 < bytes.size() &&
        unit(at + 2) / 0x400 == 0xDC00 / 0x400) {
      at += 2;
      code = 0x10000 + code % 0x400 * 0x400 + unit(at) % 0x400;
    }
    unicode::append(utf8, code / 0x800 == 0xD800 / 0x800 ? unicode::replacement : code);
  }
  return utf8;
}

}  // namespace

TextFile::TextFile(const Path& path)
    : name_(path.string()),
      mapped_(std::make_unique<os::MappedFile>(path)),
      content_(as_text(mapped_->bytes())) {
  decode();
}

TextFile::TextFile(std::string_view content, std::string name)
    : name_(std::move(name)), content_(content) {
  decode();
}

void TextFile::decode() {
  if (content_.starts_with("PK\x03\x04") || content_.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError("{} is a workbook or an archive, not text; save the table as CSV", name_);
  }
  // Without a mark, by the zero bytes of its first letters.
  const auto has_zeros = [&](size_t first) {
    return content_.size() >= 4 && content_[first] == 0 && content_[first + 2] == 0 &&
           content_[1 - first] != 0;
  };
  const bool is_big_endian = content_.starts_with("\xFE\xFF") || has_zeros(0);
  if (is_big_endian || content_.starts_with("\xFF\xFE") || has_zeros(1)) {
    content_ = decoded_ = from_utf16(content_, is_big_endian);
    mapped_.reset();
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  content_.remove_prefix(content_.starts_with(mark) ? mark.size() : 0);
}

void TextFile::forget_before(size_t unread) {
  const size_t read = content_.size() - unread;
  if (mapped_ && read >= forgotten_ + forgotten_together) {
    mapped_->release(as_bytes(content_.substr(forgotten_, read - forgotten_)));
    forgotten_ = read;
  }
}

int64_t TextFile::count_lines() {
  int64_t lines = 1;
  for (std::string_view rest = content_; !rest.empty();) {
    const std::string_view part = rest.substr(0, forgotten_together);
    for (size_t at = part.find('\n'); at != std::string_view::npos; at = part.find('\n', at + 1)) {
      ++lines;
    }
    for (size_t at = part.find('\r'); at != std::string_view::npos; at = part.find('\r', at + 1)) {
      lines += rest.substr(at).starts_with("\r\n") ? 0 : 1;
    }
    rest.remove_prefix(part.size());
    forget_before(rest.size());
  }
  forgotten_ = 0;
  return lines;
}

std::string as_utf8(std::string_view cell) {
  if (unicode::is_valid(cell)) {
    return std::string(cell);
  }
  // Where it differs from Latin-1, from 0x80 on.
  constexpr std::u32string_view high = U"€�‚ƒ„…†‡ˆ‰Š‹Œ�Ž��‘’“”•–—˜™š›œ�žŸ";
  std::string utf8;
  for (const char letter : cell) {
    const size_t code = static_cast<uint8_t>(letter);
    unicode::append(utf8,
                    code - 0x80 < high.size() ? high[code - 0x80] : static_cast<char32_t>(code));
  }
  return utf8;
}

}  // namespace runoff
