// What a run of training chose, did and reached.
#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace runoff::training {

// A figure that does not apply is NaN.
struct Epoch {
  // The mean over its steps.
  double loss = NAN;
  double held_out_loss = NAN;
};

struct TargetMetrics {
  std::string name;
  double r2 = NAN;
  double rmse = NAN;
  double mae = NAN;
};

// Of the model as it was written, on the held-out examples.
struct Metrics {
  std::vector<TargetMetrics> targets;
  double accuracy = NAN;
  // The mean of the classes' recalls.
  double balanced_accuracy = NAN;
  // With more than two classes, the mean of each against the rest.
  double auc = NAN;
  // [actual][predicted].
  std::vector<std::vector<int64_t>> confusion;
};

struct TrainingRecord {
  std::string data;
  std::string model;
  std::vector<std::pair<std::string, std::string>> choices;
  std::vector<std::string> notes;
  // None for a regression.
  std::vector<std::string> classes;
  int64_t training_examples = 0;
  int64_t held_out_examples = 0;
  int64_t parameters = 0;

  std::vector<Epoch> epochs;
  // Whose weights were written, from 1.
  int64_t kept_epoch = 0;
  // Whether the held-out examples chose that one, so that their metrics flatter it a little.
  bool is_chosen_by_held_out = false;
  Metrics metrics;

  // Of this process.
  double load_s = 0;
  double train_s = 0;
  double examples_per_s = NAN;
};

std::string record_json(const TrainingRecord& record);
// Whether it starts as such a document does.
bool is_training_record(std::string_view json);
// `name` is for messages. Throws InputError.
TrainingRecord parse_record(std::string_view json, const std::string& name);

}  // namespace runoff::training
