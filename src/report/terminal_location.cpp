#include "report/terminal_location.h"

#include <algorithm>

#include "report/table.h"

namespace runoff {
namespace {

constexpr size_t most_trail_rows = 8;
constexpr const char* indent = "  ";

// Some of the errors on the way, evenly spaced.
std::string render_trail(const std::vector<Measurement>& all, const Style& style) {
  Table table({{""}, {"error", Align::right}, {"after"}});
  const size_t rows = std::min(all.size(), most_trail_rows);
  for (size_t row = 0; row < rows; ++row) {
    const Measurement& shown = all[row * (all.size() - 1) / std::max<size_t>(rows - 1, 1)];
    table.add({{}, {error_text(shown.error)}, {shown.node.title}});
  }
  return table.render(style);
}

std::string render_reproducer(const Location& location, const Style& style) {
  if (!location.reproducer) {
    return style.paragraph(text("No reproducer was written: {}.", location.no_reproducer),
                           Tone::doubtful, indent);
  }
  const Reproducer& written = *location.reproducer;
  std::string outcome = "which showed the mismatch once, but not when it was run again";
  if (written.confirmed) {
    outcome = "and it reproduces the mismatch";
  } else if (!written.failure.empty()) {
    outcome = "but its check failed: " + written.failure;
  }
  return style.paragraph(text("Wrote a model of {} to {}, {}.", counted(written.nodes, "node"),
                              written.folder, outcome),
                         written.confirmed ? Tone::plain : Tone::doubtful, indent);
}

}  // namespace

std::string render_locations(const std::vector<Location>& locations, const Style& style) {
  if (locations.empty()) {
    return style.paragraph("No contestant mismatches, so there is nothing to locate.", Tone::faint);
  }
  std::string out;
  for (const Location& location : locations) {
    const bool found = location.finding != Finding::not_located;
    out += "\n" + style.paragraph(headline(location), found ? Tone::strong : Tone::doubtful);
    if (!found) {
      continue;
    }
    for (const std::string& sentence : evidence(location)) {
      out += style.paragraph(sentence, Tone::plain, indent);
    }
    if (location.finding == Finding::drift) {
      out += render_trail(location.measurements, style);
    }
    out += render_reproducer(location, style);
    out += style.paragraph(text("{} against {}, on {}.", counted(location.probes, "probe"),
                                location.reference, location.sample),
                           Tone::faint, indent);
  }
  return out;
}

}  // namespace runoff
