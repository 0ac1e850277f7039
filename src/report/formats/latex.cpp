// The tables of a report as floats, to be read into a paper with \input.
#include <algorithm>

#include "report/formats/formats.h"

namespace runoff {
namespace {

std::string escape_latex(const std::string& words) {
  static const std::map<std::string_view, const char*> commands = {{"\\", "\\textbackslash{}"},
                                                                   {"~", "\\textasciitilde{}"},
                                                                   {"^", "\\textasciicircum{}"},
                                                                   {"<", "\\textless{}"},
                                                                   {">", "\\textgreater{}"},
                                                                   {"|", "\\textbar{}"},
                                                                   {"`", "\\textasciigrave{}"},
                                                                   {"[", "{[}"},
                                                                   {"]", "{]}"},
                                                                   {"*", "{*}"},
                                                                   {"--", "-{}-{}"},
                                                                   {"µ", "\\textmu{}"},
                                                                   {"±", "$\\pm$"},
                                                                   {"≤", "$\\le$"},
                                                                   {"–", "--"},
                                                                   {"…", "\\ldots{}"}};
  const std::string line = one_line(words, words.size());
  std::string out;
  for (std::string_view rest = line; !rest.empty();) {
    const auto command = std::ranges::find_if(
        commands, [&](const auto& entry) { return rest.starts_with(entry.first); });
    if (command != commands.end()) {
      out += command->second;
    } else {
      out += contains("#$%&_{}", rest.substr(0, 1)) ? "\\" : "";
      out += rest[0];
    }
    rest.remove_prefix(command == commands.end() ? 1 : command->first.size());
  }
  return out;
}

std::string latex_row(const std::vector<Cell>& cells) {
  std::vector<std::string> parts;
  for (const Cell& cell : cells) {
    const std::string words = escape_latex(cell.words);
    parts.push_back(cell.tone == Tone::strong ? "\\textbf{" + words + "}" : words);
  }
  return join(parts, " & ");
}

std::string latex_table(const Table& table, const std::string& caption,
                        const std::vector<std::string>& notes) {
  std::string layout;
  std::vector<Cell> headings;
  for (const Column& column : table.columns()) {
    layout += column.align == Align::right ? 'r' : 'l';
    headings.push_back({column.heading});
  }
  std::string body = table.has_headings() ? latex_row(headings) + " \\\\\n\\midrule\n" : "";
  std::vector<std::string> below;
  for (const Table::Row& row : table.rows()) {
    std::vector<Cell> cells = row.cells;
    cells.resize(layout.size());
    body += latex_row(cells) + " \\\\\n";
    if (!row.rest.words.empty()) {
      below.push_back(text("{}: {}.", cells[0].words, row.rest.words));
    }
  }
  below.insert(below.end(), notes.begin(), notes.end());
  return text(R"(
\begin{{table}}[htbp]
\centering
\caption{{{}}}
\begin{{adjustbox}}{{max width=\linewidth}}
\begin{{tabular}}{{{}}}
\toprule
{}\bottomrule
\end{{tabular}}
\end{{adjustbox}}
{}\end{{table}}
)",
              escape_latex(caption), layout, body,
              below.empty() ? ""
                            : "\\par\\smallskip\\raggedright\\footnotesize " +
                                  escape_latex(join(below, " ")) + "\n");
}

}  // namespace

std::string to_latex(const Report& report) {
  // LaTeX holds only so many floats back.
  constexpr int floats_between_breaks = 12;
  const std::vector<Block>& blocks = report.page.blocks;
  std::string out =
      "% Needs \\usepackage{booktabs,adjustbox}, and XeLaTeX or LuaLaTeX with a suitable font for\n"
      "% names in other scripts than Latin.\n";
  std::string caption = report.page.title;
  int floats = 0;
  for (auto block = blocks.begin(); block != blocks.end(); ++block) {
    if (const auto* heading = std::get_if<Heading>(&*block)) {
      caption = text("{}: {}", report.page.title, heading->words);
    } else if (const auto* table = std::get_if<Table>(&*block)) {
      std::vector<std::string> notes;
      for (auto next = block + 1; next != blocks.end() && std::holds_alternative<Paragraph>(*next);
           ++next) {
        notes.push_back(std::get<Paragraph>(*next).words);
      }
      out += latex_table(*table, caption, notes);
      out += ++floats % floats_between_breaks == 0 ? "\\clearpage\n" : "";
    }
  }
  return out;
}

}  // namespace runoff
