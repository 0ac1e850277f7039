// What `check --locate` found for one contestant. docs/locate.md describes it.
#pragma once

#include "result/result.h"

namespace runoff {

enum class Finding {
  // The nodes compute something else than the reference does from the same inputs.
  fault,
  // The nodes are right, but turn differences of rounding into large ones.
  amplification,
  // No node stands out.
  drift,
  not_located,
};

struct NodeRecord {
  std::string name;
  std::string op_type;
  std::vector<std::string> outputs;
  // For people, as `Conv "conv1"`.
  std::string title;
  bool has_graphs = false;

  static NodeRecord of(const Node& node);
};

// Errors are those of parity. One that no limit would pass, as of a NaN, an integer or a shape, is
// infinite.
struct Measurement {
  std::string tensor;
  NodeRecord node;
  double error = 0;
};

// Why the search has no use of a tensor.
enum class Obstacle {
  // Exposing it makes the fault go away.
  hides_fault,
  // A runtime fails when it is exposed.
  fails,
  // The reference's file has no such tensor.
  not_shared,
  // It differs, but those that follow it agree.
  harmless,
  // It is the first to differ, but the outputs' error comes from a later step.
  not_the_cause,
};

struct PassedOver {
  std::string tensor;
  Obstacle obstacle = Obstacle::fails;
  // What the runtime said.
  std::string message;
};

struct Reproducer {
  std::string folder;
  int64_t nodes = 0;
  double error = 0;
  double tolerance = 0;
  // To be run in the folder.
  std::string command;
  // That command found a mismatch in the files as they were written.
  bool confirmed = false;
  // Why that command could not judge them, if so.
  std::string failure;
};

struct Location {
  std::string contestant;
  Finding finding = Finding::not_located;
  // Why it was not located.
  std::string reason;
  std::string sample;
  // Whose inner tensors were taken as right.
  std::string reference;
  double limit = 0;

  // In the contestant's file: one node, or the smallest span that could be told apart.
  std::vector<NodeRecord> nodes;
  // The span as exposing left it, if cutting the model narrowed it. Else 0.
  int64_t exposed_span = 0;
  // Where the difference was seen.
  std::string tensor;
  std::string detail;
  double error = 0;
  double input_error = 0;
  // Against what the reference makes of the contestant's own inputs.
  std::optional<double> own_error;
  // Where a fault that starts below the limit passes it.
  std::optional<Measurement> amplified_at;
  // Whether the outputs agree once `tensor` is given the reference's value.
  std::optional<bool> explains_outputs;
  // Between two files, at these nodes.
  std::vector<std::string> differences;
  // No inner tensor has the same name in both files.
  bool shares_no_tensors = false;

  // In the order of execution.
  std::vector<Measurement> measurements;
  std::vector<PassedOver> passed_over;
  int64_t probes = 0;
  // Tensors in the span were left untried.
  bool gave_up = false;

  std::optional<Reproducer> reproducer;
  // Why there is none.
  std::string no_reproducer;

  // Records why the step that was under way did not end.
  void give_up(const std::string& why);
};

// "2.1e-03", or a word.
std::string error_text(double error);
// The finding in one sentence.
std::string headline(const Location& location);
// The evidence for it, a sentence or two each.
std::vector<std::string> evidence(const Location& location);

// The result, with `locations` added.
std::string located_result_json(const Result& result, const std::vector<Location>& locations);

}  // namespace runoff
