// GitHub's Markdown, for a pull request. It has no charts.
#include <algorithm>
#include <utility>

#include "report/formats/formats.h"

namespace runoff {
namespace {

std::string escape_markdown(const std::string& words) {
  const std::string line = one_line(words, words.size());
  std::string out;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    // What would open a list or a rule, at the start of a line.
    const bool follows_digits = at > 0 && line.find_first_not_of("0123456789") == at;
    const bool ends_word = at + 1 == line.size() || line[at + 1] == ' ';
    const bool opens = (at == 0 && contains("+-", {&letter, 1}) && line.size() > 1 &&
                        (ends_word || line[1] == '-')) ||
                       (follows_digits && contains(".)", {&letter, 1}) && ends_word);
    if (contains("<>&", {&letter, 1})) {
      out += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;";
    } else {
      out += opens || contains("\\`*_[]|~#$", {&letter, 1}) ? "\\" : "";
      out += letter;
    }
  }
  return out;
}

std::string markdown_cell(const Cell& cell) {
  const std::string words = escape_markdown(cell.words);
  return cell.tone == Tone::strong && !words.empty() ? "**" + words + "**" : words;
}

// Markdown cannot join cells, so running text gets a column of its own.
std::string markdown_table(const Table& table) {
  std::vector<Column> columns = table.columns();
  const bool has_notes = std::ranges::any_of(
      table.rows(), [](const Table::Row& row) { return !row.rest.words.empty(); });
  if (has_notes) {
    columns.emplace_back();
  }
  std::string headings = "|";
  std::string rule = "|";
  for (const Column& column : columns) {
    headings += text(" {} |", escape_markdown(column.heading));
    rule += column.align == Align::right ? "--:|" : "---|";
  }
  std::string out = headings + "\n" + rule + "\n";
  for (const Table::Row& row : table.rows()) {
    std::vector<Cell> cells = row.cells;
    cells.resize(columns.size());
    cells.back() = has_notes ? row.rest : cells.back();
    out += "|";
    for (const Cell& cell : cells) {
      out += text(" {} |", markdown_cell(cell));
    }
    out += "\n";
  }
  return out;
}

// A fence must be longer than any run of backticks inside it.
std::string fenced(const std::string& words) {
  std::string fence = "```";
  while (contains(words, fence)) {
    fence += fence;
  }
  return text("{0}sh\n{1}\n{0}\n", fence, printable(words));
}

}  // namespace

std::string to_markdown(const Report& report) {
  const Page& page = report.page;
  std::string out =
      text("## {}\n\n{}\n", escape_markdown(page.title), escape_markdown(page.subtitle));
  // One that has only charts below it is left out.
  std::string heading;
  for (const Block& block : page.blocks) {
    std::string part;
    if (const auto* next = std::get_if<Heading>(&block)) {
      heading = text("\n### {}\n", escape_markdown(next->words));
    } else if (const auto* paragraph = std::get_if<Paragraph>(&block)) {
      part = (paragraph->tone == Tone::doubtful ? "> " : "") +
             markdown_cell({paragraph->words, paragraph->tone}) + "\n";
    } else if (const auto* code = std::get_if<Code>(&block)) {
      part = fenced(code->words);
    } else if (const auto* table = std::get_if<Table>(&block)) {
      part = markdown_table(*table);
    }
    out += part.empty() ? "" : std::exchange(heading, "") + "\n" + part;
  }
  return out;
}

}  // namespace runoff
