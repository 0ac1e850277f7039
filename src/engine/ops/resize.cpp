// Resize, and Upsample, which it replaced.
#include "engine/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/axes.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

using Coordinates = ResizeAxis::Coordinates;
using Rounding = ResizeAxis::Rounding;

// Otherwise the scales are input 1, and there is no choice of coordinates.
bool has_modes(const Call& call) {
  return call.operation().is("Resize") && call.opset() >= 11;
}

// Rounded as ONNX Runtime rounds, so that ties fall to the same side.
float source_position(const ResizeAxis& axis, float at) {
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  const float centred = (at + 0.5F) / axis.scale - 0.5F;
  switch (axis.coordinates) {
    case Coordinates::half_pixel:
      return centred;
    case Coordinates::half_pixel_symmetric:
      return static_cast<float>(input / 2 * (1 - output / (axis.scale * input)) +
                                (at + 0.5) / axis.scale - 0.5);
    case Coordinates::pytorch_half_pixel:
      return axis.output > 1 ? centred : 0;
    case Coordinates::align_corners:
      return axis.output > 1 ? at * (input - 1) / (output - 1) : 0;
    case Coordinates::asymmetric:
      return at / axis.scale;
    default:
      return (at + 0.5F) / axis.scale;
  }
}

float round_position(float position, Rounding rounding) {
  switch (rounding) {
    case Rounding::round_prefer_floor:
      return std::ceil(position - 0.5F);
    case Rounding::round_prefer_ceil:
      return std::round(position);
    case Rounding::ceil:
      return std::ceil(position);
    default:
      return std::floor(position);
  }
}

// The modes, which are the same for all axes.
ResizeAxis read_modes(const Call& call) {
  for (const std::string_view attribute : {"antialias", "exclude_outside"}) {
    if (call.flag(attribute)) {
      throw UnsupportedError("{} is not implemented", attribute);
    }
  }
  call.choice("keep_aspect_ratio_policy", {"stretch"});
  ResizeAxis modes;
  if (has_modes(call)) {
    modes.coordinates = static_cast<Coordinates>(
        call.choice("coordinate_transformation_mode",
                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                     "asymmetric", "tf_half_pixel_for_nn"}));
    modes.rounding = static_cast<Rounding>(
        call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  }
  if (call.choice("mode", {"nearest", "linear"}) == 1) {
    modes.rounding = Rounding::interpolate;
  }
  return modes;
}

std::vector<float> read_scales(const Call& call) {
  const size_t slot = has_modes(call) ? 2 : 1;
  if (!call.has(slot)) {
    return {};
  }
  if (call.dtype(slot) != DType::float32 || call.shape(slot).size() != 1) {
    throw InputError("the scales must be a list of floats, not {}", call.type(slot).describe());
  }
  return call.known(slot).to_vector<float>();
}

void apply_scale(ResizeAxis& axis, float scale) {
  const float size = std::floor(static_cast<float>(axis.input) * scale);
  if (!(scale > 0 && size <= static_cast<float>(max_elements))) {
    throw InputError("an axis of size {} cannot be scaled by {}", axis.input, scale);
  }
  axis.scale = scale;
  axis.output = scale == 1 ? axis.input : static_cast<int64_t>(size);
}

void apply_size(ResizeAxis& axis, int64_t size) {
  if (size < 0 || (axis.input == 0 && size != 0)) {
    throw InputError("an axis of size {} cannot be resized to {}", axis.input, size);
  }
  axis.scale = size == axis.input ? 1 : static_cast<float>(size) / static_cast<float>(axis.input);
  axis.output = size;
}

struct Resizing {
  std::vector<ResizeAxis> axes;
  Shape input_strides;
  Shape output_strides;
  int64_t count;

  // Of output element `index`, given the place in the input along the axes before `axis`.
  double interpolate(const float* input, int64_t index, size_t axis) const {
    if (axis == axes.size()) {
      return *input;
    }
    const Sample sample = axes[axis].sample(index / output_strides[axis] % axes[axis].output);
    const double low = interpolate(input + sample.low * input_strides[axis], index, axis + 1);
    if (sample.weight == 0) {
      return low;
    }
    const double high = interpolate(input + sample.high * input_strides[axis], index, axis + 1);
    return low * (1 - sample.weight) + high * sample.weight;
  }

  void operator()(const Buffers& buffers) const {
    for (int64_t index = 0; index < count; ++index) {
      buffers.output<float>()[index] =
          static_cast<float>(interpolate(buffers.input<float>(0), index, 0));
    }
  }
};

}  // namespace

Sample ResizeAxis::sample(int64_t at) const {
  if (is_unchanged()) {
    return {at, at};
  }
  const float position = std::clamp(source_position(*this, static_cast<float>(at)), 0.0F,
                                    static_cast<float>(input - 1));
  const int64_t low = std::min(static_cast<int64_t>(round_position(position, rounding)), input - 1);
  if (rounding != Rounding::interpolate || low == input - 1) {
    return {low, low};
  }
  return {low, low + 1, position - static_cast<float>(low)};
}

std::vector<ResizeAxis> resize_axes(const Call& call) {
  const Shape& input = call.shape(0);
  std::vector<ResizeAxis> axes(input.size(), read_modes(call));
  for (size_t index = 0; index < input.size(); ++index) {
    axes[index].input = axes[index].output = input[index];
  }
  Shape listed(input.size());
  std::iota(listed.begin(), listed.end(), 0);
  listed = call.node().get("axes", listed);
  mark_axes(listed, input.size());
  const std::vector<float> scales = read_scales(call);
  const Shape sizes = call.has(3) ? call.integers(3) : Shape();
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != listed.size()) {
    throw InputError("either scales or sizes must be given, with a value for each of {} axes",
                     listed.size());
  }
  for (size_t entry = 0; entry < listed.size(); ++entry) {
    ResizeAxis& axis = axes[resolve_axis(listed[entry], input.size())];
    if (sizes.empty()) {
      apply_scale(axis, scales[entry]);
    } else {
      apply_size(axis, sizes[entry]);
    }
    if (!has_modes(call) && axis.rounding == Rounding::floor && axis.scale < 1) {
      axis.rounding = Rounding::ceil;
    }
  }
  return axes;
}

Binding resize(const Call& call) {
  if (call.dtype(0) != DType::float32) {
    throw UnsupportedError("only float32 is implemented, not {}", dtype_name(call.dtype(0)));
  }
  const std::vector<ResizeAxis> axes = resize_axes(call);
  if (std::ranges::all_of(axes, &ResizeAxis::is_unchanged)) {
    return identity(call);
  }
  Shape shape;
  std::ranges::transform(axes, std::back_inserter(shape), &ResizeAxis::output);
  const int64_t count = element_count(shape);
  return {{{DType::float32, shape}},
          Resizing{axes, strides_of(call.shape(0)), strides_of(shape), count}};
}

}  // namespace runoff::engine::ops
