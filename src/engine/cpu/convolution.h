// A convolution over channels-last images, and the methods that compute one. A matrix product is
// one too, whose rows are images of a single pixel.
#pragma once

#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"
#include "engine/fast_kernel.h"

namespace runoff::engine::cpu {

// The weights as the model holds them, and the factor by which to multiply each filter.
struct Filters {
  Constant source;
  // In elements.
  int64_t filter_stride = 0;
  int64_t channel_stride = 0;
  int64_t tap_stride = 1;
  std::vector<float> scale;
  // The elements before the first that is used.
  int64_t offset = 0;
};

// Whether every method may copy an input of so few channels, padding included, and so can take it
// in either layout.
inline bool is_cheap_to_copy(int64_t groups, int64_t channels, const ops::WindowAxis& width) {
  constexpr int64_t few_channels = 8;
  constexpr int64_t most_padding = 64;
  return groups == 1 && channels < few_channels &&
         width.pad_before + width.pad_after <= most_padding;
}

// The distances between neighbours along each axis of a batch of images, in elements.
struct ImageSteps {
  int64_t image, channel, pixel;

  static ImageSteps of(Layout layout, int64_t channels, int64_t pixels, int64_t pixel_stride) {
    return layout == Layout::standard ? ImageSteps{channels * pixels, pixels, 1}
                                      : ImageSteps{pixels * pixel_stride, 1, pixel_stride};
  }
};

struct Convolution {
  ops::WindowAxis height, width;
  int64_t batch = 1;
  int64_t groups = 1;
  // Both in one group.
  int64_t channels = 0;
  int64_t filters = 0;

  Layout input_layout = Layout::channels_last;
  // Whether a Relu made the input, which then has many zeros.
  bool input_is_rectified = false;
  // From one pixel to the next.
  int64_t input_stride = 0;
  int64_t output_stride = 0;
  int64_t residual_stride = 0;

  Filters weights;
  // For each filter of each group, and then zeros enough to load a vector from anywhere.
  std::vector<float> bias;
  Activation activation;
  bool residual_comes_last = false;
  // Each stored pixel of the input stands for 2x2 of the image that the window sees. The window is
  // then 3x3 of stride 1 with a padding of 1, on one group of many channels.
  bool doubles_input = false;
  bool is_minor = false;  // See Operation.
  // Whether the rows are a sequence, for any length of which the packed weights must be the same.
  bool is_matrix = false;
  // However much it saves, one layer must not dominate the memory of a whole model.
  int64_t most_added_bytes = int64_t{64} << 20U;

  int64_t taps() const { return height.kernel * width.kernel; }
  int64_t pixels() const { return batch * height.output * width.output; }
  double flops() const {
    return 2.0 * static_cast<double>(pixels() * groups * filters) *
           static_cast<double>(channels * taps());
  }
  ImageSteps input_steps() const {
    return ImageSteps::of(input_layout, groups * channels, height.input * width.input,
                          input_stride);
  }
  Epilogue epilogue(const Buffers& buffers) const {
    const auto* residual = buffers.input<float>(residual_slot);
    return {.output = buffers.output<float>(),
            .output_stride = output_stride,
            .bias = bias.data(),
            .residual = residual_comes_last ? nullptr : residual,
            .residual_stride = residual_stride,
            .activation = activation,
            .addend = residual_comes_last ? residual : nullptr,
            .addend_stride = residual_stride};
  }

  // Sets the scale, bias and activation for fused(alpha * sum + own_bias). `own_bias` has a value
  // for each filter, or is empty.
  void apply(const Fused& fused, float alpha, const std::vector<float>& own_bias);
};

// Of a Conv that the fast kernel accepts.
Convolution describe_convolution(const Call& call);
// Of the method that is expected to be fastest. 0 stands for the direct one.
int64_t choose_winograd_tile(const Convolution& problem, const Target& target);
// By the method that is expected to be fastest.
Routine prepare_convolution(const Convolution& problem, const Target& target);

// Any convolution. Only the last function packs weights.
Split direct_split(const Convolution& convolution, const Target& target);
Scratch direct_scratch(const Convolution& convolution, const Target& target);
Routine prepare_direct(const Convolution& convolution, const Target& target);

// The direct method, for a kernel that shares out the work itself.
struct DirectParts {
  Routine whole;
  // Returns the image to compute from: the input, or its copy in shared scratch.
  std::function<const float*(const Buffers&)> stage;
  // Some pixels of the output, on one thread. The epilogue starts at the first of them.
  std::function<void(const float* image, ops::Range pixels, const Epilogue&, float* scratch)>
      compute;
};
DirectParts prepare_direct_parts(const Convolution& convolution, const Target& target);

// Winograd's method, with one of the tile sizes that the first function gives.
std::vector<int64_t> winograd_tiles(const Convolution& convolution, const Simd& simd);
Split winograd_split(const Convolution& convolution, int64_t tile, const Target& target);
// The packed floats of one filter.
int64_t winograd_depth(const Convolution& convolution, int64_t tile);
Routine prepare_winograd(const Convolution& convolution, int64_t tile, const Target& target);

// For one or two filters.
bool suits_dots(const Convolution& convolution, const Simd& simd);
Routine prepare_dots(const Convolution& convolution, const Target& target);

// For groups of one channel and one filter.
Routine prepare_depthwise(const Convolution& convolution, const Target& target);

}  // namespace runoff::engine::cpu
