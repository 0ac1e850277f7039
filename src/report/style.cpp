#include "report/style.h"

#include <array>

#include "base/text.h"

namespace runoff {

std::string Style::paint(const std::string& words, Tone tone) const {
  static constexpr std::array codes{"", "1", "2", "32", "33", "31"};
  if (!colour || tone == Tone::plain || words.empty()) {
    return printable(words);
  }
  return text("\x1b[{}m{}\x1b[0m", codes.at(static_cast<size_t>(tone)), printable(words));
}

std::string Style::paragraph(const std::string& words, Tone tone, const std::string& lead) const {
  std::string before = lead;
  std::string out;
  for (const std::string& line : wrap(words, columns - display_width(lead))) {
    out += paint(before + line, tone) + "\n";
    before.assign(display_width(lead), ' ');
  }
  return out;
}

std::string Style::banner(const std::vector<std::string>& fields) const {
  const std::string gap = "   ";
  std::string out;
  size_t used = 0;
  for (const std::string& raw : fields) {
    const std::string field = one_line(raw, columns);
    if (used > 0) {
      const bool fits = used + gap.size() + display_width(field) <= columns;
      out += fits ? gap : "\n";
      used = fits ? used + gap.size() : 0;
    }
    out += paint(field, out.empty() ? Tone::strong : Tone::plain);
    used += display_width(field);
  }
  return out + "\n";
}

std::string Style::listing(const std::string& heading,
                           const std::vector<std::string>& lines) const {
  std::string out = lines.empty() ? "" : "\n" + paint(heading, Tone::strong) + "\n";
  for (const std::string& line : lines) {
    out += "  " + paint(line, Tone::plain) + "\n";
  }
  return out;
}

std::string Style::warnings(const std::vector<std::string>& sentences) const {
  std::string out;
  for (const std::string& sentence : sentences) {
    out += paragraph(sentence, Tone::doubtful, "! ");
  }
  return out;
}

std::vector<std::string> wrap(const std::string& words, size_t columns) {
  std::vector<std::string> lines;
  for (const std::string& given : split(printable(words), '\n')) {
    lines.emplace_back();
    for (const std::string& word : split(given, ' ')) {
      if (lines.back().empty()) {
        lines.back() = word;
      } else if (display_width(lines.back()) + 1 + display_width(word) <= columns) {
        lines.back() += " " + word;
      } else {
        lines.push_back(word);
      }
    }
  }
  return lines;
}

}  // namespace runoff
