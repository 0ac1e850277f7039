#include "report/summary.h"

#include <algorithm>

#include "report/terminal.h"
#include "report/timing_tables.h"

namespace runoff {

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
  if (workload.distinct_shapes > 1) {
    return text("{} of {} shapes", origin, workload.distinct_shapes);
  }
  return text("input{} {} ({})", shapes.size() > 1 ? "s" : "", join(shapes, ", "), origin);
}

Table parity_table(const Result& result) {
  Table table({{""}, {"parity"}, {"error", Align::right}, {"limit", Align::right}});
  for (const Contestant& row : result.contestants) {
    std::vector<Cell> cells = leading_cells(row, result);
    if (row.parity_error) {
      cells.push_back({*row.parity_error == 0 ? "0" : text("{:.1e}", *row.parity_error)});
      cells.push_back({text("{:g}", row.parity_limit)});
    }
    table.add(cells, {row.reason, Tone::faint});
  }
  return table;
}

namespace {

void add_runtime_notes(const Contestant& row, std::vector<std::string>& notes) {
  if (row.cached_start_ms && row.cold_start) {
    notes.push_back(text("{} starts in {} when it must compile{}, and in {} from its cache.",
                         row.name, format_duration_ms(row.cold_start->total_ms()),
                         row.compiled_earlier ? " (measured in an earlier run)" : "",
                         format_duration_ms(*row.cached_start_ms)));
  }
  if (row.device_memory_mb) {
    notes.push_back(
        text("{} also holds {} on the GPU.", row.name, format_bytes(*row.device_memory_mb * 1e6)));
  }
  std::map<std::string, double> sums;
  for (const Heat& heat : row.heats) {
    for (const auto& [name, count] : heat.counters) {
      sums[name] += static_cast<double>(count);
    }
  }
  if (sums.contains("garbage_collections")) {
    const double pause_ms = sums["garbage_pause_us"] / 1e3;
    notes.push_back(
        text("{} had {} in {}{}.", row.name,
             counted(convert<int64_t>(sums["garbage_collections"]), "garbage collection"),
             counted(convert<int64_t>(sums["calls"]), "call"),
             pause_ms > 0 ? ", which paused it for " + format_duration_ms(pause_ms) : ""));
  }
}

}  // namespace

std::vector<std::string> race_notes(const Result& result) {
  const std::vector<const Contestant*> timed = timed_rows(result, result.method.boundary);
  std::vector<std::string> notes;
  const bool compared = std::ranges::any_of(result.contestants, [](const Contestant& row) {
    return row.parity_error || row.status == Status::mismatch;
  });
  const int64_t samples = result.workload.samples;
  const auto share = [&](int64_t count) {
    return count < samples && !result.workload.synthetic_inputs
               ? text("{} of {} samples", count, samples)
               : counted(count, "sample");
  };
  if (compared) {
    const bool more =
        result.timed && result.method.parity_samples < samples && !result.workload.synthetic_inputs;
    notes.push_back(text("Parity was checked against {} on {}{}.", result.method.reference,
                         share(result.method.parity_samples),
                         more ? "; `runoff check` takes them all" : ""));
  }
  if (const int64_t count = std::ssize(result.workload.timed_samples);
      !timed.empty() && count > 0 && count < samples) {
    notes.push_back(text("The times are of {}, spread over all of them.", share(count)));
  }
  if (!timed.empty() && timed[0]->end_to_end_ms) {
    notes.emplace_back(
        "End to end runs from an input's bytes to its prediction. The processing is "
        "runoff's own, on one thread of the caller, and the same for all.");
  }
  bool thin = false;
  for (const Contestant* row : timed) {
    thin = thin || !row->latency_ms->too_few_for.empty() ||
           (row->end_to_end_ms && !row->end_to_end_ms->too_few_for.empty());
    if (!row->reason.empty()) {
      notes.push_back(text("{}: {}.", row->name, row->reason));
    }
    if (row->includes_transport()) {
      notes.push_back(
          text("≤ {}'s server does not tell its model's time, so this is the whole round trip.",
               row->name));
    }
    add_runtime_notes(*row, notes);
    if (row->sat_out) {
      notes.push_back(text("{} was clearly beaten after {}, and sat out the rest.", row->name,
                           counted(std::ssize(row->heats), "heat")));
    }
    if (const int64_t batch = row->heats.empty() ? 1 : row->heats[0].calls_per_sample; batch > 1) {
      notes.push_back(text("{} is timed in batches of about {} calls, which smooths its tails.",
                           row->name, batch));
    }
  }
  if (!timed.empty() && !result.method.left_out.empty()) {
    notes.push_back(text("--all adds {}, which take long to compile or build.",
                         list_in_words(result.method.left_out)));
  }
  if (thin) {
    notes.push_back(text("~ too few samples for this percentile; raise {}.",
                         result.method.runs ? "--runs" : "--time"));
  }
  return notes;
}

std::vector<std::string> heading_fields(const Result& result) {
  const int threads = result.method.threads;
  std::vector<std::string> fields = {result.model_name(), describe_inputs(result.workload),
                                     result.workload.precision,
                                     threads > 0 ? counted(threads, "thread") : "",
                                     describe_cpu(result.machine, result.cpu_features)};
  std::erase(fields, "");
  return fields;
}

}  // namespace runoff
