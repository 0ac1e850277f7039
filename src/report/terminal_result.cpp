#include "report/summary.h"
#include "report/terminal.h"
#include "report/timing_tables.h"

namespace runoff {

std::string render_result(const Result& result, const Style& style) {
  if (result.capacity) {
    return render_capacity(result, style);
  }
  std::string out = style.banner(heading_fields(result)) + "\n";
  if (timed_rows(result, result.method.boundary).empty()) {
    out += parity_table(result).render(style) + "\n";
  } else {
    const TimingTables tables = timing_tables(result, style, true);
    out += tables.race.render(style) + "\n";
    for (const auto& table : {tables.other_boundary, tables.stages, tables.shapes}) {
      out += table ? table->render(style) + "\n" : "";
    }
    out += tables.details.render(style) + "\n";
  }
  out += render_agreement(result, style);
  out += style.paragraph(result.verdict.text, Tone::strong);
  for (const std::string& note : race_notes(result)) {
    out += style.paragraph(note, Tone::faint);
  }
  return out + style.warnings(result.warnings) +
         style.listing("To deploy it:", result.verdict.deploy);
}

}  // namespace runoff
