#include "engine/cpu/strips.h"

#include <array>

namespace runoff::engine::cpu {
namespace {

constexpr int64_t most_taps = 7;
constexpr int64_t most_rows = 8;

// See Strip::weights.
void pack(const Convolution& problem, int64_t lanes, float* packed) {
  const int64_t group = problem.channels;
  const int64_t channels = problem.groups * group;
  const FilterReader reader(problem);
  std::vector<float> plain(problem.taps() * group * lanes);
  for (int64_t next = 0; next < channels; next += lanes) {
    const int64_t first = std::min(next, channels - lanes);
    reader.read({.filters = {first, first + lanes}, .width = lanes}, {0, group}, plain.data(),
                group * lanes);
    for (int64_t turn = 0; turn < group; ++turn) {
      for (int64_t tap = 0; tap < problem.taps(); ++tap) {
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const int64_t channel = lane & (group - 1);
          const int64_t filter = lane - channel + ((channel + turn + 1) & (group - 1));
          *packed++ = plain[(tap * group + channel) * lanes + filter];
        }
      }
    }
  }
  reader.release_all();
}

}  // namespace

bool Strips::suit(const Convolution& convolution, const Simd& simd) {
  const ops::WindowAxis& height = convolution.height;
  const ops::WindowAxis& width = convolution.width;
  const int64_t group = convolution.channels;
  const bool square = height.kernel == width.kernel && height.stride == width.stride &&
                      height.dilation == 1 && width.dilation == 1;
  const bool usual_window = width.kernel == 3 || (group == 1 && width.kernel == 5) ||
                            (group == 1 && width.kernel == most_taps && width.stride == 1);
  const bool fills_vectors = convolution.groups > 1 && convolution.filters == group &&
                             simd.lanes % group == 0 && convolution.groups * group >= simd.lanes;
  return square && usual_window && fills_vectors && width.stride <= 2 &&
         std::max(width.pad_before, width.pad_after) <= width.kernel / 2 &&
         width.output >= Strip::least_width;
}

double Strips::cycles(const Convolution& convolution, const Simd& simd) {
  constexpr double efficiency = 0.6;
  return convolution.flops() / 2 / simd.multiplies_per_cycle / efficiency;
}

Strips::Strips(const Convolution& convolution, const Target& target)
    : problem_(convolution), simd_(target.simd) {
  const Filters& filters = problem_.weights;
  const int64_t padded = round_up(problem_.groups * problem_.channels, simd_.lanes);
  weights_ = target.weights.get(filters.source, {simd_.lanes, problem_.channels, problem_.taps()},
                                filters.scale, padded * problem_.channels * problem_.taps(),
                                [&](float* packed) { pack(problem_, simd_.lanes, packed); });
}

Routine Strips::routine() const {
  return {*this, "strips", {}, problem_.flops(), weights_->bytes};
}

void Strips::operator()(const Buffers& buffers) const {
  const Epilogue epilogue = problem_.epilogue(buffers);
  const int64_t height = problem_.height.output;
  for_ranges(*buffers.pool, problem_.batch * height, cycles(problem_, simd_), [&](Range part) {
    for_each_line(part, height, [&](int64_t image, Range rows) {
      convolve(buffers.input<float>(0) + image * problem_.input_steps().image,
               problem_.height.input, rows,
               epilogue.from((image * height + rows.first) * problem_.width.output, 0));
    });
  });
}

Range Strips::lines_for(Range rows) const {
  const ops::WindowAxis& height = problem_.height;
  return {std::clamp<int64_t>(height.source(rows.first, 0), 0, height.input),
          std::clamp<int64_t>(height.source(rows.last - 1, height.kernel), 0, height.input)};
}

void Strips::convolve(const float* image, int64_t kept_lines, Range rows,
                      const Epilogue& epilogue) const {
  const ops::WindowAxis& height = problem_.height;
  const int64_t line_floats = problem_.width.input * problem_.input_stride;
  const int64_t parts = divide_up(rows.size(), most_rows);
  for (int64_t part = 0; part < parts; ++part) {
    const Range strip = part_of(rows.size(), parts, part);
    std::array<const float*, 2 * most_rows + most_taps> lines;
    for (int64_t line = 0; line < (strip.size() - 1) * height.stride + height.kernel; ++line) {
      const int64_t y = height.source(rows.first + strip.first, line);
      lines[line] = y >= 0 && y < height.input ? image + y % kept_lines * line_floats : nullptr;
    }
    simd_.convolve_strip({.lines = lines.data(),
                          .rows = strip.size(),
                          .stride = problem_.input_stride,
                          .channels = problem_.groups * problem_.channels,
                          .group_channels = problem_.channels,
                          .width = problem_.width,
                          .weights = weights_->data(),
                          .epilogue = epilogue.from(strip.first * problem_.width.output, 0)});
  }
}

}  // namespace runoff::engine::cpu
