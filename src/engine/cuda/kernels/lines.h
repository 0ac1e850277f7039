// Kernels that total something along lines of a tensor: reductions, softmax and normalisations.
#pragma once

#include "engine/cuda/kernels/elementwise.h"

namespace runoff::engine::cuda {

enum class Join : int32_t { sum, highest, lowest };

struct Totals {
  float of[block_threads];
};

// A block takes several lines, each with a power of two of its threads. These are its lanes.
struct Lines {
  uint32_t count, size;
  Walk<4, 1> starts, steps;
  uint32_t lanes;
  // If not, neighbouring threads take neighbouring lines.
  bool lanes_are_neighbours;

  RUNOFF_DEVICE uint32_t lane_stride() const {
    return lanes_are_neighbours ? 1 : block_threads / lanes;
  }
  RUNOFF_DEVICE uint32_t lane_of(uint32_t thread) const { return thread / lane_stride() % lanes; }
  RUNOFF_DEVICE uint32_t line_of(Block block, uint32_t thread) const {
    const uint32_t together = block_threads / lanes;
    return block.index * together + (lanes_are_neighbours ? thread / lanes : thread % together);
  }
  RUNOFF_DEVICE bool leads(Block block, uint32_t thread) const {
    return lane_of(thread) == 0 && line_of(block, thread) < count;
  }

  // Calls work(position in the line, offset) for this thread's share.
  template <class Work>
  RUNOFF_DEVICE void visit(Block block, uint32_t thread, Work work) const {
    if (const uint32_t line = line_of(block, thread); line < count) {
      const uint32_t start = starts.at(line).of[0];
      for (uint32_t position = lane_of(thread); position < size; position += lanes) {
        work(position, start + steps.at(position).of[0]);
      }
    }
  }

  static RUNOFF_DEVICE float joined(Join join, float one, float other) {
    return join == Join::sum ? one + other : more_extreme(one, other, join == Join::highest);
  }

  // Gives each thread the total of term(thread, offset) over its line.
  template <class Term>
  RUNOFF_DEVICE Local<float> total(Block block, Totals& shared, Join join, Term term) const {
    block.each([&](uint32_t thread) {
      // Sums of a few terms first, so that a long line loses no digits.
      const float none = join == Join::sum ? 0 : join == Join::highest ? -INFINITY : INFINITY;
      float older = none;
      float newer = none;
      uint32_t terms = 0;
      visit(block, thread, [&](uint32_t, uint32_t at) {
        newer = joined(join, newer, term(thread, at));
        if (++terms % 64 == 0) {
          older = joined(join, older, newer);
          newer = none;
        }
      });
      shared.of[thread] = joined(join, older, newer);
    });
    for (uint32_t half = lanes / 2; half > 0; half /= 2) {
      block.each([&](uint32_t thread) {
        if (lane_of(thread) < half) {
          shared.of[thread] =
              joined(join, shared.of[thread], shared.of[thread + half * lane_stride()]);
        }
      });
    }
    Local<float> totals;
    block.each([&](uint32_t thread) {
      totals[thread] = shared.of[thread - lane_of(thread) * lane_stride()];
    });
    return totals;
  }

  template <class Term>
  RUNOFF_DEVICE Local<float> mean(Block block, Totals& shared, Term term) const {
    return total(block, shared, Join::sum,
                 [&, share = 1 / static_cast<float>(size)](uint32_t thread, uint32_t at) {
                   return term(thread, at) * share;
                 });
  }
};

struct Reduce {
  using Shared = Totals;

  Lines lines;
  Join join;
  bool squares;
  float divisor;
  Global<const float> input;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& shared) const {
    Local<float> totals = lines.total(block, shared, join, [&](uint32_t, uint32_t at) {
      return squares ? input[at] * input[at] : input[at];
    });
    block.each([&](uint32_t thread) {
      if (lines.leads(block, thread)) {
        output[lines.line_of(block, thread)] = totals[thread] / divisor;
      }
    });
  }
};

struct Softmax {
  using Shared = Totals;

  Lines lines;
  bool is_logarithm;
  // Whether a line of minus infinities gives zeros.
  bool is_masked;
  Global<const float> input;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& shared) const {
    Local<float> highest =
        lines.total(block, shared, Join::highest, [&](uint32_t, uint32_t at) { return input[at]; });
    Local<float> totals = lines.total(block, shared, Join::sum, [&](uint32_t thread, uint32_t at) {
      return expf(input[at] - highest[thread]);
    });
    block.each([&](uint32_t thread) {
      lines.visit(block, thread, [&](uint32_t, uint32_t at) {
        const float below = input[at] - highest[thread];
        output[at] = is_masked && highest[thread] == -INFINITY ? 0
                     : is_logarithm                            ? below - logf(totals[thread])
                                                               : expf(below) / totals[thread];
      });
    });
  }
};

