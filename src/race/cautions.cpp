#include "race/cautions.h"

#include <algorithm>
#include <set>

#include "stats/descriptive.h"

namespace runoff {
namespace {

// In CPUs.
constexpr double notable_load = 0.15;
constexpr double notable_steal = 0.05;
constexpr double notable_throttling = 0.005;
constexpr double spare_cpus = 0.6;

constexpr double most_clock_share = 0.02;
// A last round this much faster than the first, in most heats, shows a warm-up that went on.
constexpr double notable_drift = 0.9;

void add_row_cautions(const Contestant& row, std::vector<std::string>& cautions) {
  std::vector<double> drifts;
  std::vector<double> cpus;
  std::vector<double> clock_shares;
  for (const Heat& heat : row.heats) {
    drifts.push_back(stats::median(heat.model.times_ms.back()) /
                     stats::median(heat.model.times_ms.front()));
    cpus.push_back(heat.cpus_used);
    clock_shares.push_back(heat.clock_overhead_ns * 1e-6 /
                           static_cast<double>(heat.calls_per_sample) / row.latency_ms->p50);
  }
  const auto unsettled = std::ranges::count(row.heats, false, &Heat::warmup_settled);
  const bool drifting =
      drifts.size() > 2 && std::ranges::max(drifts) < 1 && stats::median(drifts) < notable_drift;
  if (2 * unsettled >= std::ssize(row.heats) || drifting) {
    cautions.push_back(
        text("The times of {} were still falling after warm-up, so its figures may be "
             "too high; give a larger --warmup.",
             row.name));
  }
  if (!row.is_service && stats::median(cpus) > row.threads + spare_cpus) {
    cautions.push_back(
        text("{} kept {:.1f} CPUs busy with {}, so the terms were not equal; limit "
             "all with taskset.",
             row.name, stats::median(cpus), counted(row.threads, "thread")));
  }
  if (stats::median(clock_shares) > most_clock_share) {
    cautions.push_back(
        text("The clock is {:.0f}% of the time of {}; leave out --runs, so that calls "
             "are timed in batches.",
             100 * stats::median(clock_shares), row.name));
  }
}

void add_runtime_cautions(const Contestant& row, std::vector<std::string>& cautions) {
  std::map<std::string, int64_t> most;
  std::set<std::string> throttling;
  for (const Heat& heat : row.heats) {
    for (const auto& [name, count] : heat.counters) {
      most[name] = std::max(most[name], count);
    }
    if (heat.gpu && heat.gpu->throttling) {
      throttling.insert(heat.gpu->throttling->begin(), heat.gpu->throttling->end());
    }
  }
  if (most["graph_breaks"] > 0) {
    const auto reason = row.settings.find("graph_break");
    cautions.push_back(
        text("{} has {}, where Python runs between compiled parts{}; TORCH_LOGS=graph_breaks shows "
             "where.",
             row.name, counted(most["graph_breaks"], "graph break"),
             reason == row.settings.end() ? "" : text(" ({})", reason->second)));
  }
  if (most["recompiles"] > 0) {
    cautions.push_back(
        text("{} compiled {} after loading, and such a call takes seconds; TORCH_LOGS=recompiles "
             "shows why.",
             row.name, counted(most["recompiles"], "more graph")));
  }
  if (most["eager_fallbacks"] > 0) {
    cautions.push_back(text(
        "{} gave up compiling {}, which ran eagerly; TORCH_LOGS=recompiles,graph_breaks shows why.",
        row.name, counted(most["eager_fallbacks"], "function")));
  }
  if (const auto copies = row.settings.find("copies");
      copies != row.settings.end() && row.device != "cpu") {
    cautions.push_back(
        text("The model time of {} includes copying {}; compare it with --boundary end-to-end.",
             row.name, copies->second));
  }
  if (!throttling.empty()) {
    cautions.push_back(
        text("The GPU was throttled ({}) while {} ran; `nvidia-smi --lock-gpu-clocks` steadies it.",
             list_in_words({throttling.begin(), throttling.end()}), row.name));
  }
}

}  // namespace

Disturbance disturbance_between(const os::LoadCounters& before, const os::LoadCounters& after,
                                double elapsed_s) {
  const auto cpus = [&](double time_s) { return std::max(0.0, time_s / elapsed_s); };
  return {cpus(after.busy_s - before.busy_s - (after.own_s - before.own_s)),
          cpus(after.stolen_s - before.stolen_s), cpus(after.throttled_s - before.throttled_s)};
}

void LoadWatch::record(Result& result) const {
  result.method.elapsed_s = os::now_s() - start_s_;
  result.disturbance =
      disturbance_between(before_, os::read_load_counters(), result.method.elapsed_s);
}

std::vector<std::string> machine_cautions(const os::Machine& machine) {
  std::vector<std::string> cautions;
  if (!machine.governor.empty() && machine.governor != "performance") {
    cautions.push_back(
        text("The CPU governor is {}, so the clock speed may vary; `cpupower "
             "frequency-set -g performance` steadies it.",
             machine.governor));
  }
  if (machine.power_mode == os::balanced_plan || machine.power_mode == os::saving_plan) {
    cautions.push_back(
        text("The power plan is {}, so the clock speed may vary; `powercfg /setactive SCHEME_MIN` "
             "steadies it.",
             machine.power_mode));
  }
  if (contains(machine.system, "Wine")) {
    cautions.emplace_back(
        "This is Wine, so threads and memory behave as on its host, and not as on Windows.");
  }
  if (machine.on_battery) {
    cautions.emplace_back("The machine is on battery, which lowers its speed; plug it in.");
  }
  if (machine.wsl) {
    cautions.emplace_back(
        "This is WSL, so these are Linux's figures and not those of Windows, whose own load slows "
        "the race unseen.");
  }
  if (machine.emulated) {
    cautions.emplace_back("The CPU is emulated, so the times say nothing about real hardware.");
  }
  return cautions;
}

std::vector<std::string> load_cautions(const os::Machine& machine, const Disturbance& disturbance) {
  std::vector<std::string> cautions = machine_cautions(machine);
  if (disturbance.other_load > notable_load) {
    cautions.push_back(
        text("Other programs kept {:.1f} CPUs busy during the race; stop them for "
             "steadier times.",
             disturbance.other_load));
  }
  if (disturbance.stolen > notable_steal) {
    cautions.push_back(
        text("The hypervisor gave {:.2f} CPUs to other guests (steal time); a "
             "dedicated machine is steadier.",
             disturbance.stolen));
  }
  if (disturbance.throttled > notable_throttling) {
    cautions.emplace_back(
        "The cgroup's CPU quota throttled the race, which inflates the tails; lower --threads or "
        "raise the quota.");
  }
  return cautions;
}

std::vector<std::string> timing_cautions(const Result& result) {
  std::vector<std::string> cautions = load_cautions(result.machine, result.disturbance);
  int most_threads = 0;
  std::vector<std::string> in_turns;
  for (const Contestant& row : result.contestants) {
    if (row.latency_ms) {
      add_row_cautions(row, cautions);
      add_runtime_cautions(row, cautions);
      if (row.takes_turns) {
        in_turns.push_back(row.name);
      }
      if (!row.heats[0].splits_requests) {
        cautions.push_back(
            text("{}'s worker does not time its part of a request, so the messages to it count as "
                 "its model's time from end to end; see `timed` in docs/protocol.md.",
                 row.name));
      }
      if (row.includes_transport() && result.method.boundary == Boundary::model) {
        cautions.push_back(
            text("{}'s server does not tell its model's time, so the whole round trip stands for "
                 "it; compare it with --boundary end-to-end.",
                 row.name));
      }
      most_threads = std::max(most_threads, row.threads);
    }
  }
  if (!in_turns.empty()) {
    cautions.push_back(
        text("The device's memory does not hold {} together, so the workers ran in turns, a whole "
             "heat each, and the machine's drift cancels less well.",
             list_in_words(in_turns)));
  }
  if (most_threads > result.machine.logical_cpus) {
    cautions.push_back(text("{} threads share {}; lower --threads.", most_threads,
                            counted(result.machine.logical_cpus, "CPU")));
  }
  if (result.workload.distinct_shapes > 1) {
    cautions.push_back(
        text("The inputs have {} shapes, so all ran with dynamic shapes and the "
             "percentiles pool them. The verdict rests on the mean time of a call.",
             result.workload.distinct_shapes));
  } else if (!result.workload.fixed_shapes) {
    cautions.emplace_back(
        "A dynamic dimension has no name, so not every runtime could fix it and all ran with "
        "dynamic shapes; export with fixed or named sizes.");
  }
  return cautions;
}

}  // namespace runoff
