// The document of `runoff profile`: where each contestant's time goes. See docs/profile.md.
#pragma once

#include "result/result.h"

namespace runoff {

inline constexpr int profile_schema = 1;

// What a runtime made of a node. For an operator type, the first that holds for any of its nodes.
enum class Fate {
  timed,    // It leads a step.
  fused,    // Its time is in a step that another leads.
  no_step,  // Removed, a view, or fused without a trace.
  folded,   // It depends on weights and shapes alone, and has no step.
};

enum class StepKind {
  node,       // One of the model's nodes leads it.
  inserted,   // The runtime added it.
  unmatched,  // It could not be traced to a node that leads it.
};

const char* fate_name(Fate fate);

struct StepTime {
  // In the runtime's own words.
  std::string name;
  std::string type;
  // The operator type that it counts towards.
  std::string op_type;
  std::string device;
  StepKind kind = StepKind::unmatched;
  // Places in Breakdown::nodes, with the one that leads it first.
  std::vector<size_t> nodes;
  // The median.
  double time_ms = 0;
  // In the call that the trace shows.
  double traced_start_ms = 0;
  double traced_ms = 0;
};

struct NodeTime {
  // Its first output, if it has no name.
  std::string name;
  std::string op_type;
  std::string output;
  Fate fate = Fate::no_step;
  // These two are for a timed node. The time includes that of the nodes fused in.
  double time_ms = 0;
  bool has_fused = false;
  std::string fused_into;
};

struct OperatorTime {
  std::string op_type;
  bool inserted = false;
  // Of this type in the model, and counted towards it.
  int64_t nodes = 0;
  int64_t steps = 0;
  Fate fate = Fate::folded;
  double time_ms = 0;
  // Its time includes nodes of other types.
  bool has_fused = false;
};

// A profiled call, taken apart.
struct Breakdown {
  int64_t calls = 0;
  // The medians are over this many samples, each the mean of some calls if there are fewer.
  int64_t samples = 0;
  double call_ms = 0;
  // What the steps leave of the call.
  double unattributed_ms = 0;
  // If false, the traced steps are laid end to end.
  bool measured_starts = false;
  double traced_call_ms = 0;
  std::vector<StepTime> steps;
  // In the graph's order. Empty if the runtime does not run the ONNX file.
  std::vector<NodeTime> nodes;
  // The slowest first.
  std::vector<OperatorTime> operators;
};

struct ProfiledRow {
  // The median without the profiler.
  std::optional<double> unprofiled_ms;
  int64_t unprofiled_calls = 0;
  std::optional<Breakdown> breakdown;
};

struct Profile {
  // The machine, the workload, the contestants and the warnings. Parity is not checked.
  Result context;
  // The one that every call takes.
  std::string sample;
  // Parallels context.contestants.
  std::vector<ProfiledRow> rows;

  // "ok", "no profiler", "failed", "unavailable" or "interrupted".
  std::string status(size_t row) const;
};

std::string profile_json(const Profile& profile);
// In the Trace Event Format, for Perfetto and chrome://tracing.
std::string chrome_trace(const Profile& profile);

}  // namespace runoff
