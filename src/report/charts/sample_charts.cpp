// The charts that are drawn from single samples. Their size does not grow with the samples' number.
#include <algorithm>

#include "report/charts/palette.h"
#include "report/charts/plots.h"
#include "report/charts/result_charts.h"
#include "report/timing_tables.h"
#include "stats/descriptive.h"

namespace runoff::charts {
namespace {

constexpr size_t drift_columns = 150;
constexpr size_t most_dividers = 40;
constexpr size_t warmup_calls_shown = 50;

// A contestant's rounds in the order of time. Every contestant's nth round is the same one.
std::vector<const std::vector<double>*> rounds_of(const Contestant& row, Boundary boundary) {
  std::vector<const std::vector<double>*> rounds;
  for (const Heat& heat : row.heats) {
    for (const std::vector<double>& round : heat.at(boundary).times_ms) {
      rounds.push_back(&round);
    }
  }
  return rounds;
}

Series drift_of(const Contestant& row, Boundary boundary, size_t all_rounds) {
  struct Column {
    std::vector<double> times_ms;
    double places = 0;
  };
  std::vector<Column> columns(drift_columns + 1);
  double start = 0;
  for (const std::vector<double>* round : rounds_of(row, boundary)) {
    for (size_t sample = 0; sample < round->size(); ++sample) {
      const double place =
          start + (static_cast<double>(sample) + 0.5) / static_cast<double>(round->size());
      Column& column =
          columns[static_cast<size_t>(place * drift_columns / static_cast<double>(all_rounds))];
      column.times_ms.push_back((*round)[sample]);
      column.places += place;
    }
    ++start;
  }
  Series series;
  for (Column& column : columns) {
    if (!column.times_ms.empty()) {
      std::ranges::sort(column.times_ms);
      const double place = column.places / static_cast<double>(column.times_ms.size());
      series.line.push_back({place, stats::quantile(column.times_ms, 0.5)});
      series.below.push_back({place, stats::quantile(column.times_ms, 0.05)});
      series.above.push_back({place, stats::quantile(column.times_ms, 0.95)});
    }
  }
  return series;
}

// The last heat, since the first one's worker has also served the parity check.
Series warmup_of(const Contestant& row) {
  const Heat& heat = row.heats.back();
  std::vector<double> times_ms = {heat.cold_start.first_call_ms};
  times_ms.insert(times_ms.end(), heat.warmup_ms.begin(), heat.warmup_ms.end());
  if (std::ssize(heat.warmup_ms) == heat.warmup_calls) {
    for (const std::vector<double>& round : heat.model.times_ms) {
      times_ms.insert(times_ms.end(), round.begin(), round.end());
    }
  }
  Series series;
  for (size_t call = 0; call < std::min(times_ms.size(), warmup_calls_shown); ++call) {
    if (times_ms[call] > 0) {
      series.line.push_back({static_cast<double>(call + 1), times_ms[call]});
    }
  }
  if (const auto first_timed = static_cast<double>(heat.warmup_calls + 2); !series.line.empty()) {
    const auto found = std::ranges::find(series.line, first_timed, &Point::x);
    if (found != series.line.end()) {
      series.marks.push_back({*found, 3.5, row.name + ": the first timed call"});
    }
  }
  return series;
}

}  // namespace

void add_sample_charts(const Result& result, Page& page) {
  const Boundary boundary = result.method.boundary;
  std::vector<const Contestant*> rows = timed_rows(result, boundary);
  std::vector<Ridge> ridges;
  std::erase_if(rows, [&](const Contestant* row) {
    Ridge ridge{{row->name, pen_among(result.contestants, *row)}};
    for (const std::vector<double>* round : rounds_of(*row, boundary)) {
      ridge.sorted_ms.insert(ridge.sorted_ms.end(), round->begin(), round->end());
    }
    if (ridge.sorted_ms.empty()) {
      return true;
    }
    std::ranges::sort(ridge.sorted_ms);
    ridges.push_back(std::move(ridge));
    return false;
  });
  if (rows.empty()) {
    return;
  }
  const Contestant& longest = *std::ranges::max(
      rows, {}, [&](const Contestant* row) { return rounds_of(*row, boundary).size(); });
  LineChart drift{"Through the race",
                  "The median, and a band from p5 to p95. What moves all lines at once is the "
                  "machine. Each heat, between dotted lines, has fresh workers.",
                  "round"};
  LineChart warmup{"Warm-up",
                   "A fresh worker's first calls, of the model alone. A dot marks the first that "
                   "was timed.",
                   "call"};
  for (size_t heat = 0, rounds = 0; heat + 1 < longest.heats.size(); ++heat) {
    rounds += longest.heats[heat].at(boundary).times_ms.size();
    if (longest.heats.size() <= most_dividers) {
      drift.dividers.push_back(static_cast<double>(rounds));
    }
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    drift.series.push_back(drift_of(*rows[row], boundary, rounds_of(longest, boundary).size()));
    warmup.series.push_back(warmup_of(*rows[row]));
    drift.series.back().key = warmup.series.back().key = ridges[row].key;
  }
  page.add(Heading{"Samples"});
  page.add(draw(drift));
  std::erase_if(warmup.series, [](const Series& series) { return series.line.empty(); });
  if (!warmup.series.empty()) {
    page.add(draw(warmup));
  }
  page.add(draw_ridges(text("Distribution, {}", boundary_title(boundary)),
                       "Every sample, on a logarithmic scale. Each row is scaled to its own peak.",
                       ridges));
}

}  // namespace runoff::charts
