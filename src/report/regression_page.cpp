// The report of `runoff compare`.
#include "report/pages.h"

namespace runoff {
namespace {

std::string change_text(const Check& check) {
  const auto percent = [](double ratio) { return text("{:+.1f}%", 100 * (ratio - 1)); };
  if (!check.ratio) {
    return {};
  }
  const bool has_interval = check.low && check.high && *check.high < 4 * *check.low;
  return percent(*check.ratio) +
         (has_interval ? text(" ({} to {})", percent(*check.low), percent(*check.high)) : "") +
         (check.controls.empty() ? "" : " vs control");
}

Table checks_table(const ComparedPair& pair) {
  static constexpr std::array tones{Tone::good, Tone::good, Tone::doubtful, Tone::bad, Tone::bad};
  Table table({{"contestant"},
               {"check"},
               {"old", Align::right},
               {"new", Align::right},
               {"change"},
               {"outcome"}});
  for (const Check& check : pair.checks) {
    table.add({{check.name},
               {check.aspect},
               {check.before},
               {check.after},
               {change_text(check)},
               {grade_name(check.grade), tones.at(static_cast<size_t>(check.grade))}},
              {check.reason, Tone::faint});
  }
  return table;
}

}  // namespace

Page regression_page(const Regression& regression) {
  Page page{text("{} against {}", regression.new_name, regression.old_name),
            regression.live ? "Two models, raced side by side." : "From stored results."};
  page.add(Paragraph{regression.verdict(), Tone::strong});
  for (const ComparedPair& pair : regression.pairs) {
    page.add(Heading{pair.title});
    Table changes({{"what changed"}, {"old"}, {"new"}});
    for (const Change& change : pair.changes) {
      changes.add({{change.what}, {change.before}, {change.after}});
    }
    if (!pair.changes.empty()) {
      page.add(changes);
    }
    page.add(checks_table(pair));
    page.add_paragraphs(pair.notes, Tone::faint);
    page.add_paragraphs(pair.warnings, Tone::doubtful);
  }
  return page;
}

}  // namespace runoff
