// The model that is to be trained and then deployed: its scaling, its network and its last step.
#pragma once

#include "training/examples.h"
#include "training/layers.h"

namespace runoff::training {

// The name of the value that the loss is taken of.
inline constexpr const char* scores_metadata_key = "runoff.scores";

struct Design {
  Model model;
  std::string scores;
  // Of one example. One score tells two classes apart.
  int64_t width = 1;
  std::vector<std::string> parameters;
  std::vector<std::string> statistics;
  // The graph takes only this many examples at a time; 0 if it takes any number.
  int64_t fixed_batch = 0;
  // For people: "dense:128, relu, dense:3".
  std::string description;
};

// Both may change how the examples are numbered, typed and scaled, to suit the model.
Design design_network(Examples& examples, const Split& split, const TrainOptions& options);
Design design_from(Model base, Examples& examples, const Split& split, const TrainOptions& options,
                   Progress& progress);

// What the two share.

// How many scores the loss needs.
int64_t score_width(const Examples& examples, const TrainOptions& options);
// (value - mean) / deviation, with constants of this shape. A deviation of 0 gives 0.
std::string add_scaling(Draft& draft, const std::string& value, const Shape& shape,
                        const std::vector<double>& mean, std::vector<double> deviation);
// Notes in the schema how the targets of a regression become scores.
void measure_targets(Examples& examples, const Split& split);
// From the scores to the output, and the metadata.
void finish_design(Design& design, Draft& draft, const Examples& examples);

// The model with the scores as its output, for batches of this size.
Model scoring_model(const Design& design, int64_t batch);

}  // namespace runoff::training
