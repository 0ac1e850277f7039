// The geometry of matrix products, and of convolutions and their gradients as such.
#include <numeric>

#include "engine/cpu/batched.h"
#include "engine/cuda/libraries.h"
#include "engine/cuda/tiling.h"
#include "engine/gradients/operators.h"
#include "engine/ops/axes.h"

namespace runoff::engine::cuda {
namespace {

Product sized(int64_t items, int64_t rows, int64_t depth, int64_t columns) {
  return {.items = Divisor::of(items),
          .rows = Divisor::of(rows),
          .columns = Divisor::of(columns),
          .depth = static_cast<uint32_t>(depth)};
}

// A convolution from `image` to `result`, whose weights are [filters][channels][taps] in each
// group.
struct Layer {
  ops::WindowAxis y, x;
  int64_t batch, groups, channels, filters;

  Layer(const Call& call, const ops::Window& window, const Shape& weights)
      : y(window.height),
        x(window.width),
        batch(call.shape(0)[0]),
        groups(call.integer("group", 1)),
        channels(weights[1]),
        filters(weights[0] / groups) {}

  int64_t taps() const { return y.kernel * x.kernel; }
  int64_t image_plane() const { return y.input * x.input; }
  int64_t result_plane() const { return y.output * x.output; }

  // The groups are the items, and its rows are channels.
  Product start(int64_t rows, int64_t depth, int64_t columns,
                const std::array<int64_t, 3>& group_strides) const {
    Product product = sized(groups, rows, depth, columns);
    for (size_t side = 0; side < group_strides.size(); ++side) {
      set_walk(product.item_starts[side], {{groups, {group_strides[side]}}});
    }
    product.height = y.input;
    product.width = x.input;
    product.left_runs_in_depth = product.channels_are_rows = true;
    return product;
  }

  // In the image: the values of a window, and the windows' corners.
  void set_window(Walk<3, 3>& walk) const {
    set_walk(walk, {{channels, {image_plane()}},
                    {y.kernel, {y.dilation * x.input, y.dilation}},
                    {x.kernel, {x.dilation, 0, x.dilation}}});
  }
  void set_corners(Walk<3, 3>& walk) const {
    set_walk(walk,
             {{batch, {groups * channels * image_plane()}},
              {y.output, {y.stride * x.input, y.stride}},
              {x.output, {x.stride, 0, x.stride}}},
             {-y.pad_before * x.input - x.pad_before, -y.pad_before, -x.pad_before});
  }
  void set_result_pixels(Walk<3, 1>& walk) const {
    set_walk(walk, {{batch, {groups * filters * result_plane()}}, {result_plane(), {1}}});
  }
};

// The positions of an image that are `first` modulo the stride, and the taps that reach them.
struct Phase {
  int64_t first, positions;
  int64_t first_tap = 0;
  int64_t tap_step, taps;
  // In the result: what the first tap joins to the first position, and how each further tap moves.
  int64_t source, source_step;

