// A class for each pixel.
#include <algorithm>

#include "workload/tasks/outputs.h"

namespace runoff {
namespace {

constexpr int64_t max_classes = std::numeric_limits<uint16_t>::max();

struct Planes {
  int64_t classes = 1;
  int64_t height = 0;
  int64_t width = 0;
  bool interleaved = false;
};

// Unless its sides tell, an output lies as the input does.
Planes planes_of(const Shape& shape, const TaskInput& input) {
  if (shape.size() == 3) {
    return {1, shape[1], shape[2]};
  }
  const Framing framing = input.framing(0);
  const auto has_sides_at = [&](size_t axis) {
    return shape[axis] == framing.input_height && shape[axis + 1] == framing.input_width;
  };
  const bool input_is_interleaved =
      std::ranges::any_of(input.prepared.inputs, [&](const NamedTensor& given) {
        const Shape& sizes = given.tensor.shape();
        return sizes.size() == 4 && sizes[1] == framing.input_height &&
               sizes[2] == framing.input_width && sizes[3] < sizes[1];
      });
  const bool interleaved =
      has_sides_at(1) == has_sides_at(2) ? input_is_interleaved : has_sides_at(1);
  return interleaved ? Planes{shape[3], shape[1], shape[2], true}
                     : Planes{shape[1], shape[2], shape[3]};
}

std::vector<uint16_t> best_classes(std::span<const float> values, const Planes& planes) {
  const int64_t pixels = planes.height * planes.width;
  const int64_t pixel_step = planes.interleaved ? planes.classes : 1;
  const int64_t class_step = planes.interleaved ? 1 : pixels;
  std::vector<uint16_t> classes(pixels);
  std::vector<float> best(pixels, -std::numeric_limits<float>::infinity());
  for (int64_t which = 0; which < planes.classes; ++which) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const float value = values[which * class_step + pixel * pixel_step];
      classes[pixel] = value > best[pixel] ? static_cast<uint16_t>(which) : classes[pixel];
      best[pixel] = std::max(best[pixel], value);
    }
  }
  return classes;
}

std::vector<uint16_t> foreground(std::span<const float> values, const OutputSteps& steps) {
  const bool are_scores =
      steps.scores == Scores::none ||
      (steps.scores == Scores::automatic &&
       std::ranges::all_of(values, [](float value) { return value >= 0 && value <= 1; }));
  const auto least = static_cast<float>(
      are_scores ? steps.confidence : std::log(steps.confidence) - std::log(1 - steps.confidence));
  std::vector<uint16_t> classes(values.size());
  std::ranges::transform(values, classes.begin(), [&](float value) { return value > least; });
  return classes;
}

std::vector<uint16_t> given_classes(std::span<const float> values) {
  std::vector<uint16_t> classes(values.size());
  std::ranges::transform(values, classes.begin(), [](float value) {
    return static_cast<uint16_t>(std::clamp<float>(value, 0, max_classes));
  });
  return classes;
}

// The pixels of a mask that show the picture, along one axis.
struct Span {
  int64_t first;
  int64_t last;
};

Span shown_span(int64_t pixels, int64_t input_size, double offset, double picture_size) {
  const double scale = static_cast<double>(pixels) / static_cast<double>(input_size);
  const int64_t first = std::clamp<int64_t>(std::llround(offset * scale), 0, pixels - 1);
  return {first,
          std::clamp<int64_t>(std::llround((offset + picture_size) * scale), first + 1, pixels)};
}

Mask without_padding(const std::vector<uint16_t>& classes, const Planes& planes,
                     const Framing& framing) {
  const Span rows = shown_span(planes.height, framing.input_height, framing.offset_y,
                               static_cast<double>(framing.picture_height) * framing.scale_y);
  const Span columns = shown_span(planes.width, framing.input_width, framing.offset_x,
                                  static_cast<double>(framing.picture_width) * framing.scale_x);
  const auto x = [&](int64_t column) {
    return static_cast<float>(column * framing.input_width) / static_cast<float>(planes.width);
  };
  const auto y = [&](int64_t row) {
    return static_cast<float>(row * framing.input_height) / static_cast<float>(planes.height);
  };
  Mask mask{.height = rows.last - rows.first,
            .width = columns.last - columns.first,
            .area = to_picture({x(columns.first), y(rows.first), x(columns.last), y(rows.last)},
                               framing)};
  for (int64_t row = rows.first; row < rows.last; ++row) {
    const auto start = classes.begin() + row * planes.width;
    mask.classes.insert(mask.classes.end(), start + columns.first, start + columns.last);
  }
  return mask;
}

}  // namespace

std::vector<Prediction> segment(const TaskInput& input) {
  const Tensor& output = input.output(
      [](const Tensor& tensor) {
        return (tensor.shape().size() == 3 || tensor.shape().size() == 4) && tensor.size() > 0;
      },
      "an output of shape [batch, classes, height, width] or [batch, height, width]");
  const Planes planes = planes_of(output.shape(), input);
  if (planes.classes > max_classes) {
    throw InputError("a mask has {} classes; the limit is {}", planes.classes, max_classes);
  }
  const Tensor values = as_floats(output);
  std::vector<Prediction> predictions;
  for (int64_t row = 0; row < values.shape()[0]; ++row) {
    const std::span<const float> own = row_of(values, row);
    const std::vector<uint16_t> classes = planes.classes > 1 ? best_classes(own, planes)
                                          : is_floating(output.dtype())
                                              ? foreground(own, input.processing.outputs)
                                              : given_classes(own);
    predictions.push_back({.mask = without_padding(classes, planes, input.framing(row))});
  }
  return predictions;
}

}  // namespace runoff
