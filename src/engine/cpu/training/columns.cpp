// What sums over all the pixels of each channel: batch normalisation, and a bias's gradient.
#include "engine/cpu/kernels.h"
#include "engine/cpu/training/kernels.h"
#include "engine/gradients/operators.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cpu {
namespace {

// A channels-last image as a matrix. Its parts do not depend on which thread takes them.
class Columns {
 public:
  Columns(const Call& call, const Target& target)
      : loops_(training_loops(target.simd)),
        count_(call.shape(0)[1]),
        rows_(element_count(call.shape(0)) / count_),
        parts_(std::clamp<int64_t>(rows_ * count_ / part_floats, 1, std::min(rows_, +most_parts))) {
  }

  int64_t count() const { return count_; }
  double rows() const { return static_cast<double>(rows_); }
  Scratch scratch() const { return {(parts_ * 2 + 3) * count_ * sizeof(float)}; }

  // Calls take(column, plain, mixed) with the sums of TrainingLoops::sum_columns.
  template <class Take>
  void sum(const Buffers& buffers, const float* left, const float* left_centre, const float* right,
           const float* right_centre, Take take) const {
    float* sums = buffers.shared_scratch() + 3 * count_;
    buffers.pool->run(parts_, [&](int64_t part, int /*thread*/) {
      const Range range = part_of(rows_, parts_, part);
      loops_.sum_columns(left + range.first * count_, left_centre, right + range.first * count_,
                         right_centre, range.size(), count_, sums + part * 2 * count_);
    });
    for (int64_t column = 0; column < count_; ++column) {
      double plain = 0;
      double mixed = 0;
      for (int64_t part = 0; part < parts_; ++part) {
        plain += sums[part * 2 * count_ + column];
        mixed += sums[(part * 2 + 1) * count_ + column];
      }
      take(column, plain, mixed);
    }
  }

  // Room for one of the three rows of a ColumnLine.
  float* factors(const Buffers& buffers, int row) const {
    return buffers.shared_scratch() + row * count_;
  }

  void map(const Buffers& buffers, const ColumnLine& line, const float* first, const float* second,
           const Activation& activation) const {
    buffers.pool->run(parts_, [&](int64_t part, int /*thread*/) {
      const Range range = part_of(rows_, parts_, part);
      const int64_t start = range.first * count_;
      loops_.map_columns(line, first + start, second == nullptr ? nullptr : second + start,
                         activation,
                         {buffers.output<float>() + start, count_, range.size(), count_});
    });
  }

 private:
  static constexpr int64_t part_floats = 16384;
  static constexpr int64_t most_parts = 32;

  const TrainingLoops& loops_;
  int64_t count_;
  int64_t rows_;
  int64_t parts_;
};

Routine prepare_normalization(const Call& call, const Target& target) {
  const Columns columns(call, target);
  const Kernel kernel = [columns, epsilon = ops::normalization_epsilon(call.node()),
                         momentum = call.real("momentum", 0.9F),
                         activation = call.operation().fused.activation](const Buffers& buffers) {
    const auto* image = buffers.input<float>(0);
    float* scale = columns.factors(buffers, 0);
    float* shift = columns.factors(buffers, 1);
    // Sums about the first pixel lose no digits to a large mean.
    columns.sum(buffers, image, image, image, image, [&](int64_t at, double plain, double mixed) {
      const double offset = plain / columns.rows();
      const double variance = std::max(mixed / columns.rows() - offset * offset, 0.0);
      const double mean = image[at] + offset;
      const double inverse = 1 / std::sqrt(variance + epsilon);
      buffers.output<float>(1)[at] = static_cast<float>(mean);
      buffers.output<float>(1)[columns.count() + at] = static_cast<float>(inverse);
      scale[at] = static_cast<float>(buffers.input<float>(1)[at] * inverse);
      shift[at] = static_cast<float>(buffers.input<float>(2)[at] - mean * scale[at]);
      blend_statistics(momentum, columns.rows(), mean, variance,
                       buffers.state<float>(gradients::running_mean_slot) + at,
                       buffers.state<float>(gradients::running_variance_slot) + at);
    });
    columns.map(buffers, {scale, nullptr, shift}, image, buffers.input<float>(residual_slot),
                activation);
  };
  return {kernel, "normalize batch", columns.scratch()};
}

Routine prepare_normalization_gradient(const Call& call, const Target& target) {
  const Columns columns(call, target);
  const Kernel kernel = [columns](const Buffers& buffers) {
    const auto* image = buffers.input<float>(0);
    const auto* slopes = buffers.input<float>(1);
    const auto* means = buffers.input<float>(3);
    float* of_slopes = columns.factors(buffers, 0);
    float* of_image = columns.factors(buffers, 1);
    float* shift = columns.factors(buffers, 2);
    columns.sum(
        buffers, slopes, nullptr, image, means, [&](int64_t at, double plain, double mixed) {
          const double inverse = means[columns.count() + at];
          const double gain = buffers.input<float>(2)[at] * inverse;
          buffers.output<float>(1)[at] = static_cast<float>(mixed * inverse);
          buffers.output<float>(2)[at] = static_cast<float>(plain);
          of_slopes[at] = static_cast<float>(gain);
          of_image[at] = static_cast<float>(-gain * inverse * inverse * mixed / columns.rows());
          shift[at] = static_cast<float>(-gain * plain / columns.rows() - of_image[at] * means[at]);
        });
    columns.map(buffers, {of_slopes, of_image, shift}, slopes, image, {});
  };
  return {kernel, "normalize batch", columns.scratch()};
}

bool sums_channels(const Call& call) {
  std::vector<bool> reduced = ops::reduced_axes(call);
  if (reduced.size() < 2 || reduced[1]) {
    return false;
  }
  reduced[1] = true;
  return std::ranges::count(reduced, false) == 0;
}

Routine prepare_channel_sums(const Call& call, const Target& target) {
  const Columns columns(call, target);
  const Kernel kernel = [columns](const Buffers& buffers) {
    const auto* image = buffers.input<float>(0);
    columns.sum(buffers, image, nullptr, image, nullptr, [&](int64_t at, double plain, double) {
      buffers.output<float>()[at] = static_cast<float>(plain);
    });
  };
  return {kernel, "channel sums", columns.scratch()};
}

}  // namespace

const FastKernel batch_normalization{accepts_all, image_layouts<residual_slot + 1>,
                                     prepare_normalization};
const FastKernel batch_normalization_gradient{accepts_all, image_layouts<2>,
                                              prepare_normalization_gradient};
const FastKernel channel_sums{sums_channels, image_layouts<1>, prepare_channel_sums};

}  // namespace runoff::engine::cpu
