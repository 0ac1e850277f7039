// What a user may say about a run of training. The command line and the library spell it alike.
#pragma once

#include <span>

#include "engine/gradients/formulas.h"
#include "workload/settings.h"

namespace runoff::training {

enum class Goal { regression, classification };
enum class Optimizer { adam, adamw, sgd, lbfgs };

// Each in the order of its enumeration.
inline constexpr std::array goal_names{"regression", "classification"};
inline constexpr std::array optimizer_names{"adam", "adamw", "sgd", "lbfgs"};
inline constexpr std::array loss_names{"squared", "absolute", "huber", "binary", "cross-entropy"};
inline constexpr std::array schedule_names{"constant", "cosine", "linear", "step"};

// What is left open is chosen from the data.
struct TrainOptions {
  // A CSV table, an .npz of x and y, or a folder of pictures. Or the arrays themselves.
  Path data;
  Tensor inputs;
  Tensor targets;
  std::vector<std::string> target_columns;
  std::vector<std::string> ignored_columns;
  std::vector<std::string> categorical_columns;
  std::optional<Goal> goal;
  double validation = 0.2;
  std::optional<engine::Augmentation> augmentation;
  // How pictures are resized and scaled.
  Settings settings;

  std::optional<std::vector<int64_t>> hidden;
  std::string activation;
  double dropout = 0;
  std::string layers;
  std::string base;
  std::string freeze;
  std::string features;
  std::optional<bool> keeps_head;

  std::optional<engine::LossKind> loss;
  double huber_delta = 1;
  std::string class_weights;
  std::optional<Optimizer> optimizer;
  std::optional<double> learning_rate;
  double momentum = 0.9;
  std::optional<double> weight_decay;
  std::optional<engine::Decay> schedule;
  double warmup_epochs = 0;
  double clip = 0;
  std::optional<int64_t> batch;
  std::optional<int64_t> epochs;
  std::optional<int64_t> patience;
  bool shuffles = true;
  int64_t seed = 0;
  std::optional<int> threads;
  std::string device = "cpu";
  bool uses_tf32 = false;

  Path output;
  // Default: the output's name and ".checkpoint".
  Path checkpoint;
  std::optional<double> checkpoint_interval_s;
  bool resumes = false;
};

struct OptionKind {
  // As on the command line, without the dashes.
  const char* key;
  // In brackets if the value may be left out, which gives "true".
  const char* value_name;
  const char* section;
  const char* help;
  void (*apply)(const Setting& setting, TrainOptions& options);
};

std::span<const OptionKind> option_kinds();
// Also for the settings of pictures. Throws InputError, saying what it takes.
void set_option(TrainOptions& options, std::string key, const std::string& value);

}  // namespace runoff::training
