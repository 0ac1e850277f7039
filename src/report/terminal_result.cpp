#include <algorithm>
#include <array>
#include <cmath>

#include "report/table.h"
#include "report/terminal.h"

namespace runoff {
namespace {

using Rows = std::vector<const Contestant*>;

constexpr size_t widest_bar = 12;
constexpr size_t narrowest_bar = 3;

std::string describe_inputs(const WorkloadRecord& workload) {
  constexpr size_t most_listed = 3;
  std::vector<std::string> shapes;
  for (const auto& [name, type] : workload.inputs) {
    shapes.push_back(shape_text(type.shape));
  }
  const std::string origin =
      workload.synthetic_inputs ? "synthetic" : counted(workload.samples, "sample");
  if (shapes.empty() || shapes.size() > most_listed) {
    return text("{} ({})", counted(std::ssize(shapes), "input"), origin);
  }
  return text("input{} {} ({})", shapes.size() > 1 ? "s" : "", join(shapes, ", "), origin);
}

std::string heading(const Result& result, const Style& style) {
  const std::string& model = result.workload.model;
  return style.banner({contains(model, ":") ? model : Path(model).filename().string(),
                       describe_inputs(result.workload), result.workload.precision,
                       counted(result.method.threads, "thread"),
                       describe_cpu(result.machine, result.cpu_features)});
}

// With the release alone: "2026.4" of "2026.4.1-22-abc".
Cell name_cell(const Contestant& row, const Result& result) {
  std::vector<std::string> parts = split(row.version, '.');
  parts.resize(std::min<size_t>(parts.size(), 2));
  std::string label = row.name;
  if (row.runtime != "native" && !row.version.empty()) {
    label += " " + one_line(join(parts, "."), 10);
  }
  if (row.may_run() && row.precision != result.workload.precision &&
      !contains(row.name, row.precision)) {
    label += " (" + row.precision + ")";
  }
  return {label, result.verdict.winner == row.name ? Tone::strong : Tone::plain};
}

Cell status_cell(const Contestant& row) {
  static constexpr std::array tones{Tone::good, Tone::bad, Tone::doubtful, Tone::bad, Tone::faint};
  if (row.is_reference && row.status == Status::ok) {
    return {"reference", Tone::good};
  }
  return {status_name(row.status), tones.at(static_cast<size_t>(row.status))};
}

// Fastest first, by the paired ratios, on which the verdict rests too.
Rows timed_rows(const Result& result) {
  Rows rows;
  for (const Contestant& row : result.contestants) {
    if (row.latency_ms) {
      rows.push_back(&row);
    }
  }
  std::ranges::stable_sort(rows, {}, [&, all = rows](const Contestant* row) {
    double worst = 0;
    for (const Contestant* other : all) {
      worst = std::max(worst, find_comparison(result.comparisons, row->name, other->name).ratio);
    }
    return worst;
  });
  return rows;
}

std::string bar(double share, size_t columns) {
  static constexpr std::array eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto length =
      std::max<size_t>(1, std::lround(std::min(share, 1.0) * 8 * static_cast<double>(columns)));
  std::string out;
  for (size_t cell = 0; cell < length / 8; ++cell) {
    out += "█";
  }
  return out + eighths.at(length % 8);
}

// The margin is the wider side of the interval.
std::string ratio_text(const Comparison& pair) {
  const int digits = pair.ratio < 10 ? 2 : pair.ratio < 100 ? 1 : 0;
  const std::string ratio = text("{:.{}f}x", pair.ratio, digits);
  if (!pair.high || *pair.high > 2 * pair.ratio) {
    return ratio + " ±?";
  }
  const double scale = std::pow(10, digits);
  const std::string margin =
      text("{:.{}f}", std::ceil((*pair.high - pair.ratio) * scale) / scale, digits);
  return text("{} ±{}", ratio, margin.starts_with("0.") ? margin.substr(1) : margin);
}

Cell percentile_cell(const Latency& latency, const char* name, double value_ms) {
  const bool thin = std::ranges::count(latency.too_few_for, name) != 0;
  return {(thin ? "~" : "") + format_duration_ms(value_ms)};
}

Table race_table(const Result& result, const Rows& timed, size_t bar_columns) {
  const auto behind = [&](const Contestant* row) {
    return find_comparison(result.comparisons, row->name, timed[0]->name);
  };
  Table table({{""},
               {"parity"},
               {"p50", Align::right},
               {"p95", Align::right},
               {"p99", Align::right},
               {"vs fastest"},
               {"cold start", Align::right},
               {"memory", Align::right}});
  double slowest = 1;
  for (const Contestant* row : timed) {
    slowest = std::max(slowest, behind(row).ratio);
  }
  for (const Contestant* row : timed) {
    const Latency& latency = *row->latency_ms;
    std::string standing = row == timed[0] ? "" : ratio_text(behind(row));
    if (bar_columns > 0) {
      const std::string drawn = bar(behind(row).ratio / slowest, bar_columns);
      standing.insert(0, drawn + std::string(bar_columns + 1 - display_width(drawn), ' '));
    }
    table.add({name_cell(*row, result),
               status_cell(*row),
               percentile_cell(latency, "p50", latency.p50),
               percentile_cell(latency, "p95", latency.p95),
               percentile_cell(latency, "p99", latency.p99),
               {standing, result.verdict.winner == row->name ? Tone::good : Tone::plain},
               {format_duration_ms(row->cold_start->total_ms())},
               {format_bytes(row->peak_rss_mb * 1e6)}});
  }
  for (const Contestant& row : result.contestants) {
    if (!row.latency_ms) {
      table.add({name_cell(row, result), status_cell(row)},
                {row.reason.empty() ? "not timed" : row.reason, Tone::faint});
    }
  }
  return table;
}

// The bars take what room the figures leave.
Table fitted_race_table(const Result& result, const Rows& timed, const Style& style) {
  for (size_t bar_columns = widest_bar; bar_columns >= narrowest_bar; --bar_columns) {
    Table table = race_table(result, timed, bar_columns);
    if (table.width() <= style.columns) {
      return table;
    }
  }
  Table table = race_table(result, timed, 0);
  table.fit(style, {"p95", "memory", "cold start", "p99"});
  return table;
}

Table details_table(const Rows& timed, const Style& style) {
  std::vector<Column> columns = {{""}};
  for (const char* name :
       {"mean", "stddev", "samples", "heats", "start-up", "load", "first call", "on disk"}) {
    columns.push_back({name, Align::right});
  }
  Table table(columns);
  for (const Contestant* row : timed) {
    table.add({{row->name},
               {format_duration_ms(row->latency_ms->mean)},
               {row->latency_ms->stddev ? format_duration_ms(*row->latency_ms->stddev) : ""},
               {std::to_string(row->latency_ms->count)},
               {std::to_string(row->heats.size())},
               {format_duration_ms(row->cold_start->startup_ms)},
               {format_duration_ms(row->cold_start->load_ms)},
               {format_duration_ms(row->cold_start->first_call_ms)},
               {row->disk_mb ? format_bytes(*row->disk_mb * 1e6) : ""}});
  }
  table.fit(style, {"on disk", "heats", "first call", "load", "start-up"});
  return table;
}

Table parity_table(const Result& result) {
  Table table({{""}, {"parity"}, {"error", Align::right}, {"limit", Align::right}});
  for (const Contestant& row : result.contestants) {
    std::vector<Cell> cells = {name_cell(row, result), status_cell(row)};
    if (row.parity_error) {
      cells.push_back({*row.parity_error == 0 ? "0" : text("{:.1e}", *row.parity_error)});
      cells.push_back({text("{:g}", row.parity_limit)});
    }
    table.add(cells, {row.reason, Tone::faint});
  }
  return table;
}

std::vector<std::string> footnotes(const Result& result, const Rows& timed) {
  std::vector<std::string> notes;
  const bool compared = std::ranges::any_of(result.contestants, [](const Contestant& row) {
    return row.parity_error || row.status == Status::mismatch;
  });
  if (compared) {
    notes.push_back(text("Parity was checked against {} on {}.", result.method.reference,
                         counted(result.method.parity_samples, "sample")));
  }
  bool thin = false;
  for (const Contestant* row : timed) {
    thin = thin || !row->latency_ms->too_few_for.empty();
    if (!row->reason.empty()) {
      notes.push_back(text("{}: {}.", row->name, row->reason));
    }
    if (row->sat_out) {
      notes.push_back(text("{} was clearly beaten after {}, and sat out the rest.", row->name,
                           counted(std::ssize(row->heats), "heat")));
    }
    if (const int64_t batch = row->heats[0].calls_per_sample; batch > 1) {
      notes.push_back(text("{} is timed in batches of about {} calls, which smooths its tails.",
                           row->name, batch));
    }
  }
  if (thin) {
    notes.push_back(text("~ too few samples for this percentile; raise {}.",
                         result.method.runs ? "--runs" : "--time"));
  }
  return notes;
}

}  // namespace

std::string render_result(const Result& result, const Style& style) {
  const Rows timed = timed_rows(result);
  std::string out = heading(result, style) + "\n";
  if (timed.empty()) {
    out += parity_table(result).render(style) + "\n";
  } else {
    out += fitted_race_table(result, timed, style).render(style) + "\n";
    out += details_table(timed, style).render(style) + "\n";
  }
  out += style.paragraph(result.verdict.text, Tone::strong);
  for (const std::string& note : footnotes(result, timed)) {
    out += style.paragraph(note, Tone::faint);
  }
  return out + style.warnings(result.warnings);
}

}  // namespace runoff