  Phase(const ops::WindowAxis& axis, int64_t phase)
      : first(phase),
        positions(divide_up(axis.input - phase, axis.stride)),
        tap_step(axis.stride / std::gcd(axis.stride, axis.dilation)) {
    while (first_tap < axis.kernel && (phase - axis.source(0, first_tap)) % axis.stride != 0) {
      ++first_tap;
    }
    taps = divide_up(axis.kernel - first_tap, tap_step);
    source = (phase - axis.source(0, first_tap)) / axis.stride;
    source_step = -tap_step * axis.dilation / axis.stride;
  }
};

// From the result back to one phase of the image, so that nothing is multiplied by a gap.
Product spreading(const Layer& layer, const Phase& down, const Phase& across) {
  const int64_t filter_size = layer.channels * layer.taps();
  const int64_t width = layer.x.output;
  Product product = layer.start(layer.channels, layer.filters * down.taps * across.taps,
                                layer.batch * down.positions * across.positions,
                                {layer.filters * filter_size, layer.filters * layer.result_plane(),
                                 layer.channels * layer.image_plane()});
  product.height = layer.y.output;
  product.width = width;
  product.left_row_stride = layer.taps();
  product.left_runs_in_depth = layer.taps() > 1;
  set_walk(product.left_depth,
           {{layer.filters, {filter_size}},
            {down.taps, {down.tap_step * layer.x.kernel}},
            {across.taps, {across.tap_step}}},
           {down.first_tap * layer.x.kernel + across.first_tap});
  set_walk(product.right_depth, {{layer.filters, {layer.result_plane()}},
                                 {down.taps, {down.source_step * width, down.source_step}},
                                 {across.taps, {across.source_step, 0, across.source_step}}});
  set_walk(product.right_columns,
           {{layer.batch, {layer.groups * layer.filters * layer.result_plane()}},
            {down.positions, {width, 1}},
            {across.positions, {1, 0, 1}}},
           {down.source * width + across.source, down.source, across.source});
  product.output_row_stride = layer.image_plane();
  set_walk(product.output_columns,
           {{layer.batch, {layer.groups * layer.channels * layer.image_plane()}},
            {down.positions, {layer.y.stride * layer.x.input}},
            {across.positions, {layer.x.stride}}},
           {down.first * layer.x.input + across.first});
  return product;
}

bool has_planes_of_floats(const Call& call) {
  return call.dtype(0) == DType::float32 && call.shape(0).size() <= 4;
}

// A Gemm or a MatMul by one matrix. Fusion may have changed the shapes of its input and output.
cpu::BatchedProduct plain_product(const Call& call) {
  const bool is_gemm = call.operation().is("Gemm");
  const bool turns_left = is_gemm && call.flag("transA");
  const bool turns_right = is_gemm && call.flag("transB");
  const int64_t depth = call.shape(1)[turns_right ? 1 : 0];
  const int64_t columns = element_count(call.shape(1)) / depth;
  const int64_t rows = element_count(call.shape(0)) / depth;
  return {{1, rows, depth, columns},
          {.strides = turns_left ? Shape{1, rows} : Shape{depth, 1}},
          {.strides = turns_right ? Shape{1, depth} : Shape{columns, 1}},
          {.strides = {columns, 1}}};
}

}  // namespace

Routine convolve(const Call& call, Gpu& gpu) {
  if (!has_planes_of_floats(call)) {
    return {};
  }
  const ops::Window window = ops::convolution_window(call);
  const Layer layer(call, window, call.shape(1));
  const int64_t depth = layer.channels * layer.taps();
  Product product = layer.start(layer.filters, depth, layer.batch * layer.result_plane(),
                                {layer.filters * depth, layer.channels * layer.image_plane(),
                                 layer.filters * layer.result_plane()});
  product.left_row_stride = depth;
  set_walk(product.left_depth, {{depth, {1}}});
  layer.set_window(product.right_depth);
  layer.set_corners(product.right_columns);
  product.output_row_stride = layer.result_plane();
  layer.set_result_pixels(product.output_columns);
  const Tiler tiler(call, gpu, 1, 0);
  return fastest(
      call, gpu, tiler.own_kernel(product), tiler.epilogue_alone(product),
      [&](const Libraries& libraries) { return libraries.convolutions(call, window, gpu); });
}

Routine convolve_transposed(const Call& call, Gpu& gpu) {
  constexpr int64_t most_phases = 1024;
  const Layer layer(call, ops::transposed_window(call), call.shape(1));
  const int64_t rows = std::min(layer.y.stride, layer.y.input);
  const int64_t columns = std::min(layer.x.stride, layer.x.input);
  // One with a fast kernel may have more fused into it, which the host's routine would lose.
  if (!has_planes_of_floats(call) ||
      (rows * columns > most_phases && call.operation().fast == nullptr)) {
    return {};
  }
  const Tiler tiler(call, gpu, 1, 0);
  std::vector<Routine> phases(rows * columns);
  for (int64_t phase = 0; phase < rows * columns; ++phase) {
    phases[phase] =
        tiler.own_kernel(spreading(layer, {layer.y, phase / columns}, {layer.x, phase % columns}));
  }
  return in_turn(std::move(phases), "phases");
}

Routine correlate(const Call& call, Gpu& gpu) {
  if (!has_planes_of_floats(call)) {
    return {};
  }
  const Layer layer(call, gradients::filter_gradient_window(call), call.output().type.shape);
  const int64_t columns = layer.channels * layer.taps();
  Product product = layer.start(layer.filters, layer.batch * layer.result_plane(), columns,
                                {layer.filters * layer.result_plane(),
                                 layer.channels * layer.image_plane(), layer.filters * columns});
  product.left_row_stride = layer.result_plane();
  layer.set_result_pixels(product.left_depth);
  layer.set_corners(product.right_depth);
  layer.set_window(product.right_columns);
  product.right_runs_in_depth = true;
  product.output_row_stride = columns;
  set_walk(product.output_columns, {{columns, {1}}});
  return Tiler(call, gpu, 1, 0).own_kernel(product);
}

Routine multiply(const Call& call, Gpu& gpu) {
  const auto* batched = std::any_cast<cpu::BatchedProduct>(&call.operation().details);
  if (call.dtype(0) != DType::float32 || (batched == nullptr && call.shape(1).size() > 2)) {
    return {};
  }
  const cpu::BatchedProduct shape = batched == nullptr ? plain_product(call) : *batched;
  const cpu::ProductSizes& sizes = shape.sizes;
  Product product = sized(sizes.items, sizes.rows, sizes.depth, sizes.columns);
  Walk<4, 1>* starts = product.item_starts;
  for (const Stack& stack : {shape.left, shape.right, shape.output}) {
    Axes items;
    std::ranges::transform(stack.items, std::back_inserter(items), [](const Digit& digit) {
      return Axis{digit.size, {digit.stride}};
    });
    if (!set_walk(*starts++, items, {stack.first})) {
      return {};
    }
  }
  product.left_row_stride = shape.left.strides[0];
  product.left_runs_in_depth = shape.left.strides[1] == 1;
  set_walk(product.left_depth, {{sizes.depth, {shape.left.strides[1]}}});
  product.right_runs_in_depth = shape.right.strides[1] != 1 || sizes.columns == 1;
  set_walk(product.right_depth, {{sizes.depth, {shape.right.strides[0]}}});
  set_walk(product.right_columns, {{sizes.columns, {shape.right.strides[1]}}});
  product.output_row_stride = shape.output.strides[0];
  set_walk(product.output_columns, {{sizes.columns, {1}}});
  const Tiler tiler(call, gpu, 0, 1);
  return fastest(call, gpu, tiler.own_kernel(product), tiler.epilogue_alone(product),
                 [&](const Libraries& libraries) {
                   return batched == nullptr ? libraries.products(call, sizes, gpu)
                                             : std::vector<Routine>();
                 });
}

}  // namespace runoff::engine::cuda
