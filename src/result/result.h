// The result document: all that a race measured and concluded. docs/result.md describes it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "os/machine.h"
#include "result/agreement.h"
#include "result/capacity.h"
#include "result/constraints.h"
#include "runtimes/gpu_state.h"
#include "runtimes/placement.h"

namespace runoff {

inline constexpr int result_schema = 1;

enum class Outcome { faster, slower, tie, undecided };
enum class Boundary { model, end_to_end };

inline Boundary other_than(Boundary boundary) {
  return boundary == Boundary::model ? Boundary::end_to_end : Boundary::model;
}

const char* boundary_name(Boundary boundary);
const char* outcome_name(Outcome outcome);

struct ColdStart {
  double startup_ms = 0;
  double load_ms = 0;
  double first_call_ms = 0;
  // From a stored result, which need not give the parts.
  std::optional<double> stated_total_ms;

  double total_ms() const { return stated_total_ms.value_or(startup_ms + load_ms + first_call_ms); }
};

// The parts of a request, in milliseconds.
struct Stages {
  double decode = 0;
  double preprocess = 0;
  double copy_in = 0;
  double model = 0;
  double copy_out = 0;
  double postprocess = 0;
  // Of a service, in both directions.
  double serialisation = 0;
  double transport = 0;

  double processing() const { return decode + preprocess + copy_in + copy_out + postprocess; }
  double total() const { return processing() + model + serialisation + transport; }
};

struct Stage {
  const char* key;
  const char* title;
  double Stages::*time_ms;
};

inline constexpr std::array<Stage, 8> all_stages{
    {{"decode", "decode", &Stages::decode},
     {"preprocess", "preprocess", &Stages::preprocess},
     {"copy_in", "copy in", &Stages::copy_in},
     {"model", "model", &Stages::model},
     {"copy_out", "copy out", &Stages::copy_out},
     {"postprocess", "postprocess", &Stages::postprocess},
     {"serialisation", "serialisation", &Stages::serialisation},
     {"transport", "transport", &Stages::transport}}};

// A heat's samples at one boundary.
struct Rounds {
  // For each round, the time of a call in each sample.
  std::vector<std::vector<double>> times_ms;
  // For each round, the timed input that it started with. The others follow in rotation.
  std::vector<int64_t> first_inputs;
};

// One worker's life.
struct Heat {
  ColdStart cold_start;
  // The first call at each further input shape.
  std::vector<double> other_first_calls_ms;
  int64_t warmup_calls = 0;
  // The first of them.
  std::vector<double> warmup_ms;
  bool warmup_settled = true;
  int64_t calls_per_sample = 1;
  // The inputs have several shapes, so its samples are of unlike calls.
  bool mixed_shapes = false;
  double clock_overhead_ns = 0;
  double peak_rss_mb = 0;
  // CPUs kept busy while it was timed.
  double cpus_used = 0;
  // The runtime's own, such as garbage collections.
  std::map<std::string, int64_t> counters;
  // The worst that was seen after a slice, and the worker's own peak of memory.
  std::optional<GpuState> gpu;
  Rounds model;
  Rounds end_to_end;
  // One for each sample of `end_to_end`.
  std::vector<Stages> stages;
  // If false, a request's `model` is a whole exchange with the worker, copies and messages too.
  bool splits_requests = true;
  // The samples of `model` are a server's own account.
  bool timed_by_service = false;

  const Rounds& at(Boundary boundary) const {
    return boundary == Boundary::model ? model : end_to_end;
  }
  // Drops the samples of later rounds.
  void keep_rounds(size_t count);
};

struct ShapeFigures {
  // Of each input.
  std::vector<Shape> shapes;
  // Nothing if no sample had these shapes.
  std::optional<Latency> latency_ms;
  std::optional<Latency> end_to_end_ms;
};

struct Contestant {
  std::string name;
  std::string runtime;
  std::string version;
  std::string device = "cpu";
  std::string precision;
  int threads = 0;
  Status status = Status::inconclusive;
  std::string reason;

  // Asked for with -r, so its failure is the command's.
  bool named = false;
  bool is_reference = false;
  bool precision_allowed = true;
  bool is_service = false;
  bool has_throughput_mode = false;
  std::string location;
  // Only if it is not the workload's.
  std::string model;
  std::string model_file;
  std::string model_sha256;
  std::map<std::string, std::string> model_data_sha256;
  std::map<std::string, std::string> options;
  std::map<std::string, std::string> settings;
  std::optional<bool> flush_denormals;
  std::optional<double> disk_mb;
  // Whether its worker offers the request for it.
  bool tells_placement = false;
  std::optional<Placement> placement;

  std::optional<double> parity_error;
  double parity_limit = 0;
  // Nothing without a task.
  std::optional<Agreement> agreement;

  std::vector<Heat> heats;
  // The share of the error rate that its intervals may spend.
  double error_share = 1;
  bool sat_out = false;
  // Its device could not hold it beside the others.
  bool takes_turns = false;
  // The start of the worker that filled the cache, and whether that was in an earlier run.
  std::optional<ColdStart> compiling_start;
  bool compiled_earlier = false;
  // Summaries of the heats; absent if it was not timed.
  std::optional<Latency> latency_ms;
  std::optional<Latency> end_to_end_ms;
  Stages stages_ms;
  // Empty if the timed samples have one shape.
  std::vector<ShapeFigures> by_shape;
  std::optional<ColdStart> cold_start;
  // Of a row that compiles. Its cold start includes that, and its heats start from the cache.
  std::optional<double> cached_start_ms;
  std::optional<double> device_memory_mb;
  double peak_rss_mb = 0;

