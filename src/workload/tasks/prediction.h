// From a model's outputs to what an application acts on.
#pragma once

#include "workload/processing.h"
#include "workload/sample.h"

namespace runoff {

struct Guess {
  int64_t class_index = 0;
  float score = 0;
  // As the model gave it. Unequal values can round to one score.
  float value = 0;
};

// In the picture's pixels; or in the input's, if there is no picture.
struct Area {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
};

struct Box {
  Area area;
  int64_t class_index = 0;
  float score = 0;
};

// At the model's resolution, without the padding of a letterbox.
struct Mask {
  int64_t height = 0;
  int64_t width = 0;
  // Row by row.
  std::vector<uint16_t> classes;
  // What it covers.
  Area area;
};

// For one row of a batch. Only the field of its task is filled.
struct Prediction {
  // The best first: `top_k` of them, and at least five, if there are as many.
  std::vector<Guess> guesses;
  int64_t class_count = 0;
  // The best first.
  std::vector<Box> boxes;
  Mask mask;
  std::vector<float> embedding;
};

// One for each row of the batch. Throws InputError if the outputs do not suit the task.
std::vector<Prediction> postprocess(const Processing& processing, const Prepared& prepared,
                                    const TensorSet& outputs);

// The area that both cover over the area that either does.
double overlap_of(const Area& a, const Area& b);

}  // namespace runoff
