// Conv: describes the operation as a Convolution, and chooses the method.
#include "engine/cpu/convolution.h"

#include "engine/cpu/kernels.h"
#include "engine/cpu/packing.h"
#include "engine/cpu/phases.h"
#include "engine/cpu/strips.h"

namespace runoff::engine::cpu {
namespace {

bool accepts(const Call& call) {
  return call.shape(0).size() <= 4 && call.input(1).constant &&
         (!call.has(2) || call.input(2).constant);
}

Layouts layouts(const Call& call) {
  const bool any = is_cheap_to_copy(call.integer("group", 1), call.shape(0)[1],
                                    ops::convolution_window(call).width);
  Layouts wanted{std::vector(residual_slot + 1, Layout::standard), Layout::channels_last};
  wanted.inputs[0] = any ? call.input(0).layout : Layout::channels_last;
  wanted.inputs[residual_slot] = Layout::channels_last;
  return wanted;
}

Routine prepare(const Call& call, const Target& target) {
  Convolution problem = describe_convolution(call);
  problem.input_is_rectified = call.input(0).is_rectified;
  return prepare_convolution(problem, target);
}

}  // namespace

int64_t choose_winograd_tile(const Convolution& problem, const Target& target) {
  const std::vector<int64_t> tiles = winograd_tiles(problem, target.simd);
  if (tiles.empty() || target.winograd_tile == 0) {
    return 0;
  }
  if (const auto forced = std::ranges::find(tiles, target.winograd_tile.value_or(0));
      forced != tiles.end()) {
    return *forced;
  }
  // The phases of a first layer round worst, and all later layers magnify that.
  if (problem.is_minor && Phases::suit(problem)) {
    return 0;
  }
  // A larger tile rounds worse, so it must win clearly.
  constexpr double margin = 0.93;
  // Packed weights cost memory and time to start: each megabyte must save 30 microseconds of a
  // core. At stride 2 the weights grow most and save least, so they must save six times that.
  const double cycles_per_byte = problem.width.stride == 2 && !Phases::suit(problem) ? 0.54 : 0.09;
  const auto rent = [&](int64_t floats_per_filter) {
    const auto bytes = static_cast<double>(floats_per_filter * problem.filters) * sizeof(float);
    return cycles_per_byte * bytes / target.pool.threads();
  };
  const auto is_affordable = [&](int64_t tile) {
    const int64_t added = winograd_depth(problem, tile) - problem.taps() * problem.channels;
    return added * problem.filters * float_bytes <= problem.most_added_bytes;
  };
  int64_t best = 0;
  double best_cycles =
      direct_split(problem, target).cycles + rent(problem.taps() * problem.channels);
  for (const int64_t tile : tiles) {
    const double cycles =
        winograd_split(problem, tile, target).cycles + rent(winograd_depth(problem, tile));
    if (cycles < margin * best_cycles && is_affordable(tile)) {
      best = tile;
      best_cycles = cycles;
    }
  }
  return best;
}

Routine prepare_convolution(const Convolution& problem, const Target& target) {
  if (Strips::suit(problem, target.simd)) {
    return Strips(problem, target).routine();
  }
  if (problem.groups > 1 && problem.channels == 1 && problem.filters == 1) {
    return prepare_depthwise(problem, target);
  }
  if (!target.winograd_tile && suits_dots(problem, target.simd)) {
    return prepare_dots(problem, target);
  }
  const int64_t tile = choose_winograd_tile(problem, target);
  // A sum that counts, such as that of a mask, is compared or divided by, so its zeros must be
  // exact.
  if (tile == 0 || (!target.winograd_tile && FilterReader(problem).only_count())) {
    return prepare_direct(problem, target);
  }
  return prepare_winograd(problem, tile, target);
}

Convolution describe_convolution(const Call& call) {
  const ops::Window window = ops::convolution_window(call);
  const Shape& weights = call.shape(1);
  const int64_t groups = call.integer("group", 1);
  const Value& input = call.input(0);
  Convolution result{
      .height = window.height,
      .width = window.width,
      .batch = input.type.shape[0],
      .groups = groups,
      .channels = input.type.shape[1] / groups,
      .filters = weights[0] / groups,
      .input_layout = layouts_agree(input.type.shape) ? Layout::channels_last : input.layout,
      .input_stride = input.pixel_stride(),
      .output_stride = call.output().pixel_stride(),
      .residual_stride = call.has(residual_slot) ? call.input(residual_slot).pixel_stride() : 0,
      .weights = {call.input(1).constant, weights[1] * window.kernel_size(), window.kernel_size()},
  };
  const Fused& fused = call.operation().fused;
  result.is_minor = call.operation().is_minor;
  result.weights.offset = fused.first_channel * window.kernel_size();
  if (result.channels < weights[1]) {
    // The other channels are another operation's.
    result.most_added_bytes /= 2;
  }
  if (fused.doubles_input) {
    result.doubles_input = true;
    for (ops::WindowAxis* axis : {&result.height, &result.width}) {
      axis->input *= 2;
      axis->output *= 2;
    }
  }
  result.apply(fused, 1,
               call.has(2) ? call.input(2).load().to_vector<float>() : std::vector<float>());
  return result;
}

void Convolution::apply(const Fused& fused, float alpha, const std::vector<float>& own_bias) {
  const int64_t count = groups * filters;
  weights.scale.resize(count);
  bias.assign(count + tensor_alignment / sizeof(float), 0);
  for (int64_t filter = 0; filter < count; ++filter) {
    const double scale = fused.scale.empty() ? 1 : fused.scale[filter];
    const double shift = fused.shift.empty() ? 0 : fused.shift[filter];
    weights.scale[filter] = static_cast<float>(alpha * scale);
    bias[filter] = static_cast<float>((own_bias.empty() ? 0 : own_bias[filter]) * scale + shift);
  }
  activation = fused.activation;
  residual_comes_last = fused.residual_comes_last;
}

const FastKernel convolution{accepts, layouts, prepare, 1};

}  // namespace runoff::engine::cpu
