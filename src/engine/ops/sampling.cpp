// Operators that read an image at places which the data gives.
#include "engine/ops/sampling.h"

#include "engine/ops/numeric.h"
#include "engine/ops/resize.h"
#include "engine/ops/window.h"

namespace runoff::engine::ops {
namespace {

// The pixels of one axis that a sample mixes. Those that would be zeros are left out.
struct Taps {
  std::array<int64_t, 4> places{};
  std::array<double, 4> weights{};
  int count = 0;
};

double mirrored(double position, int64_t size, bool aligns_corners) {
  const double low = aligns_corners ? 0 : -0.5;
  const auto span = static_cast<double>(aligns_corners ? size - 1 : size);
  return span <= 0 ? 0 : low + std::abs(std::remainder(position - low, 2 * span));
}

// `position` counts pixels.
Taps taps_at(double position, int64_t size, const GridSampling& rule) {
  using enum GridSampling::Mode;
  using enum GridSampling::Beyond;
  Taps taps;
  const auto add = [&](double place, double weight) {
    place = rule.beyond == reflection ? mirrored(place, size, rule.aligns_corners) : place;
    if (size > 0 && (rule.beyond != zeros || (place >= 0 && place < static_cast<double>(size)))) {
      taps.places[taps.count] = std::clamp<int64_t>(convert<int64_t>(place), 0, size - 1);
      taps.weights[taps.count++] = weight;
    }
  };
  const double low = std::floor(position);
  const double part = std::isinf(position) ? 0 : position - low;
  if (rule.mode == nearest) {
    add(std::nearbyint(rule.beyond == reflection
                           ? std::clamp(mirrored(position, size, rule.aligns_corners), 0.0,
                                        std::max(static_cast<double>(size - 1), 0.0))
                           : position),
        1);
  } else if (rule.mode == linear) {
    add(low, 1 - part);
    add(low + 1, part);
  } else {
    constexpr double sharpness = -0.75;
    for (const int offset : {-1, 0, 1, 2}) {
      add(low + offset, cubic_weight(std::abs(offset - part), sharpness));
    }
  }
  return taps;
}

template <class T>
double mix_taps(const T* image, std::span<const Taps> axes, const int64_t* strides) {
  if (axes.empty()) {
    return *image;
  }
  double sum = 0;
  for (int tap = 0; tap < axes[0].count; ++tap) {
    sum += axes[0].weights[tap] *
           mix_taps(image + axes[0].places[tap] * *strides, axes.subspan(1), strides + 1);
  }
  return sum;
}

constexpr size_t most_sampled_axes = 3;

Ids grid_sample_alike(const Call& call, Builder& builder) {
  const DType dtype = call.dtype(0);
  if (!is_floating(dtype)) {
    throw UnsupportedError("only floating-point types are implemented, not {}", dtype_name(dtype));
  }
  return call.dtype(1) == dtype
             ? Ids()
             : Ids{builder.emit("GridSample", {call.id(0), builder.cast(call.id(1), dtype)},
                                call.node().attributes)};
}

Binding grid_sample(const Call& call) {
  const Shape& image = call.shape(0);
  const Shape& grid = call.shape(1);
  const size_t rank = image.size() - resolve_axis(2, image.size());
  if (rank > most_sampled_axes) {
    throw UnsupportedError("up to 3 spatial axes are implemented, not {}", rank);
  }
  if (grid.size() != image.size() || grid[0] != image[0] ||
      grid.back() != static_cast<int64_t>(rank)) {
    throw InputError("a grid of shape {} does not fit an image of shape {}", shape_text(grid),
                     shape_text(image));
  }
  const int64_t points = span_of(grid, 1, rank + 1);
  Kernel kernel = for_floating(call.common_dtype(), [&]<class T>(T) {
    return [=, rule = GridSampling::of(call), strides = strides_of(image)](const Buffers& buffers) {
      for (int64_t index = 0; index < image[0] * points; ++index) {
        std::array<Taps, most_sampled_axes> axes;
        for (size_t axis = 0; axis < rank; ++axis) {
          const auto size = static_cast<T>(image[2 + axis]);
          const T shifted = buffers.input<T>(1)[(index + 1) * rank - 1 - axis] + 1;
          axes[axis] =
              taps_at(rule.aligns_corners ? shifted / 2 * (size - 1) : (shifted * size - 1) / 2,
                      image[2 + axis], rule);
        }
        for (int64_t plane = index / points * image[1]; plane < (index / points + 1) * image[1];
             ++plane) {
          buffers.output<T>()[plane * points + index % points] = static_cast<T>(mix_taps(
              buffers.input<T>(0) + plane * strides[1], std::span(axes).first(rank), &strides[2]));
        }
      }
    };
  });
  return {{{call.dtype(0), followed_by({image[0], image[1]}, sizes_of(grid, 1, rank + 1))}},
          std::move(kernel)};
}

Ids affine_grid(const Call& call, Builder& builder) {
  const Shape size = call.integers(1);
  const Shape space = sizes_of(size, resolve_axis(2, size.size()), size.size());
  const int64_t rank = std::ssize(space);
  const int64_t points = element_count(space);
  call.require_shape(0, {size[0], rank, rank + 1});
  const DType dtype = call.dtype(0);
  Ids columns;
  for (int64_t axis = rank; axis-- > 0;) {
    const auto count = static_cast<double>(space[axis]);
    const bool aligns_corners = call.flag("align_corners");
    const double step = 2 / std::max(aligns_corners ? count - 1 : count, 1.0);
    ValueId line = builder.with_number(
        "Mul", builder.cast(builder.counting(space[axis]), DType::float64), step);
    line =
        builder.cast(builder.with_number("Add", line, aligns_corners ? -1 : step / 2 - 1), dtype);
    Shape along(rank, 1);
    along[axis] = space[axis];
    columns.push_back(
        builder.reshape(builder.expand(builder.reshape(line, along), space), {points, 1}));
  }
  columns.push_back(builder.filled({points, 1}, 1, dtype));
  const ValueId moved = builder.emit(
      "MatMul", {builder.concat(columns, 1), builder.transpose(call.id(0), {0, 2, 1})});
  return {builder.reshape(moved, followed_by(followed_by({size[0]}, space), {rank}))};
}

// What the windows of a DeformConv see, as [image][channel][tap][output pixel].
Binding deformed_windows(const Call& call) {
  const Window window = convolution_window(call);
  const Shape& image = call.shape(0);
  const int64_t groups = call.count("offset_group", 1);
  const int64_t taps = window.kernel_size();
  if (image[1] % groups != 0) {
    throw InputError("{} do not split into {}", counted(image[1], "channel"),
                     counted(groups, "group"));
  }
  call.require_shape(2, window.output_shape(image, element_count({groups, taps, 2})));
  if (call.has(4)) {
    call.require_shape(4, window.output_shape(image, groups * taps));
  }
  Kernel kernel = for_floating(call.common_dtype(), [&]<class T>(T) {
    return [=, strides = strides_of(image), channels = image[1] / groups](const Buffers& buffers) {
      const int64_t pixels = window.output_size();
      const T* mask = buffers.input<T>(4);
      for (int64_t index = 0; index < image[0] * groups * taps * pixels; ++index) {
        const int64_t tap = index / pixels % taps;
        const Window::Position at = window.position(index % pixels);
        const T* offset = buffers.input<T>(2) + index / pixels * 2 * pixels + index % pixels;
        const std::array axes{
            taps_at(static_cast<double>(window.height.source(at[1], tap / window.width.kernel)) +
                        offset[0],
                    image[2], {}),
            taps_at(static_cast<double>(window.width.source(at[2], tap % window.width.kernel)) +
                        offset[pixels],
                    image[3], {})};
        const int64_t first = index / pixels / taps * channels;
        for (int64_t plane = first; plane < first + channels; ++plane) {
          const double value =
              mix_taps(buffers.input<T>(0) + plane * strides[1], axes, &strides[2]);
          buffers.output<T>()[(plane * taps + tap) * pixels + index % pixels] =
              static_cast<T>(mask == nullptr ? value : value * mask[index]);
        }
      }
    };
  });
  return {{{call.dtype(0), window.output_shape(image, element_count({image[1], taps}))}},
          std::move(kernel)};
}

Ids deform_conv(const Call& call, Builder& builder) {
  if (call.shape(0).size() != 4) {
    throw UnsupportedError("only 2 spatial axes are implemented");
  }
  const ValueId windows =
      builder.emit("DeformedWindows", call.operation().inputs, call.node().attributes);
  const Shape& weights = call.shape(1);
  const ValueId flat = builder.reshape(call.id(1), {weights[0], span_of(weights, 1, 4), 1, 1});
  return {builder.emit("Conv", {windows, flat, call.id(3)}, {{"group", call.count("group", 1)}})};
}

}  // namespace

GridSampling GridSampling::of(const Call& call) {
  constexpr size_t modes = 3;
  // The last three are the names in opset 16.
  const size_t mode =
      call.choice("mode", {"linear", "nearest", "cubic", "bilinear", "nearest", "bicubic"});
  return {static_cast<Mode>(mode % modes),
          static_cast<Beyond>(call.choice("padding_mode", {"zeros", "border", "reflection"})),
          call.flag("align_corners")};
}

Operators sampling_operators() {
  return {
      {"AffineGrid", 20, 2, affine_grid, {.decisive = {1}}},
      {"DeformConv", 19, 5, deform_conv, {.refuses = "other than 2 spatial axes"}},
      {"DeformedWindows", 1, 5, deformed_windows, internal},
      {"GridSample",
       16,
       2,
       {grid_sample_alike, grid_sample},
       {.refuses = "integers; more than 3 spatial axes"}},
  };
}

}  // namespace runoff::engine::ops
