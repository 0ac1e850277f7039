// A dense or convolutional layer as a list of pairs: for each tap, the pixels of the input and of
// the output that it joins. The layer's result and both its gradients are products over those
// pairs, so none of them multiplies padding, whatever the stride.
#pragma once

#include "engine/cpu/training/kernels.h"

namespace runoff::engine::cpu {

// A task takes about this many pixels at a time, whose rows then stay in L2.
inline constexpr int64_t chunk_pixels = 512;
// With 64 columns, a panel of this depth leaves room in an L1 of 48 KiB.
inline constexpr int64_t most_panel_depth = 160;

// Images are dense and channels-last, and weights are [filter][tap][channel].
struct Layer {
  enum class Side { input, output };

  ops::WindowAxis height, width;
  int64_t batch = 1;
  int64_t groups = 1;
  // Both in one group.
  int64_t channels = 0;
  int64_t filters = 0;

  static Layer of(const ops::Window& window, const Call& call, const Shape& weights) {
    const int64_t groups = call.integer("group", 1);
    return {window.height, window.width, call.shape(0)[0], groups, weights[1], weights[0] / groups};
  }

  int64_t taps() const { return height.kernel * width.kernel; }
  int64_t features(Side side) const { return side == Side::input ? channels : filters; }
  int64_t stride(Side side) const { return groups * features(side); }
  // Through all images.
  int64_t lines(Side side) const {
    return batch * (side == Side::input ? height.input : height.output);
  }
  int64_t line_pixels(Side side) const { return side == Side::input ? width.input : width.output; }
  int64_t chunk_lines(Side side) const {
    return std::max<int64_t>(chunk_pixels / line_pixels(side), 1);
  }
  bool is_depthwise() const { return groups > 1 && channels == 1 && filters == 1; }
  // So few channels that a window counts as one tap, which needs a padded copy of the input.
  bool is_narrow() const { return groups == 1 && channels < 16 && taps() > 1; }
  double flops() const {
    return 2.0 * static_cast<double>(lines(Side::output) * width.output * groups * filters) *
           static_cast<double>(channels * taps());
  }

  // Writes the offsets of the pairs whose pixel on that side lies in those lines. Returns how many
  // there are, which is at most the pixels in those lines.
  int64_t list_pairs(Side side, Range range, int64_t tap, int64_t* inputs, int64_t* outputs) const;
  // A tap that reaches every pixel of that side.
  std::optional<int64_t> covering_tap(Side side) const;
};

// The input of a narrow layer, with its padding in place.
struct PaddedInput {
  explicit PaddedInput(const Layer& narrow);

  size_t bytes() const;
  // Returns the copy, in the shared scratch.
  const float* stage(const Buffers& buffers, const float* image) const;

  Layer original;
  // Over the copy. The pairs of its tap 0 are whole windows.
  Layer layer;
  // From a window's start to each of its values, in the order of the weights.
  Shape window_offsets;
};

// As for_ranges, but finer, and each thread's own share is the same part of the items in every
// kernel. It then finds the weights that it last wrote in its own cache.
template <class Work>
void for_shares(ThreadPool& pool, int64_t count, double cycles, const Work& work) {
  const auto most = static_cast<double>(std::min<int64_t>(count, 16 * int64_t{pool.threads()}));
  const auto parts = static_cast<int64_t>(std::clamp(cycles / fork_cycles, 1.0, most));
  pool.run(parts, [&](int64_t part, int thread) {
    work(Range{count * part / parts, count * (part + 1) / parts}, thread);
  });
}

// Columns in panels of nearly equal width, of which there are a multiple of `parts` if that leaves
// them wide enough.
std::vector<Range> cut_into_panels(int64_t columns, const Simd& simd, int64_t parts);
// 0, step, 2 * step and so on.
Shape multiples(int64_t count, int64_t step);

}  // namespace runoff::engine::cpu
