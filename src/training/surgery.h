// Finds and changes the parts of a model that somebody else made.
#pragma once

#include "graph/graph.h"
#include "workload/sheets/schema.h"

namespace runoff::training {

// Its first output of floats; for classes, before any softmax or sigmoid.
std::string find_scores(const Model& model, bool has_classes);
// Of a regression that runoff trained, without their names. Empty for any other model.
std::vector<TableSchema::Target> target_scaling(const Model& model);
// What the last dense layer reads, or the scores if the model does not end in one.
std::string find_features(const Model& model);

// Makes that value the only output, and drops all that it does not need. Throws InputError if the
// graph lacks it, or it needs more than one input.
void cut_at(Model& model, const std::string& value);

// For a graph that takes `example`, whose first axis is its batch: lets it take any batch, if that
// gives each example the same result. Returns whether it did.
bool open_batch(Model& model, const TensorType& example);
// Of its output. Throws if the engine cannot run it.
TensorType output_type(const Model& model, const TensorType& example);

struct WeightedLayer {
  std::vector<std::string> parameters;
  std::vector<std::string> statistics;
};

// In the order in which they run. Constants that only scale the input or mask scores are in none.
std::vector<WeightedLayer> weighted_layers(const Graph& graph);

}  // namespace runoff::training
