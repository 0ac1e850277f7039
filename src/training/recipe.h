// How a design is to be trained: all that the user left open, settled.
#pragma once

#include "engine/gradients/lesson.h"
#include "training/design.h"

namespace runoff::training {

struct Recipe {
  engine::Lesson lesson;
  Optimizer optimizer = Optimizer::adam;
  int64_t epochs = 1;
  // 0 never stops early.
  int64_t patience = 0;
};

// Scales the examples' targets into the lesson's. Throws InputError for options that conflict.
Recipe make_recipe(const Design& design, const Examples& examples, const Split& split,
                   const TrainOptions& options);

// For people: each choice by its name.
std::vector<std::pair<std::string, std::string>> describe_recipe(const Recipe& recipe);

}  // namespace runoff::training