  bool may_run() const { return runoff::may_run(status); }
  // If not, its threads, cold start, memory and size are unknown: the fields hold its client's.
  bool runs_here() const { return runtime != "remote"; }
  // Its server does not tell its model's time, so a whole round trip stands for that.
  bool includes_transport() const {
    return is_service && !heats.empty() && !heats[0].timed_by_service;
  }
  // Which nodes ran on the CPU though another device was asked for, in words; or "".
  std::string cpu_fallback() const;
  const std::optional<Latency>& latency_at(Boundary boundary) const {
    return boundary == Boundary::model ? latency_ms : end_to_end_ms;
  }
};

struct Comparison {
  std::string a;
  std::string b;
  double ratio = 1;
  std::optional<double> low;
  std::optional<double> high;
  Outcome outcome = Outcome::undecided;
  // Over rounds, because there were too few heats: a weaker interval.
  bool over_rounds = false;
  int64_t observations = 0;

  Comparison reversed() const;
};

// `a` against `b`, whichever way it is stored. Both must have been timed.
Comparison find_comparison(const std::vector<Comparison>& comparisons, const std::string& a,
                           const std::string& b);

// Fastest first. Rows may have run different heats, so the order comes from the paired ratios, not
// from their medians.
std::vector<const Contestant*> by_speed(std::vector<const Contestant*> rows,
                                        const std::vector<Comparison>& comparisons);

struct Verdict {
  std::optional<std::string> winner;
  std::vector<std::string> tied;
  // Those that the lead is undecided against.
  std::vector<std::string> undecided;
  std::map<std::string, std::string> by_device;
  std::string text;
  std::vector<Shortfall> ruled_out;
  // Of `capacity`: the point that wins.
  std::optional<size_t> point;
  // A command, and a line of Python and of C++.
  std::vector<std::string> deploy;
};

inline constexpr size_t shown_hash_digits = 12;

// "a=1, b=2".
std::string pairs_text(const std::map<std::string, std::string>& pairs);

struct TimedSample {
  std::string name;
  std::vector<Shape> shapes;
};

struct WorkloadRecord {
  std::string model;
  std::string file;
  std::string sha256;
  std::map<std::string, std::string> data_sha256;
  int64_t opset = 0;
  std::string precision;
  std::string exporter;
  // As the ONNX file names it, with its version.
  std::string producer;
  std::string export_error;
  bool seeded_weights = false;
  // Of the first sample.
  std::vector<std::pair<std::string, TensorType>> inputs;
  std::vector<std::string> input_files;
  bool synthetic_inputs = true;
  int64_t samples = 0;
  int64_t batch = 1;
  int64_t distinct_shapes = 1;
  bool fixed_shapes = true;
  std::vector<TimedSample> timed_samples;
  // Empty if there is none.
  std::string task;
  std::map<std::string, std::string> processing;
  // What the model's file needs in its metadata to process as it did in the race.
  std::map<std::string, std::string> metadata;
  std::vector<std::string> outputs;
  std::vector<std::string> outputs_left_out;

  // For telling workloads apart. The hash is a short one, of the file and its external data.
  std::string hash_text() const;
  std::string shapes_text() const;
  std::string origin_text() const;
  std::string processing_text() const { return pairs_text(processing); }
};

struct MethodRecord {
  // Empty if there was none.
  std::string reference;
  // The one named with --reference could not run.
  bool reference_failed = false;
  int64_t parity_samples = 0;
  // The one that decides.
  Boundary boundary = Boundary::model;
  int threads = 0;
  uint64_t seed = 0;
  double tie_margin = 0;
  double budget_s = 0;
  std::optional<int64_t> runs;
  std::optional<int64_t> warmup;
  double elapsed_s = 0;
  // The rows that --all would have added.
  std::vector<std::string> left_out;
  std::vector<Requirement> requirements;
  Preference prefer = Preference::latency;

  bool compares_means() const { return prefer == Preference::throughput; }
};

// Each as a number of CPUs, averaged over the race.
struct Disturbance {
  double other_load = 0;
  double stolen = 0;
  double throttled = 0;
};

// Empty unless a suite ran the race.
struct SuiteRecord {
  std::string name;
  // What the suite calls the model.
  std::string model;
  // A hash of the race's options and files.
  std::string key;
};

struct Result {
  std::string runoff_version = RUNOFF_VERSION;
  std::string created;
  std::vector<std::string> command;
  // Whether timing was asked for, or parity alone.
  bool timed = false;
  // Interrupted before its end.
  bool partial = false;
  std::string label;
  os::Machine machine;
  std::vector<std::string> cpu_features;
  Disturbance disturbance;
  WorkloadRecord workload;
  MethodRecord method;
  std::vector<Contestant> contestants;
  // At the boundary that decides, and at the other if it was timed too.
  std::vector<Comparison> comparisons;
  std::vector<Comparison> other_comparisons;
  std::optional<Capacity> capacity;
  Verdict verdict;
  std::vector<std::string> warnings;
  SuiteRecord suite;

  const std::string& machine_name() const { return label.empty() ? machine.host : label; }
  // The suite's name for it, or else that of its file or source.
  std::string model_name() const;
  const std::vector<Comparison>& comparisons_at(Boundary boundary) const {
    return boundary == method.boundary ? comparisons : other_comparisons;
  }
};

// "95% interval 1.38 to 1.44", or why there is none.
std::string interval_text(const Comparison& pair);

std::string result_json(const Result& result);

}  // namespace runoff
