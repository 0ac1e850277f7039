// The geometry of a Resize: where each output position takes its value from.
#pragma once

#include <cstdint>
#include <vector>

namespace runoff::engine {
class Call;
}

namespace runoff::engine::ops {

// The value is input[low] * (1 - weight) + input[high] * weight. With a weight of 0, `high` is
// not read.
struct Sample {
  int64_t low = 0;
  int64_t high = 0;
  float weight = 0;
};

struct ResizeAxis {
  // As ONNX names them.
  enum class Coordinates {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    tf_half_pixel_for_nn,
    tf_crop_and_resize
  };
  enum class Rounding { round_prefer_floor, round_prefer_ceil, floor, ceil, interpolate };

  int64_t input = 1;
  int64_t output = 1;
  float scale = 1;
  Coordinates coordinates = Coordinates::asymmetric;
  Rounding rounding = Rounding::floor;
  // The part of the input that tf_crop_and_resize takes, from 0 to 1.
  float crop_start = 0;
  float crop_end = 1;

  bool is_unchanged() const {
    return input == output && scale == 1 && crop_start == 0 && crop_end == 1;
  }
  // In the input. It may lie outside.
  float position(int64_t at) const;
  Sample sample(int64_t at) const;
};

// Keys's cubic filter, at a distance that is not negative.
inline double cubic_weight(double x, double sharpness) {
  if (x <= 1) {
    return ((sharpness + 2) * x - (sharpness + 3)) * x * x + 1;
  }
  return x < 2 ? sharpness * (((x - 5) * x + 8) * x - 4) : 0;
}

// Reads and checks a Resize or an Upsample. One for each axis of the input.
std::vector<ResizeAxis> resize_axes(const Call& call);

}  // namespace runoff::engine::ops
