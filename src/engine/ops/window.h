// The geometry of a window that slides over one to three spatial axes, for Conv and pooling.
#pragma once

#include <algorithm>
#include <array>

#include "base/shape.h"

namespace runoff::engine {
class Call;
}

namespace runoff::engine::ops {

// Low enough that no product of two attributes overflows.
inline constexpr int64_t largest_attribute = int64_t{1} << 30;

inline constexpr std::string_view more_than_three_axes = "more than 3 spatial axes";

// From `first` up to but excluding `last`.
struct Range {
  int64_t first = 0;
  int64_t last = 0;

  int64_t size() const { return last - first; }
};

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  // Whether each output position reads its own input position and no other.
  bool is_single() const { return kernel == 1 && stride == 1 && output == input; }
  // How far the window reaches, gaps included.
  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // The input position under a tap of the window of output position `at`.
  int64_t source(int64_t at, int64_t tap) const {
    return at * stride + tap * dilation - pad_before;
  }
  // The taps of that window whose sources lie within `bounds`.
  Range taps_within(int64_t at, Range bounds) const {
    const auto taps_before = [&](int64_t position) {
      const int64_t distance = std::max<int64_t>(position - source(at, 0), 0);
      return std::min(dilation == 1 ? distance : divide_up(distance, dilation), kernel);
    };
    return {taps_before(bounds.first), taps_before(bounds.last)};
  }
  Range taps(int64_t at) const { return taps_within(at, {0, input}); }
  // What an average over that window divides by.
  double count_taps(int64_t at, bool with_padding) const {
    const Range padded{-pad_before, input + pad_after};
    return static_cast<double>((with_padding ? taps_within(at, padded) : taps(at)).size());
  }
};

struct Window {
  using Position = std::array<int64_t, 3>;

  // An input with fewer axes has leading ones of size 1.
  WindowAxis depth, height, width;

  int64_t input_size() const { return depth.input * height.input * width.input; }
  int64_t output_size() const { return depth.output * height.output * width.output; }
  int64_t kernel_size() const { return depth.kernel * height.kernel * width.kernel; }
  // The output's shape for an input of this shape.
  Shape output_shape(const Shape& input, int64_t channels) const;

  // The place of the element at `index` in one channel of the output.
  Position position(int64_t index) const {
    const int64_t row = index / width.output;
    return {row / height.output, row % height.output, index % width.output};
  }

  // Calls visit(tap, source) with indices into one channel of the kernel and of the input.
  template <class Visit>
  void each_tap(const Position& at, Visit&& visit) const {
    const Range planes = depth.taps(at[0]);
    const Range rows = height.taps(at[1]);
    const Range columns = width.taps(at[2]);
    for (int64_t plane = planes.first; plane < planes.last; ++plane) {
      for (int64_t row = rows.first; row < rows.last; ++row) {
        const int64_t line = depth.source(at[0], plane) * height.input + height.source(at[1], row);
        for (int64_t column = columns.first; column < columns.last; ++column) {
          visit((plane * height.kernel + row) * width.kernel + column,
                line * width.input + width.source(at[2], column));
        }
      }
    }
  }
};

// These read and check the node's attributes.
Window convolution_window(const Call& call);
Window pooling_window(const Call& call);
// Of what a MaxPool with these attributes would turn into the first input.
Shape unpooled_shape(const Call& call);
// Over an image other than the first input.
Window sliding_window(const Call& call, const Shape& image, const Shape& kernel);
// The window of the Conv that a ConvTranspose undoes: its `input` is the operator's output. The
// padding is negative where the output reaches past all windows.
Window transposed_window(const Call& call);

}  // namespace runoff::engine::ops
