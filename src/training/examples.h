// The data to learn from, whatever form it came in.
#pragma once

#include "base/progress.h"
#include "training/options.h"
#include "workload/pictures/image_input.h"
#include "workload/sheets/schema.h"

namespace runoff::training {

inline constexpr size_t max_classes = 10'000;

struct Examples {
  // A row for each. Pictures are bytes [examples, height, width, channels].
  Tensor inputs;
  // Floats [examples, width]: numbers, or the position of the class.
  Tensor targets;
  // None for a regression.
  std::vector<std::string> classes;
  // Those that the user's folders hold out.
  std::vector<int64_t> held_out;

  // Of anything but a table, it has only the targets.
  TableSchema schema;
  std::optional<ImageInput> pictures;

  int64_t count() const { return inputs.shape()[0]; }
  bool is_table() const { return !schema.features.empty(); }
};

// These tell `progress` what they chose. `base` is the model to be fine-tuned, or null.
Examples read_table(TextFile& file, const TrainOptions& options, const Model* base,
                    Progress& progress);
Examples read_pictures(const TrainOptions& options, const Model* base, Progress& progress);
Examples take_arrays(Tensor inputs, const Tensor& targets, const TrainOptions& options,
                     Progress& progress);
Examples read_examples(const TrainOptions& options, const Model* base, Progress& progress);

// For targets that are numbers: makes classes of them if they look like it, or the user says so.
void settle_goal(Examples& examples, const TrainOptions& options, Progress& progress);
// Numbers the classes in this order. Throws InputError if one is not among them.
void renumber_classes(Examples& examples, const std::vector<std::string>& classes);

struct Split {
  // Each in the data's order.
  std::vector<int64_t> training;
  std::vector<int64_t> held_out;
};

// Each class gives its share, and keeps at least one example to learn from.
Split split_examples(const Examples& examples, const TrainOptions& options);

// Over some rows, without what is NaN.
struct Moments {
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<int64_t> gaps;
};
// Of each position on the last axis.
Moments moments_of(const Tensor& values, std::span<const int64_t> rows);

}  // namespace runoff::training
