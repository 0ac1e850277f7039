#include "report/charts/result_charts.h"

#include <algorithm>

#include "report/charts/palette.h"
#include "report/charts/plots.h"
#include "report/timing_tables.h"

namespace runoff::charts {
namespace {

// Past this spread, the short bars of a linear scale tell nothing.
constexpr double widest_linear_spread = 30;

Key key_of(const Contestant& row, const Result& result) {
  return {row.name, pen_among(result.contestants, row)};
}

void add_bars(BarChart chart, Page& page) {
  std::erase_if(chart.bars, [](const Bar& bar) { return !(bar.value > 0); });
  if (chart.bars.empty()) {
    return;
  }
  const auto [least, most] = std::ranges::minmax(chart.bars, {}, &Bar::value);
  if (chart.kind == BarKind::linear && chart.legend.empty() &&
      most.value > widest_linear_spread * least.value) {
    chart.kind = BarKind::logarithmic;
    chart.caption += " The scale is logarithmic.";
  }
  page.add(draw(chart));
}

Bar ratio_bar(const Comparison& pair, Key key) {
  // A wider interval would squeeze all the others.
  constexpr double widest = 4;
  Bar bar{std::move(key), pair.ratio, pair.a == pair.b ? "1" : text("{:.2f}x", pair.ratio)};
  if (pair.low && pair.high && *pair.high < widest * *pair.low) {
    bar.marks = {*pair.low, *pair.high};
    bar.figure += text(" ({:.2f}–{:.2f})", *pair.low, *pair.high);
  } else if (pair.a != pair.b) {
    bar.figure += " ±?";
  }
  return bar;
}

// The model keeps its runtime's colour, so the other stages take none of theirs.
Pen stage_pen(size_t stage) {
  static constexpr std::array colours{"#5e4fa2", "#b2abd2", "#c9ccd1", "",
                                      "#9da2aa", "#8c6d31", "#e7cb94", "#6b7078"};
  return {colours.at(stage)};
}

}  // namespace

void add_latency_charts(const Result& result, Page& page) {
  const Boundary boundary = result.method.boundary;
  const std::vector<const Contestant*> timed = timed_rows(result, boundary);
  BarChart latency{text("Latency, {}", boundary_title(boundary)),
                   "The bar is the median, and its whisker has ticks at p95 and p99."};
  BarChart ratios{"Time against the fastest",
                  "From paired rounds. The whiskers are 95% intervals that hold for all pairs at "
                  "once.",
                  [](double ratio) { return tick_number(ratio) + "x"; }, BarKind::dots};
  bool weaker = false;
  for (const Contestant* row : timed) {
    const Latency& figures = *row->latency_at(boundary);
    Bar& bar = latency.bars.emplace_back(
        Bar{key_of(*row, result), figures.p50, "p50 " + format_duration_ms(figures.p50)});
    bar.marks = {figures.p95, figures.p99};
    std::erase_if(bar.marks, [](double time_ms) { return std::isnan(time_ms); });
    bar.bold = result.verdict.winner == row->name;
    const Comparison pair = find_comparison(result.comparisons, row->name, timed[0]->name);
    ratios.bars.push_back(ratio_bar(pair, bar.key));
    weaker = weaker || pair.over_rounds;
  }
  ratios.caption += weaker ? " Those of a pair with few heats are over rounds, and weaker." : "";
  add_bars(latency, page);
  if (timed.size() > 1) {
    add_bars(ratios, page);
  }
}

void add_stages_chart(const Result& result, Page& page) {
  BarChart chart{"The parts of a request", "Means. The model's part has its runtime's colour."};
  const std::vector<const Contestant*> timed = timed_rows(result, Boundary::end_to_end);
  for (const Contestant* row : timed) {
    const double total_ms = row->stages_ms.total();
    chart.bars.push_back({key_of(*row, result), total_ms, format_duration_ms(total_ms)});
  }
  for (size_t index = 0; index < all_stages.size(); ++index) {
    const Stage& stage = all_stages.at(index);
    const bool is_model = stage.time_ms == &Stages::model;
    bool occurs = false;
    for (size_t row = 0; row < timed.size(); ++row) {
      if (const double time_ms = timed[row]->stages_ms.*stage.time_ms; time_ms > 0) {
        Bar& bar = chart.bars[row];
        bar.parts.push_back({time_ms, is_model ? bar.key.pen : stage_pen(index),
                             text("{}: {}", stage.title, format_duration_ms(time_ms))});
        occurs = true;
      }
    }
    if (occurs && !is_model) {
      chart.legend.push_back({stage.title, stage_pen(index)});
    }
  }
  if (!chart.legend.empty()) {
    add_bars(chart, page);
  }
}

void add_cost_charts(const Result& result, Page& page) {
  BarChart cold{"Cold start", "From a new process to its first answer."};
  BarChart memory{"Peak memory", "Of the worker, with its inputs.", tick_megabytes};
  BarChart disk{"Size on disk", "The runtime's code, without the model.", tick_megabytes};
  for (const Contestant* row : timed_rows(result, result.method.boundary)) {
    if (row->runs_here()) {
      const Key key = key_of(*row, result);
      const double cold_ms = row->cold_start->total_ms();
      const double disk_mb = row->disk_mb.value_or(0);
      cold.bars.push_back({key, cold_ms, format_duration_ms(cold_ms)});
      memory.bars.push_back({key, row->peak_rss_mb, format_bytes(row->peak_rss_mb * 1e6)});
      disk.bars.push_back({key, disk_mb, format_bytes(disk_mb * 1e6)});
    }
  }
  for (const BarChart& chart : {cold, memory, disk}) {
    add_bars(chart, page);
  }
}

void add_capacity_chart(const Result& result, Page& page) {
  LineChart chart{"Throughput against p99 latency",
                  "A dot for each setup; better is lower and further right. A line joins each "
                  "contestant's best trade-offs, and the large dots are the best of all.",
                  "items a second", true};
  for (const Contestant& row : result.contestants) {
    Series series{key_of(row, result)};
    for (const LoadPoint& point : result.capacity->points) {
      if (point.name == row.name && point.latency_ms && std::isfinite(point.latency_ms->p99)) {
        series.marks.push_back(
            {{point.items_per_s, point.latency_ms->p99},
             point.on_front ? 5.5 : 3,
             text("{}, batch {}, {}: {}, p99 {}", row.name, point.batch,
                  counted(point.concurrency, "caller"), rate_text(point.items_per_s),
                  format_duration_ms(point.latency_ms->p99))});
      }
    }
    std::ranges::sort(series.marks, {}, [](const Mark& mark) { return -mark.at.x; });
    for (const Mark& mark : series.marks) {
      if (series.line.empty() || mark.at.y < series.line.back().y) {
        series.line.push_back(mark.at);
      }
    }
    if (!series.marks.empty()) {
      chart.series.push_back(std::move(series));
    }
  }
  if (!chart.series.empty()) {
    page.add(draw(chart));
  }
}

void add_profile_chart(const Profile& profile, Page& page) {
  constexpr size_t most_types = 6;
  std::map<std::string, std::vector<Bar>> by_type;
  for (size_t row = 0; row < profile.rows.size(); ++row) {
    const Breakdown breakdown = profile.rows[row].breakdown.value_or(Breakdown());
    for (const OperatorTime& type : breakdown.operators) {
      if (type.time_ms > 0) {
        by_type[type.inserted ? "(" + type.op_type + ")" : type.op_type].push_back(
            {key_of(profile.context.contestants[row], profile.context), type.time_ms,
             format_duration_ms(type.time_ms)});
      }
    }
  }
  std::vector<std::pair<double, std::string>> slowest;
  slowest.reserve(by_type.size());
  for (const auto& [type, bars] : by_type) {
    slowest.emplace_back(-std::ranges::max(bars, {}, &Bar::value).value, type);
  }
  std::ranges::sort(slowest);
  slowest.resize(std::min(slowest.size(), most_types));
  BarChart chart{"The slowest operator types", "Each with the nodes that were fused into it."};
  for (const auto& entry : slowest) {
    by_type[entry.second][0].group = entry.second;
    std::ranges::copy(by_type[entry.second], std::back_inserter(chart.bars));
  }
  if (!chart.bars.empty()) {
    page.add(draw(chart));
  }
}

}  // namespace runoff::charts
