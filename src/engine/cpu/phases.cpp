#include "engine/cpu/phases.h"

#include <array>

namespace runoff::engine::cpu {

bool Phases::suit(const Convolution& convolution) {
  const auto suits = [](const ops::WindowAxis& axis) {
    return axis.stride == 2 && axis.dilation == 1 && axis.kernel <= longest_kernel;
  };
  return suits(convolution.height) && suits(convolution.width) &&
         is_cheap_to_copy(convolution.groups, convolution.channels, convolution.width);
}

Convolution Phases::unstrided(const Convolution& convolution) {
  const auto halved = [](const ops::WindowAxis& axis) -> ops::WindowAxis {
    const int64_t kernel = divide_up(axis.kernel, 2);
    return {.input = axis.output + kernel - 1, .output = axis.output, .kernel = kernel};
  };
  Convolution result = convolution;
  result.height = halved(convolution.height);
  result.width = halved(convolution.width);
  result.channels = count * convolution.channels;
  result.input_layout = Layout::channels_last;
  result.input_stride = result.channels;
  return result;
}

Phases::Phases(const Convolution& strided) : strided_(strided), unstrided_(unstrided(strided)) {}

size_t Phases::input_bytes() const {
  const Shape shape{unstrided_.batch, unstrided_.height.input, unstrided_.width.input,
                    unstrided_.channels};
  return element_count(shape) * sizeof(float) + tensor_alignment;
}

void Phases::rearrange(const float* input, float* rearranged, ThreadPool& pool) const {
  const int64_t lines = unstrided_.batch * unstrided_.height.input;
  const int64_t line_floats = unstrided_.width.input * unstrided_.channels;
  for_ranges(pool, lines, static_cast<double>(lines * line_floats), [&](Range range) {
    for (int64_t line = range.first; line < range.last; ++line) {
      rearrange_line(input, line, rearranged + line * line_floats);
    }
  });
}

// Channel c of the pixel at (down, across) in a block becomes channel 4c + 2 down + across.
void Phases::rearrange_line(const float* input, int64_t line, float* target) const {
  const ops::WindowAxis& height = strided_.height;
  const ops::WindowAxis& width = strided_.width;
  const ImageSteps steps = strided_.input_steps();
  const int64_t stride = unstrided_.input_stride;
  std::fill_n(target, unstrided_.width.input * stride, 0.0F);
  const float* image = input + line / unstrided_.height.input * steps.image;
  for (int64_t channel = 0; channel < unstrided_.channels; ++channel) {
    const int64_t y = height.source(line % unstrided_.height.input, channel / 2 % 2);
    if (y < 0 || y >= height.input) {
      continue;
    }
    const float* source = image + channel / count * steps.channel + y * width.input * steps.pixel;
    const int64_t offset = width.source(0, channel % 2);
    const int64_t last = std::min(divide_up(width.input - offset, 2), unstrided_.width.input);
    for (int64_t block = divide_up(std::max<int64_t>(-offset, 0), 2); block < last; ++block) {
      target[block * stride + channel] = source[(2 * block + offset) * steps.pixel];
    }
  }
}

void Phases::read(const FilterReader& reader, const Panels::Panel& panel, int64_t channel,
                  float* taps) const {
  std::array<float, longest_kernel * longest_kernel * max_panel_columns> whole;
  reader.read(panel, {channel / count, channel / count + 1}, whole.data(), panel.width);
  for (int64_t tap = 0; tap < unstrided_.taps(); ++tap) {
    const int64_t row = tap / unstrided_.width.kernel * 2 + channel / 2 % 2;
    const int64_t column = tap % unstrided_.width.kernel * 2 + channel % 2;
    float* target = taps + tap * panel.width;
    if (row < strided_.height.kernel && column < strided_.width.kernel) {
      std::copy_n(&whole[(row * strided_.width.kernel + column) * panel.width], panel.width,
                  target);
    } else {
      std::fill_n(target, panel.width, 0.0F);
    }
  }
}

}  // namespace runoff::engine::cpu
