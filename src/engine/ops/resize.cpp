// Resize, and Upsample, which it replaced.
#include "engine/ops/resize.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

using Coordinates = ResizeAxis::Coordinates;
using Rounding = ResizeAxis::Rounding;

// Otherwise the scales are input 1, and there is no choice of coordinates.
bool has_modes(const Call& call) {
  return call.operation().is("ResizeAlong") ? call.flag("has_modes")
                                            : call.operation().is("Resize") && call.opset() >= 11;
}

enum class ResizeMode { nearest, linear, cubic };

ResizeMode resize_mode(const Call& call) {
  return static_cast<ResizeMode>(call.choice("mode", {"nearest", "linear", "cubic"}));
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
    case Coordinates::tf_crop_and_resize:
      return axis.output > 1
                 ? axis.crop_start * (input - 1) +
                       at * (axis.crop_end - axis.crop_start) * (input - 1) / (output - 1)
                 : 0.5F * (axis.crop_start + axis.crop_end) * (input - 1);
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
  ResizeAxis modes;
  if (has_modes(call)) {
    modes.coordinates = static_cast<Coordinates>(
        call.choice("coordinate_transformation_mode",
                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
    modes.rounding = static_cast<Rounding>(
        call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  }
  if (resize_mode(call) != ResizeMode::nearest) {
    modes.rounding = Rounding::interpolate;
  }
  return modes;
}

std::vector<float> read_scales(const Call& call) {
  const size_t slot = has_modes(call) ? 2 : 1;
  if (!call.has(slot)) {
    return call.node().get("scales", std::vector<float>());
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

// ONNX's own tests divide by the length before it is rounded, and runtimes by the rounded one.
// PyTorch means the second, so that is kept for its exports, and in the opsets before those tests.
void refuse_disputed_scale(const Call& call, const ResizeAxis& axis) {
  constexpr int64_t first_tested_opset = 19;
  const float length = static_cast<float>(axis.input) * axis.scale;
  if (axis.coordinates == Coordinates::align_corners && call.operation().is("Resize") &&
      call.opset() >= first_tested_opset && axis.scale < 1 && length != std::floor(length)) {
    throw UnsupportedError(
        "align_corners with a scale that shrinks to a fraction is ambiguous; give sizes instead");
  }
}

void apply_size(ResizeAxis& axis, int64_t size) {
  if (size < 0 || (axis.input == 0 && size != 0)) {
    throw InputError("an axis of size {} cannot be resized to {}", axis.input, size);
  }
  axis.scale = size == axis.input ? 1 : static_cast<float>(size) / static_cast<float>(axis.input);
  axis.output = size;
}

// Makes the scale of all listed axes the same, if the node asks for that.
void keep_aspect_ratio(const Call& call, const std::vector<ResizeAxis*>& listed) {
  enum { stretch, not_larger, not_smaller };
  const size_t policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == stretch) {
    return;
  }
  float scale = listed[0]->scale;
  for (const ResizeAxis* axis : listed) {
    scale = more_extreme(scale, axis->scale, policy == not_smaller);
  }
  for (ResizeAxis* axis : listed) {
    axis->scale = scale;
    axis->output = convert<int64_t>(std::round(scale * static_cast<float>(axis->input)));
  }
}

void read_crop(const Call& call, const std::vector<ResizeAxis*>& listed) {
  call.require_shape(1, {2 * std::ssize(listed)});
  const std::vector<float> bounds = call.known(1).to_vector<float>();
  constexpr float farthest = 1e6;
  if (!std::ranges::all_of(bounds, [](float bound) { return std::abs(bound) <= farthest; })) {
    throw InputError("roi holds a value that is not within a million times the image");
  }
  for (size_t entry = 0; entry < listed.size(); ++entry) {
    listed[entry]->crop_start = bounds[entry];
    listed[entry]->crop_end = bounds[listed.size() + entry];
  }
}

// Any mode, along one axis.
struct ResizeFilter {
  ResizeAxis axis;
  AxisSplit split;
  ResizeMode mode;
  double sharpness;
  // Below 1, it widens the filter against aliasing.
  double squeeze;
  bool excludes_outside;
  double outside_crop;

  double weight(double distance) const {
    const double x = std::abs(distance) * squeeze;
    return mode == ResizeMode::linear ? std::max(1 - x, 0.0) : cubic_weight(x, sharpness);
  }

  template <class T>
  double sample(const T* line, int64_t at) const {
    const double position = axis.position(at);
    if (axis.coordinates == Coordinates::tf_crop_and_resize &&
        (position < 0 || position > static_cast<double>(axis.input - 1))) {
      return outside_crop;
    }
    if (mode == ResizeMode::nearest) {
      return line[axis.sample(at).low * split.inner];
    }
    const double reach = (mode == ResizeMode::linear ? 1 : 2) / squeeze;
    double sum = 0;
    double total = 0;
    const auto last = static_cast<int64_t>(std::floor(position + reach));
    for (auto tap = static_cast<int64_t>(std::ceil(position - reach)); tap <= last; ++tap) {
      const int64_t source = std::clamp<int64_t>(tap, 0, axis.input - 1);
      const double factor = weight(static_cast<double>(tap) - position);
      if (factor != 0 && (source == tap || !excludes_outside)) {
        sum += factor * line[source * split.inner];
        total += factor;
      }
    }
    return total == 0 ? 0 : sum / total;
  }
};

// Resizes only the axis in attribute `along`, of one more input: the first, resized along the
// earlier axes.
Binding resize_along(const Call& call) {
  const auto along = static_cast<size_t>(call.integer("along", 0));
  constexpr size_t partial_slot = 4;
  const ResizeAxis axis = resize_axes(call)[along];
  Shape shape = call.shape(partial_slot);
  const ResizeFilter filter{axis,
                            split_at(shape, along),
                            resize_mode(call),
                            call.real("cubic_coeff_a", -0.75F),
                            call.flag("antialias") ? std::min(axis.scale, 1.0F) : 1,
                            call.flag("exclude_outside"),
                            call.real("extrapolation_value", 0)};
  shape[along] = axis.output;
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [filter](const Buffers& buffers) {
      const auto [outer, size, inner] = filter.split;
      T* output = buffers.output<T>();
      for (int64_t row = 0; row < outer * filter.axis.output; ++row) {
        const T* block = buffers.input<T>(partial_slot) + row / filter.axis.output * size * inner;
        for (int64_t column = 0; column < inner; ++column) {
          *output++ = static_cast<T>(filter.sample(block + column, row % filter.axis.output));
        }
      }
    };
  });
  return {{{call.dtype(0), shape}}, std::move(kernel)};
}

// All but the nearest and the plain linear mode in float32.
Ids resize_in_steps(const Call& call, Builder& builder) {
  const std::vector<ResizeAxis> axes = resize_axes(call);
  const DType dtype = call.dtype(0);
  const bool is_simple = resize_mode(call) != ResizeMode::cubic && !call.flag("antialias") &&
                         axes[0].coordinates != Coordinates::tf_crop_and_resize;
  if (is_simple && dtype == DType::float32) {
    return {};
  }
  if (dtype == DType::int64 || dtype == DType::uint64) {
    throw UnsupportedError("64-bit integers are not implemented");
  }
  Ids inputs = call.operation().inputs;
  inputs.resize(4, no_value);
  inputs[0] = is_floating(dtype) ? call.id(0) : builder.cast(call.id(0), DType::float64);
  inputs.push_back(inputs[0]);
  Attributes attributes = call.node().attributes;
  attributes["has_modes"] = int64_t{has_modes(call) ? 1 : 0};
  for (int64_t along = 0; along < std::ssize(axes); ++along) {
    if (!axes[along].is_unchanged()) {
      attributes["along"] = along;
      inputs.back() = builder.emit("ResizeAlong", inputs, attributes);
    }
  }
  return {is_floating(dtype) ? inputs.back()
                             : builder.cast(builder.emit("Round", {inputs.back()}), dtype)};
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

Binding resize(const Call& call) {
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

}  // namespace

float ResizeAxis::position(int64_t at) const {
  return source_position(*this, static_cast<float>(at));
}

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
  const Shape listed = call.node().get("axes", axis_range(0, input.size()));
  mark_axes(listed, input.size());
  const std::vector<float> scales = read_scales(call);
  const Shape sizes = call.has(3) ? call.integers(3) : Shape();
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != listed.size()) {
    throw InputError("either scales or sizes must be given, with a value for each of {} axes",
                     listed.size());
  }
  std::vector<ResizeAxis*> changed;
  for (size_t entry = 0; entry < listed.size(); ++entry) {
    ResizeAxis& axis = *changed.emplace_back(&axes[resolve_axis(listed[entry], input.size())]);
    if (sizes.empty()) {
      apply_scale(axis, scales[entry]);
      refuse_disputed_scale(call, axis);
    } else {
      apply_size(axis, sizes[entry]);
    }
    if (!has_modes(call) && axis.rounding == Rounding::floor && axis.scale < 1) {
      axis.rounding = Rounding::ceil;
    }
  }
  if (!sizes.empty()) {
    keep_aspect_ratio(call, changed);
  }
  if (axes[0].coordinates == Coordinates::tf_crop_and_resize) {
    read_crop(call, changed);
  }
  return axes;
}

Operators resize_operators() {
  return {
      {"Resize",
       10,
       4,
       {resize_in_steps, resize},
       {.decisive = {1, 2, 3},
        .refuses = "64-bit integers; from opset 19, align_corners with a scale that shrinks to a "
                   "fractional length, unless PyTorch wrote it"}},
      {"ResizeAlong", 1, 5, resize_along, internal},
      {"Upsample", 7, 2, {resize_in_steps, resize}, {.decisive = {1}}},
  };
}

}  // namespace runoff::engine::ops
