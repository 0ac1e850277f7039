// The tables of `runoff capacity`.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "report/formats/formats.h"
#include "report/summary.h"
#include "report/terminal.h"
#include "report/timing_tables.h"

namespace runoff {
namespace {

std::string layout_text(const Layout& layout) {
  if (layout.threads == 0) {
    return "-";
  }
  return layout.throughput_mode ? text("{} share {}", layout.instances, layout.threads)
                                : text("{} x {}", layout.instances, layout.threads);
}

Cell optional_duration(std::optional<double> time_ms) {
  return {time_ms ? format_duration_ms(*time_ms) : "-"};
}

std::vector<Column> right_aligned(Column first, const std::vector<const char*>& headings) {
  std::vector<Column> columns = {std::move(first)};
  for (const char* heading : headings) {
    columns.push_back({heading, Align::right});
  }
  return columns;
}

void append_percentiles(const Latency& latency, std::vector<Cell>& cells) {
  cells.push_back(percentile_cell(latency, "p50", latency.p50));
  cells.push_back(percentile_cell(latency, "p95", latency.p95));
  cells.push_back(percentile_cell(latency, "p99", latency.p99));
}

std::string without_unit(double per_second) {
  const std::string words = rate_text(per_second);
  return words.substr(0, words.find('/'));
}

std::vector<Cell> point_cells(const LoadPoint& point, const Capacity& capacity, Cell name) {
  std::vector<Cell> cells = {
      std::move(name), {std::to_string(point.batch)}, {layout_text(point.layout)}};
  if (!capacity.rate) {
    cells.push_back({std::to_string(point.concurrency)});
  }
  if (!point.latency_ms) {
    return cells;
  }
  cells.push_back({without_unit(point.items_per_s), point.keeps_up ? Tone::plain : Tone::bad});
  append_percentiles(*point.latency_ms, cells);
  if (capacity.rate) {
    cells.push_back({std::to_string(point.misses), point.misses > 0 ? Tone::bad : Tone::plain});
    cells.push_back(optional_duration(point.call_ms));
    cells.push_back(optional_duration(point.back_to_back_ms));
  }
  cells.push_back({point.peak_rss_mb ? format_bytes(*point.peak_rss_mb * 1e6) : "-"});
  cells.push_back({point.on_front   ? "*"
                   : point.keeps_up ? ""
                                    : "!",
                   point.keeps_up ? Tone::good : Tone::bad});
  return cells;
}

void add_rows_of(const Contestant& row, const Result& result, Table& table) {
  const Capacity& capacity = *result.capacity;
  Cell name = leading_cells(row, result)[0];
  for (const BatchParity& parity : capacity.parity) {
    if (parity.name != row.name) {
      continue;
    }
    if (parity.status == Status::unavailable) {
      return table.add({name}, {parity.reason, Tone::faint});
    }
    if (!may_run(parity.status)) {
      table.add({std::exchange(name, {}), {std::to_string(parity.batch)}},
                {text("{}: {}", status_name(parity.status), parity.reason), Tone::bad});
    }
    for (size_t index = 0; index < capacity.points.size(); ++index) {
      const LoadPoint& point = capacity.points[index];
      if (point.name != row.name || point.batch != parity.batch) {
        continue;
      }
      std::vector<Cell> cells = point_cells(point, capacity, std::exchange(name, {}));
      for (Cell& cell : cells) {
        cell.tone = result.verdict.point == index ? Tone::strong : cell.tone;
      }
      const std::string absence = may_run(point.status)
                                      ? "not timed"
                                      : text("{}: {}", status_name(point.status), point.reason);
      table.add(cells, {point.latency_ms ? "" : absence, Tone::faint});
    }
  }
}

Table sweep_table(const Result& result, const Style& style) {
  const Capacity& capacity = *result.capacity;
  Table table(capacity.rate
                  ? right_aligned({"at " + rate_text(*capacity.rate)},
                                  {"batch", "threads", "items/s", "p50", "p95", "p99", "missed",
                                   "call", "if busy", "memory", ""})
                  : right_aligned({"closed loop"}, {"batch", "threads", "callers", "items/s", "p50",
                                                    "p95", "p99", "memory", ""}));
  for (const Contestant& row : result.contestants) {
    add_rows_of(row, result, table);
  }
  table.fit(style, {"memory", "p95", "if busy", "call", "missed"});
  return table;
}

Table search_table(const Result& result, const Style& style) {
  const Capacity& capacity = *result.capacity;
  Table table(right_aligned({"highest rate"}, {"batch", "threads", "holds at", "confidence",
                                               "requests", "p50", "p95", "p99", "fails at"}));
  for (const RateFinding& finding : capacity.findings) {
    const LoadPoint& point = capacity.points[finding.point];
    std::vector<Cell> cells = {
        {point.name, result.verdict.point == finding.point ? Tone::strong : Tone::plain},
        {std::to_string(point.batch)},
        {layout_text(point.layout)}};
    if (!finding.rate || !finding.latency_ms) {
      table.add(cells, {"no rate was shown to hold", Tone::faint});
      continue;
    }
    const bool proven = finding.confidence >= wanted_confidence;
    const double confidence = std::min(finding.confidence, wanted_confidence);
    cells.push_back({rate_text(*finding.rate)});
    cells.push_back({text("{:.0f}%", std::floor(100 * confidence + 1e-9)),
                     proven ? Tone::plain : Tone::doubtful});
    cells.push_back({std::to_string(finding.latency_ms->count)});
    append_percentiles(*finding.latency_ms, cells);
    cells.push_back({finding.failing_rate ? rate_text(*finding.failing_rate) : "-"});
    table.add(cells);
  }
  table.fit(style, {"p95", "requests", "p50", "fails at"});
  return table;
}

std::optional<std::string> lag_note(const Capacity& capacity) {
  std::vector<double> lags_ms;
  const auto take = [&](const LoadTrial& trial) {
    lags_ms.insert(lags_ms.end(), trial.lag_ms.begin(), trial.lag_ms.end());
  };
  for (const LoadPoint& point : capacity.points) {
    std::ranges::for_each(point.trials, take);
  }
  for (const RateFinding& finding : capacity.findings) {
    std::ranges::for_each(finding.steps, take, &RateStep::trial);
  }
  if (lags_ms.empty()) {
    return std::nullopt;
  }
  std::ranges::sort(lags_ms);
  return text(
      "Requests came {}, and each is timed from when it was due; after {} it is a miss. That "
      "includes the generator's own lag: {} at the median, and {} at worst.",
      capacity.arrivals == Arrivals::even ? "evenly" : "at random (Poisson)",
      format_duration_ms(capacity.timeout_ms), format_duration_ms(lags_ms[lags_ms.size() / 2]),
      format_duration_ms(lags_ms.back()));
}

void add_row_notes(const Capacity& capacity, std::vector<std::string>& notes) {
  std::set<std::string> noted;
  for (const LoadPoint& point : capacity.points) {
    if (!point.latency_ms || !noted.insert(point.name).second) {
      continue;
    }
    if (point.status == Status::inconclusive) {
      notes.push_back(text("{}: {}.", point.name, point.reason));
    }
    if (point.driven_by_messages) {
      notes.push_back(
          text("{} runs a process for each instance, and its times include the messages to it{}.",
               point.name,
               point.messaging_ms ? ", about " + format_duration_ms(*point.messaging_ms) : ""));
    }
  }
}

}  // namespace

std::vector<std::string> capacity_notes(const Result& result) {
  const Capacity& capacity = *result.capacity;
  const auto any = [&](auto test) { return std::ranges::any_of(capacity.points, test); };
  std::vector<std::string> notes;
  if (!any([](const LoadPoint& point) { return point.latency_ms.has_value(); })) {
    return notes;
  }
  notes.push_back(text(
      "* on the Pareto front of throughput against p99. Threads: instances x threads each{}.",
      any([](const LoadPoint& point) { return point.layout.throughput_mode; })
          ? ", or callers that share one model and its threads, in the runtime's throughput mode"
          : ""));
  notes.push_back(text(
      "A request is one batch, from its tensors to its outputs, with any wait for an instance.{}",
      result.method.reference.empty()
          ? ""
          : text(" Parity was checked against {} at each batch size.", result.method.reference)));
  if (const auto lag = lag_note(capacity)) {
    notes.push_back(*lag);
  }
  if (capacity.rate) {
    notes.emplace_back(
        "call: the median without the wait. if busy: the same for one caller that never pauses. At "
        "a low rate their difference is the cost of waking from idle.");
  }
  if (any([](const LoadPoint& point) { return !point.keeps_up; })) {
    notes.emplace_back("! cannot keep up, so its latencies grow with the length of the run.");
  }
  add_row_notes(capacity, notes);
  if (any([](const LoadPoint& point) {
        return point.latency_ms && !point.latency_ms->too_few_for.empty();
      })) {
    notes.push_back(text("~ too few samples for this percentile; raise {}, or sweep less.",
                         result.method.runs ? "--runs" : "--time"));
  }
  return notes;
}

void add_capacity_tables(const Result& result, const Style& style, Page& page) {
  page.add(sweep_table(result, style));
  if (!result.capacity->findings.empty()) {
    page.add(search_table(result, style));
  }
}

std::string render_capacity(const Result& result, const Style& style) {
  Page tables;
  add_capacity_tables(result, style, tables);
  std::string out = style.banner(heading_fields(result)) + "\n" + to_terminal(tables, style);
  out += style.paragraph(result.verdict.text, Tone::strong);
  for (const std::string& note : capacity_notes(result)) {
    out += style.paragraph(note, Tone::faint);
  }
  return out + style.warnings(result.warnings) +
         style.listing("To deploy it:", result.verdict.deploy);
}

}  // namespace runoff
