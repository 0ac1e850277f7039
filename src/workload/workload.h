// The inputs that every contestant gets, and the outputs that are compared.
#pragma once

#include "graph/dataflow.h"
#include "workload/corpus.h"
#include "workload/processing.h"

namespace runoff {

inline constexpr uint64_t max_sample_bytes = uint64_t{8} << 30U;

struct WorkloadRequest {
  std::vector<ShapeSpec> shapes;
  std::vector<std::string> inputs;
  std::vector<std::string> expected;
  // A CSV table of the right classes.
  Path labels;
  // An .npz of inputs that came with the model.
  Path example;
  uint64_t seed = 0;
  Processing processing;
  // Of a table for a model that names its columns, unless --shape says.
  int64_t rows_per_call = 1;
};

// Makes values for the inputs that have no data.
struct Generator {
  // One for each input.
  std::vector<InputUse> uses;
  TensorSet example;
  uint64_t seed = 0;
};

struct Workload {
  // As the model declares them.
  std::vector<ValueInfo> inputs;
  // The outputs that are plain tensors, and the others.
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> left_out;

  std::shared_ptr<const Corpus> corpus;
  // Whether the user gave any of it.
  bool has_data = false;
  Generator generator;
  // The inputs for which no data was given.
  std::vector<std::string> generated;
  // Each distinct combination of the inputs' shapes, and for each sample which one it has.
  std::vector<std::vector<Shape>> shapes;
  std::vector<size_t> shape_of_sample;
  // From --expected: one for each sample, or none.
  std::vector<TensorSet> expected;
  // Its task is `none` unless the outputs are turned into predictions.
  Processing processing;
  // What was assumed or converted.
  std::vector<std::string> notes;

  size_t size() const { return corpus->size(); }
  // Reads and processes it. Its tensors are every input, in order.
  Sample sample(size_t index) const;
  size_t sample_bytes(size_t index) const;

  bool synthetic() const { return !generated.empty(); }
  bool has_expected() const { return !expected.empty() || !corpus->expected(0).empty(); }
  bool has_processing() const { return corpus->is_raw() || processing.task != Task::none; }
  // The items in a call: the size that the inputs share on their first axis, or else 1.
  int64_t batch() const;
  // Whether every runtime can be told to specialise for one set of shapes.
  bool can_fix_shapes() const;
};

// A graph without nodes serves where only the signature is known.
Workload build_workload(const Graph& graph, const WorkloadRequest& request);

// Every index below `count`, from 0, in an order of which each beginning is spread evenly.
std::vector<size_t> spread_order(size_t count);

}  // namespace runoff
