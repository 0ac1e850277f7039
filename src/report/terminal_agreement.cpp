#include <algorithm>

#include "report/table.h"
#include "report/terminal.h"

namespace runoff {
namespace {

// The headings of all the scores that any row has.
void add_headings(const std::vector<Score>& scores, const char* kind,
                  std::vector<std::string>& headings) {
  for (const Score& score : scores) {
    if (const std::string heading = score.title + kind;
        std::ranges::count(headings, heading) == 0) {
      headings.push_back(heading);
    }
  }
}

// Rounded down, so that 1 means all.
Cell score_cell(const Agreement& agreement, const std::string& heading) {
  for (const auto& [scores, kind] :
       {std::pair(&agreement.scores, " agreement"), std::pair(&agreement.accuracy, " accuracy")}) {
    for (const Score& score : *scores) {
      if (score.title + kind == heading) {
        return {text("{:.4f}", std::floor(score.value * 1e4 + 1e-2) / 1e4)};
      }
    }
  }
  return {};
}

}  // namespace

std::string render_agreement(const Result& result, const Style& style) {
  std::vector<std::string> headings;
  int64_t inputs = 0;
  for (const Contestant& row : result.contestants) {
    if (row.agreement) {
      add_headings(row.agreement->scores, " agreement", headings);
      inputs = std::max(inputs, row.agreement->inputs);
    }
  }
  for (const Contestant& row : result.contestants) {
    add_headings(row.agreement.value_or(Agreement()).accuracy, " accuracy", headings);
  }
  if (headings.empty()) {
    return "";
  }
  std::vector<Column> columns = {{text("{}, {}", result.workload.task, counted(inputs, "input"))}};
  for (const std::string& heading : headings) {
    columns.push_back({heading, Align::right});
  }
  Table table(columns);
  std::string worst;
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
      worst +=
          style.paragraph(text("{} on {}: {}", row.name, input.name, input.detail), Tone::faint);
    }
  }
  return table.render(style) + worst + "\n";
}

}  // namespace runoff
