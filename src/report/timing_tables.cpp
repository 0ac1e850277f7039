#include "report/timing_tables.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace runoff {
namespace {

using Rows = std::vector<const Contestant*>;

constexpr size_t widest_bar = 12;
constexpr size_t narrowest_bar = 3;
constexpr size_t most_shapes_shown = 8;

// With the release alone: "2026.4" of "2026.4.1-22-abc".
Cell name_cell(const Contestant& row, const Result& result) {
  std::vector<std::string> parts = split(row.version, '.');
  parts.resize(std::min<size_t>(parts.size(), 2));
  std::string label = row.name;
  if (row.runtime != "native" && row.runs_here() && !row.version.empty()) {
    label += " " + one_line(join(parts, "."), 10);
  }
  if (row.may_run() && !result.workload.precision.empty() &&
      row.precision != result.workload.precision && !contains(row.name, row.precision)) {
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

// Where only the model was timed, there is nothing to tell it from.
std::string corner(const Rows& timed, Boundary boundary) {
  return timed[0]->end_to_end_ms ? boundary_title(boundary) : "";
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

// A round trip is only a bound on the model's time.
Cell time_cell(const Contestant& row, Boundary boundary, const char* name,
               double Latency::*figure) {
  const Latency& latency = *row.latency_at(boundary);
  Cell cell = percentile_cell(latency, name, latency.*figure);
  cell.words.insert(0, boundary == Boundary::model && row.includes_transport() ? "≤" : "");
  return cell;
}

Cell cost_cell(const Contestant& row, const std::string& words) {
  return {row.runs_here() ? words : "-"};
}

Table race_table(const Result& result, const Rows& timed, size_t bar_columns) {
  const auto behind = [&](const Contestant* row) {
    return find_comparison(result.comparisons, row->name, timed[0]->name);
  };
  Table table({{corner(timed, result.method.boundary)},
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
    const Boundary boundary = result.method.boundary;
    std::string standing = row == timed[0] ? "" : ratio_text(behind(row));
    if (bar_columns > 0) {
      const std::string drawn = bar(behind(row).ratio / slowest, bar_columns);
      standing.insert(0, drawn + std::string(bar_columns + 1 - display_width(drawn), ' '));
    }
    table.add({name_cell(*row, result),
               status_cell(*row),
               time_cell(*row, boundary, "p50", &Latency::p50),
               time_cell(*row, boundary, "p95", &Latency::p95),
               time_cell(*row, boundary, "p99", &Latency::p99),
               {standing, result.verdict.winner == row->name ? Tone::good : Tone::plain},
               cost_cell(*row, format_duration_ms(row->cold_start->total_ms())),
               cost_cell(*row, format_bytes(row->peak_rss_mb * 1e6))});
    if (const std::string fallback = row->cpu_fallback(); !fallback.empty()) {
      table.add({{"  CPU fallback", Tone::doubtful}}, {fallback, Tone::doubtful});
    }
  }
  for (const Contestant& row : result.contestants) {
    if (!row.latency_at(result.method.boundary)) {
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

Table other_boundary_table(const Result& result, const Style& style) {
  const Boundary boundary = other_than(result.method.boundary);
  const Rows timed = timed_rows(result, boundary);
  Table table({{boundary_title(boundary)},
               {"p50", Align::right},
               {"p95", Align::right},
               {"p99", Align::right},
               {"vs fastest"}});
  for (const Contestant* row : timed) {
    const Comparison behind = find_comparison(result.other_comparisons, row->name, timed[0]->name);
    table.add({{row->name},
               time_cell(*row, boundary, "p50", &Latency::p50),
               time_cell(*row, boundary, "p95", &Latency::p95),
               time_cell(*row, boundary, "p99", &Latency::p99),
               {row == timed[0] ? "" : ratio_text(behind)}});
  }
  table.fit(style, {"p95", "p99"});
  return table;
}

// "48 cuda, 2 cpu".
std::string placement_text(const Contestant& row) {
  if (!row.placement) {
    return {};
  }
  std::vector<std::string> parts;
  for (const auto& device : row.placement->nodes) {
    const std::string part = text("{} {}", row.placement->count_on(device.first), device.first);
    parts.insert(device.first == "cpu" ? parts.end() : parts.begin(), part);
  }
  return join(parts, ", ");
}

// A stored result may lack it.
std::string count_text(int64_t count) {
  return count == 0 ? "-" : std::to_string(count);
}

Table details_table(const Rows& timed, Boundary boundary, const Style& style) {
  std::vector<Column> columns = {{corner(timed, boundary)}};
  for (const char* name : {"mean", "stddev", "samples", "heats", "start-up", "load", "first call",
                           "on disk", "nodes"}) {
    columns.push_back({name, Align::right});
  }
  Table table(columns);
  for (const Contestant* row : timed) {
    const Latency& latency = *row->latency_at(boundary);
    table.add({{row->name},
               {format_duration_ms(latency.mean)},
               {latency.stddev ? format_duration_ms(*latency.stddev) : ""},
               {count_text(latency.count)},
               {count_text(std::ssize(row->heats))},
               cost_cell(*row, format_duration_ms(row->cold_start->startup_ms)),
               cost_cell(*row, format_duration_ms(row->cold_start->load_ms)),
               cost_cell(*row, format_duration_ms(row->cold_start->first_call_ms)),
               cost_cell(*row, row->disk_mb ? format_bytes(*row->disk_mb * 1e6) : ""),
               {placement_text(*row)}});
  }
  table.fit(style, {"nodes", "on disk", "heats", "first call", "load", "start-up"});
  return table;
}

Table stages_table(const Rows& timed, const Style& style) {
  std::vector<Column> columns = {{"mean request"}};
  // Most results have no service, and one that has often has no processing.
  const bool has_service = std::ranges::any_of(timed, &Contestant::is_service);
  std::vector<Stage> shown(all_stages.begin(), all_stages.end());
  std::erase_if(shown, [&](const Stage& stage) {
    const bool of_service =
        stage.time_ms == &Stages::serialisation || stage.time_ms == &Stages::transport;
    return of_service != has_service && std::ranges::all_of(timed, [&](const Contestant* row) {
             return row->stages_ms.*stage.time_ms == 0;
           });
  });
  for (const Stage& stage : shown) {
    columns.push_back({stage.title, Align::right});
  }
  columns.push_back({"model's share", Align::right});
  Table table(columns);
  for (const Contestant* row : timed) {
    const Stages& stages = row->stages_ms;
    std::vector<Cell> cells = {{row->name}};
    const char* bound = row->includes_transport() ? "≤" : "";
    for (const Stage& stage : shown) {
      const double time_ms = stages.*stage.time_ms;
      cells.push_back({time_ms == 0 ? "-"
                                    : (stage.time_ms == &Stages::model ? bound : "") +
                                          format_duration_ms(time_ms)});
    }
    cells.push_back({text("{}{:.0f}%", bound, std::floor(100 * stages.model / stages.total()))});
    table.add(cells);
  }
  table.fit(style, {"model's share", "copy in", "copy out", "postprocess"});
  return table;
}

std::string shapes_text(const std::vector<Shape>& shapes) {
  std::vector<std::string> parts;
  for (const Shape& shape : shapes) {
    if (std::ranges::count(parts, shape_text(shape)) == 0) {
      parts.push_back(shape_text(shape));
    }
  }
  return one_line(join(parts, ", "), 40);
}

// Of many shapes, it shows some from the smallest to the largest.
Table shapes_table(const Rows& timed, Boundary boundary, const Style& style) {
  const size_t count = timed[0]->by_shape.size();
  const size_t shown = std::min(count, most_shapes_shown);
  std::vector<Column> columns = {
      {text("{} p50{}", boundary_title(boundary),
            shown < count ? text(", {} of {} shapes", shown, count) : " by shape")}};
  std::vector<std::string> slowest_first;
  for (const Contestant* row : timed) {
    columns.push_back({row->name, Align::right});
    slowest_first.insert(slowest_first.begin(), row->name);
  }
  Table table(columns);
  for (size_t line = 0; line < shown; ++line) {
    const size_t shape = line * (count - 1) / (shown - 1);
    std::vector<Cell> cells = {{shapes_text(timed[0]->by_shape[shape].shapes)}};
    for (const Contestant* row : timed) {
      const ShapeFigures& figures = row->by_shape[shape];
      const auto& latency =
          boundary == Boundary::model ? figures.latency_ms : figures.end_to_end_ms;
      cells.push_back(latency ? percentile_cell(*latency, "p50", latency->p50) : Cell{"-"});
    }
    table.add(cells);
  }
  slowest_first.pop_back();
  table.fit(style, slowest_first);
  return table;
}

}  // namespace

const char* boundary_title(Boundary boundary) {
  return boundary == Boundary::model ? "model alone" : "end to end";
}

Rows timed_rows(const Result& result, Boundary boundary) {
  Rows rows;
  for (const Contestant& row : result.contestants) {
    if (row.latency_at(boundary)) {
      rows.push_back(&row);
    }
  }
  return by_speed(rows, result.comparisons_at(boundary));
}

Cell percentile_cell(const Latency& latency, const char* name, double value_ms) {
  if (std::isinf(value_ms)) {
    return {"missed", Tone::bad};
  }
  const bool thin = std::ranges::count(latency.too_few_for, name) != 0;
  return {(thin ? "~" : "") + format_duration_ms(value_ms)};
}

std::vector<Cell> leading_cells(const Contestant& row, const Result& result) {
  return {name_cell(row, result), status_cell(row)};
}

TimingTables timing_tables(const Result& result, const Style& style, bool with_bars) {
  const Boundary boundary = result.method.boundary;
  const Rows timed = timed_rows(result, boundary);
  TimingTables tables{
      .race = with_bars ? fitted_race_table(result, timed, style) : race_table(result, timed, 0),
      .details = details_table(timed, boundary, style)};
  if (timed[0]->end_to_end_ms) {
    tables.other_boundary = other_boundary_table(result, style);
  }
  if (std::ranges::all_of(timed,
                          [](const Contestant* row) { return row->stages_ms.total() > 0; })) {
    tables.stages = stages_table(timed, style);
  }
  if (const size_t count = timed[0]->by_shape.size();
      count > 1 && std::ranges::all_of(timed, [&](const Contestant* row) {
        return row->by_shape.size() == count;
      })) {
    tables.shapes = shapes_table(timed, boundary, style);
  }
  return tables;
}

}  // namespace runoff
