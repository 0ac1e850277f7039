// What totals something along lines: reductions, softmax, normalisations and the loss.
#include <bit>

#include "engine/cuda/routines.h"
#include "engine/gradients/operators.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cuda {
namespace {

// Its size is 0 if the axes alternate too often.
Lines lines_of(const Shape& shape, const std::vector<bool>& runs_along) {
  const Axes all = axes_of(shape, {strides_of(shape)});
  std::array<Axes, 2> parts;
  Lines lines{.count = 1, .size = 1};
  for (size_t axis = 0; axis < all.size(); ++axis) {
    parts.at(runs_along[axis] ? 1 : 0).push_back(all[axis]);
    (runs_along[axis] ? lines.size : lines.count) *= shape[axis];
  }
  if (!set_walk(lines.starts, parts[0]) || !set_walk(lines.steps, parts[1])) {
    return {};
  }
  lines.lanes_are_neighbours = lines.steps.strides[0][0] == 1;
  // Lines that run across memory leave a block at least eight neighbours, a whole sector.
  const uint32_t most_lanes =
      block_threads / (lines.lanes_are_neighbours ? 1 : std::bit_floor(std::min(lines.count, 8U)));
  lines.lanes = std::min(std::bit_ceil(lines.size / 4), most_lanes);
  return lines;
}

Lines lines_of(const ops::AxisSplit& split) {
  return lines_of({split.outer, split.size, split.inner}, {false, true, false});
}

Lines channels_of(const Shape& shape) {
  std::vector<bool> others(shape.size(), true);
  others[1] = false;
  return lines_of(shape, others);
}

}  // namespace

Routine reduce(const Call& call, Gpu& /*gpu*/) {
  const std::string_view name = call.operation().definition->name;
  std::vector<bool> reduced(call.shape(0).size(), true);
  if (name.starts_with("Global")) {
    reduced[0] = reduced[1] = false;
  } else {
    reduced = ops::reduced_axes(call);
  }
  const Lines lines = lines_of(call.shape(0), reduced);
  if (call.dtype(0) != DType::float32 || lines.size == 0) {
    return {};
  }
  const bool averages = name == "ReduceMean" || name == "GlobalAveragePool";
  const Reduce arguments{.lines = lines,
                         .join = contains(name, "Max")   ? Join::highest
                                 : contains(name, "Min") ? Join::lowest
                                                         : Join::sum,
                         .divisor = averages ? static_cast<float>(lines.size) : 1};
  return launching("reduce", arguments, [](Reduce& bound, const Buffers& buffers) {
    bound.input = in(buffers, 0);
    bound.output = out(buffers);
  });
}

Routine soften(const Call& call, Gpu& /*gpu*/) {
  if (call.dtype(0) != DType::float32) {
    return {};
  }
  const Softmax arguments{lines_of(ops::softmax_lines(call)), call.operation().is("LogSoftmax"),
                          call.operation().is("MaskedSoftmax")};
  return launching("softmax", arguments, [](Softmax& bound, const Buffers& buffers) {
    bound.input = in(buffers, 0);
    bound.output = out(buffers);
  });
}

Routine normalize(const Call& call, Gpu& /*gpu*/) {
  if (call.dtype(0) != DType::float32) {
    return {};
  }
  const int64_t size = call.integer("size", 0);
  const Normalize arguments{lines_of({element_count(call.shape(0)) / size, size, 1}),
                            call.flag("centres"),
                            static_cast<float>(ops::normalization_epsilon(call.node()))};
  return launching("normalize", arguments, [](Normalize& bound, const Buffers& buffers) {
    bound.input = in(buffers, 0);
    bound.scale = in(buffers, 1);
    bound.bias = in(buffers, 2);
    bound.output = out(buffers);
  });
}

Routine normalize_batch(const Call& call, Gpu& /*gpu*/) {
  const NormalizeBatch arguments{
      channels_of(call.shape(0)), static_cast<float>(ops::normalization_epsilon(call.node())),
      static_cast<float>(call.real("momentum", 0.9F)), call.operation().fused.activation};
  return launching("normalize batch", arguments, [](NormalizeBatch& bound, const Buffers& buffers) {
    bound.input = in(buffers, 0);
    bound.scale = in(buffers, 1);
    bound.bias = in(buffers, 2);
    bound.residual = in(buffers, residual_slot);
    bound.running_mean = changed(buffers, gradients::running_mean_slot);
    bound.running_variance = changed(buffers, gradients::running_variance_slot);
    bound.output = out(buffers);
    bound.statistics = out(buffers, 1);
  });
}

Routine batch_gradient(const Call& call, Gpu& /*gpu*/) {
  return launching("normalize batch", BatchGradient{channels_of(call.shape(0))},
                   [](BatchGradient& bound, const Buffers& buffers) {
                     bound.input = in(buffers, 0);
                     bound.slopes = in(buffers, 1);
                     bound.scale = in(buffers, 2);
                     bound.statistics = in(buffers, 3);
                     bound.of_input = out(buffers);
                     bound.of_scale = out(buffers, 1);
                     bound.of_bias = out(buffers, 2);
                   });
}

// The totals of each gradient's rows go to the scratch, and theirs is the result.
Routine squared_norm(const Call& call, Gpu& /*gpu*/) {
  std::vector<Routine> sums;
  int64_t rows = 0;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    const Shape& shape = call.shape(slot);
    const int64_t own = shape.size() > 1 ? shape[0] : 1;
    const Reduce arguments{lines_of({own, element_count(shape) / own, 1}), Join::sum, true, 1};
    sums.push_back(launching("", arguments, [slot, rows](Reduce& bound, const Buffers& buffers) {
      bound.input = in(buffers, slot);
      bound.output = {buffers.shared_scratch() + rows};
    }));
    rows += own;
  }
  sums.push_back(launching("", Reduce{lines_of({1, rows, 1}), Join::sum, false, 1},
                           [](Reduce& bound, const Buffers& buffers) {
                             bound.input = {buffers.shared_scratch()};
                             bound.output = out(buffers);
                           }));
  sums.back().scratch.shared_bytes = rows * sizeof(float);
  return in_turn(std::move(sums), "norm");
}

Routine loss(const Call& call, Gpu& /*gpu*/) {
  Loss arguments{lines_of({1, call.shape(0)[0], 1}), gradients::rule_of<LossRule>(call),
                 static_cast<uint32_t>(call.shape(1)[1])};
  arguments.lines.lanes = block_threads;
  return launching("loss", arguments, [](Loss& bound, const Buffers& buffers) {
    bound.scores = in(buffers, 0);
    bound.targets = in(buffers, 1);
    bound.class_weights = in(buffers, 2);
    bound.mean = out(buffers);
    bound.slopes = out(buffers, 1);
  });
}

}  // namespace runoff::engine::cuda
