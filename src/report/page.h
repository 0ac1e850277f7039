// A report's content, before it takes the form of HTML, Markdown, LaTeX or terminal text. All its
// words are plain text, which each format escapes for itself.
#pragma once

#include <variant>

#include "report/table.h"

namespace runoff {

struct Heading {
  std::string words;
};

// A strong one is a verdict, and a doubtful one a warning.
struct Paragraph {
  std::string words;
  Tone tone = Tone::plain;
};

// A command, to be copied.
struct Code {
  std::string words;
};

struct Chart {
  std::string title;
  std::string caption;
  // SVG elements, for an area that is chart_width wide.
  std::string drawing;
  double height = 0;
};

using Block = std::variant<Heading, Paragraph, Code, Table, Chart>;

struct Page {
  std::string title;
  std::string subtitle;
  std::vector<Block> blocks;

  void add(Block block) { blocks.push_back(std::move(block)); }
  void add_paragraphs(const std::vector<std::string>& sentences, Tone tone) {
    for (const std::string& sentence : sentences) {
      add(Paragraph{sentence, tone});
    }
  }
};

// For building a page's tables, from which no column is dropped.
inline constexpr Style unbounded{.columns = 1'000'000};

}  // namespace runoff
