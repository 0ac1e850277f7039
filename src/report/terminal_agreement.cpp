#include <algorithm>
#include <cmath>

#include "report/formats/formats.h"
#include "report/summary.h"
#include "report/terminal.h"

namespace runoff {
namespace {

// Adds the titles that are new.
void add_headings(const std::vector<Score>& scores, std::vector<std::string>& headings) {
  for (const Score& score : scores) {
    if (std::ranges::count(headings, score.title) == 0) {
      headings.push_back(score.title);
    }
  }
}

// Rounded down, though not by the last bits of a float.
Cell score_cell(const Agreement& agreement, const std::string& heading) {
  for (const std::vector<Score>* scores : {&agreement.scores, &agreement.accuracy}) {
    if (const auto found = std::ranges::find(*scores, heading, &Score::title);
        found != scores->end()) {
      return {text("{:.4f}", std::floor(found->value * 1e4 + 1e-2) / 1e4)};
    }
  }
  return {};
}

}  // namespace

void add_agreement(const Result& result, const Style& style, Page& page) {
  std::vector<std::string> headings;
  int64_t inputs = 0;
  int64_t labelled = 0;
  for (const Contestant& row : result.contestants) {
    if (row.agreement) {
      add_headings(row.agreement->scores, headings);
      inputs = std::max(inputs, row.agreement->inputs);
      labelled = std::max(labelled, row.agreement->labelled);
    }
  }
  for (const Contestant& row : result.contestants) {
    add_headings(row.agreement.value_or(Agreement()).accuracy, headings);
  }
  if (headings.empty()) {
    return;
  }
  std::vector<Column> columns = {{text("{}, {}", result.workload.task, counted(inputs, "input"))}};
  if (labelled > 0 && labelled < inputs) {
    columns[0].heading += text(", {} labelled", labelled);
  }
  for (const std::string& heading : headings) {
    columns.push_back({heading, Align::right});
  }
  Table table(columns);
  std::vector<std::string> worst;
  for (const Contestant& row : result.contestants) {
    if (!row.agreement || (row.agreement->scores.empty() && row.agreement->accuracy.empty())) {
      continue;
    }
    std::vector<Cell> cells = {{row.name}};
    for (const std::string& heading : headings) {
      cells.push_back(score_cell(*row.agreement, heading));
    }
    table.add(cells);
    for (const WorstInput& input : row.agreement->worst) {
      worst.push_back(text("{} on {}: {}", row.name, input.name, input.detail));
    }
  }
  table.fit(style, {"top-5 accuracy", "top-5 agreement"});
  page.add(table);
  page.add_paragraphs(worst, Tone::faint);
}

std::string render_agreement(const Result& result, const Style& style) {
  Page part;
  add_agreement(result, style, part);
  const std::string out = to_terminal(part, style);
  return out.empty() || out.ends_with("\n\n") ? out : out + "\n";
}

}  // namespace runoff