struct Moments {
  Local<float> mean;
  Local<float> variance;
};

// Sums about a line's first value lose no digits to a large mean.
RUNOFF_DEVICE Moments moments_of(Block block, Totals& shared, const Lines& lines,
                                 Global<const float> input, bool centres) {
  Moments moments;
  block.each([&](uint32_t thread) {
    const uint32_t line = least(lines.line_of(block, thread), lines.count - 1);
    moments.mean[thread] = centres ? input[lines.starts.at(line).of[0]] : 0;
  });
  if (centres) {
    Local<float> offsets = lines.mean(block, shared, [&](uint32_t thread, uint32_t at) {
      return input[at] - moments.mean[thread];
    });
    block.each([&](uint32_t thread) { moments.mean[thread] += offsets[thread]; });
  }
  moments.variance = lines.mean(block, shared, [&](uint32_t thread, uint32_t at) {
    return (input[at] - moments.mean[thread]) * (input[at] - moments.mean[thread]);
  });
  return moments;
}

// The scale and the bias are optional, and go by the position in the line.
struct Normalize {
  using Shared = Totals;

  Lines lines;
  bool centres;
  float epsilon;
  Global<const float> input, scale, bias;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& shared) const {
    Moments moments = moments_of(block, shared, lines, input, centres);
    block.each([&](uint32_t thread) {
      const float inverse = 1 / sqrtf(moments.variance[thread] + epsilon);
      lines.visit(block, thread, [&](uint32_t position, uint32_t at) {
        output[at] = (input[at] - moments.mean[thread]) * inverse *
                         (scale.is_given() ? scale[position] : 1) +
                     (bias.is_given() ? bias[position] : 0);
      });
    });
  }
};

// A line is a channel. See gradients::normalize_batch, and for the next, batch_gradient.
struct NormalizeBatch {
  using Shared = Totals;

  Lines lines;
  float epsilon, momentum;
  Activation activation;
  Global<const float> input, scale, bias, residual;
  Global<float> running_mean, running_variance, output, statistics;

  RUNOFF_DEVICE void run(Block block, Shared& shared) const {
    Moments moments = moments_of(block, shared, lines, input, true);
    block.each([&](uint32_t thread) {
      const uint32_t channel = lines.line_of(block, thread);
      const float inverse = 1 / sqrtf(moments.variance[thread] + epsilon);
      lines.visit(block, thread, [&](uint32_t, uint32_t at) {
        const float value =
            (input[at] - moments.mean[thread]) * inverse * scale[channel] + bias[channel];
        output[at] = activated(activation, value + (residual.is_given() ? residual[at] : 0));
      });
      if (lines.leads(block, thread)) {
        statistics[channel] = moments.mean[thread];
        statistics[lines.count + channel] = inverse;
        blend_statistics(momentum, lines.size, moments.mean[thread], moments.variance[thread],
                         &running_mean[channel], &running_variance[channel]);
      }
    });
  }
};

struct BatchGradient {
  using Shared = Totals;

  Lines lines;
  Global<const float> input, slopes, scale, statistics;
  Global<float> of_input, of_scale, of_bias;

  RUNOFF_DEVICE void run(Block block, Shared& shared) const {
    const auto normal = [&](uint32_t thread, uint32_t at) {
      const uint32_t channel = lines.line_of(block, thread);
      return (input[at] - statistics[channel]) * statistics[lines.count + channel];
    };
    Local<float> plain =
        lines.total(block, shared, Join::sum, [&](uint32_t, uint32_t at) { return slopes[at]; });
    Local<float> mixed = lines.total(block, shared, Join::sum, [&](uint32_t thread, uint32_t at) {
      return slopes[at] * normal(thread, at);
    });
    block.each([&](uint32_t thread) {
      const uint32_t channel = lines.line_of(block, thread);
      lines.visit(block, thread, [&](uint32_t, uint32_t at) {
        const float common =
            (plain[thread] + normal(thread, at) * mixed[thread]) / static_cast<float>(lines.size);
        of_input[at] = scale[channel] * statistics[lines.count + channel] * (slopes[at] - common);
      });
      if (lines.leads(block, thread)) {
        of_scale[channel] = mixed[thread];
        of_bias[channel] = plain[thread];
      }
    });
  }
};

}  // namespace runoff::engine::cuda
