#include "report/formats/formats.h"

namespace runoff {

std::string to_terminal(const Page& page, const Style& style) {
  std::string out = page.title.empty() ? "" : style.paragraph(page.title, Tone::strong) + "\n";
  const auto gap = [&] { out += out.empty() || out.ends_with("\n\n") ? "" : "\n"; };
  for (const Block& block : page.blocks) {
    if (const auto* heading = std::get_if<Heading>(&block)) {
      gap();
      out += style.paragraph(heading->words, Tone::strong);
    } else if (const auto* paragraph = std::get_if<Paragraph>(&block)) {
      out += style.paragraph(paragraph->words, paragraph->tone,
                             paragraph->tone == Tone::doubtful ? "! " : "");
    } else if (const auto* code = std::get_if<Code>(&block)) {
      out += "  " + printable(code->words) + "\n";
    } else if (const auto* table = std::get_if<Table>(&block)) {
      gap();
      out += table->render(style) + "\n";
    }
  }
  return out;
}

}  // namespace runoff
