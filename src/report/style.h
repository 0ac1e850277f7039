// Colour and line wrapping for a terminal.
#pragma once

#include <string>
#include <vector>

namespace runoff {

enum class Tone { plain, strong, faint, good, doubtful, bad };

struct Style {
  bool colour = false;
  size_t columns = 100;

  // Makes the text printable too, so all that passes through here is safe to show.
  std::string paint(const std::string& words, Tone tone) const;
  // Wrapped and painted, with `lead` before the first line and the others indented to match.
  std::string paragraph(const std::string& words, Tone tone = Tone::plain,
                        const std::string& lead = "") const;
  // Fields set apart by wide gaps, on as few lines as hold them.
  std::string banner(const std::vector<std::string>& fields) const;
  // Indented under a heading, and never wrapped, so that they can be copied. Nothing for no lines.
  std::string listing(const std::string& heading, const std::vector<std::string>& lines) const;
  std::string warnings(const std::vector<std::string>& sentences) const;
};

// Breaks at spaces. A longer word stays whole, so that a path or command can be copied.
std::vector<std::string> wrap(const std::string& words, size_t columns);

}  // namespace runoff
