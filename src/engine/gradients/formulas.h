// The arithmetic of training on single numbers. Every device computes by these.
#pragma once

#include <cmath>
#include <cstdint>

#include "engine/activation.h"

#ifdef __CUDACC__
#define RUNOFF_FORMULA __host__ __device__ __forceinline__
#else
#define RUNOFF_FORMULA inline
#endif

namespace runoff::engine {

// All that is random in a step is a function of these two, so no generator has a state.
struct StepClock {
  int64_t step;
  int64_t seed;
};

// SplitMix64's finaliser.
RUNOFF_FORMULA uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

RUNOFF_FORMULA uint64_t subkey(uint64_t key, int64_t index) {
  return scramble(key + 0x9E3779B97F4A7C15U * (static_cast<uint64_t>(index) + 1));
}

// Stream 0 is the shuffle's.
RUNOFF_FORMULA uint64_t step_key(const StepClock& clock, int64_t stream) {
  return subkey(subkey(static_cast<uint64_t>(clock.seed), stream), clock.step);
}

// In [0, 1).
RUNOFF_FORMULA float chance(uint64_t key, int64_t index) {
  return static_cast<float>(subkey(key, index) >> 40U) * 0x1p-24F;
}

// A permutation of the numbers below `count`: a Feistel network on the next even number of bits,
// applied again while the result is too large.
RUNOFF_FORMULA int64_t permuted(int64_t index, int64_t count, uint64_t key) {
  constexpr int rounds = 4;
  unsigned half = 1;
  while ((int64_t{1} << (2 * half)) < count) {
    ++half;
  }
  const uint64_t mask = (uint64_t{1} << half) - 1;
  auto value = static_cast<uint64_t>(index);
  do {
    for (int round = 0; round < rounds; ++round) {
      const uint64_t low = value & mask;
      const uint64_t noise = subkey(key, static_cast<int64_t>(low) * rounds + round);
      value = (low << half) | ((value >> half) ^ (noise & mask));
    }
  } while (value >= static_cast<uint64_t>(count));
  return static_cast<int64_t>(value);
}

struct Batching {
  int64_t rows = 0;
  int64_t batch = 0;
  bool shuffles = true;
};

RUNOFF_FORMULA int64_t steps_per_epoch(const Batching& batching) {
  return (batching.rows + batching.batch - 1) / batching.batch;
}

// An epoch's last batch is filled up from its first.
RUNOFF_FORMULA int64_t drawn_row(const Batching& batching, const StepClock& clock, int64_t place) {
  const int64_t steps = steps_per_epoch(batching);
  const int64_t position = (clock.step % steps * batching.batch + place) % batching.rows;
  return batching.shuffles
             ? permuted(position, batching.rows, step_key({clock.step / steps, clock.seed}, 0))
             : position;
}

struct Augmentation {
  bool flips_across = false;
  bool flips_down = false;
  // The most, as a share of the picture's side and of its brightness.
  float shift = 0;
  float brightness = 0;
};

// What befalls one picture in one step.
struct Distortion {
  bool flipped[2];
  int64_t moved[2];
  float gain;
};

RUNOFF_FORMULA Distortion draw_distortion(const Augmentation& rule, const StepClock& clock,
                                          int64_t picture, int64_t height, int64_t width) {
  const uint64_t key = subkey(step_key(clock, 1), picture);
  const float down = rule.shift * static_cast<float>(height) * (2 * chance(key, 2) - 1);
  const float across = rule.shift * static_cast<float>(width) * (2 * chance(key, 3) - 1);
  return {{rule.flips_down && chance(key, 0) < 0.5F, rule.flips_across && chance(key, 1) < 0.5F},
          {static_cast<int64_t>(rintf(down)), static_cast<int64_t>(rintf(across))},
          (1 + rule.brightness * (2 * chance(key, 4) - 1)) / 255};
}

// Along axis 0 or 1. The edge repeats.
RUNOFF_FORMULA int64_t distorted(const Distortion& distortion, int axis, int64_t at, int64_t size) {
  const int64_t source = (distortion.flipped[axis] ? size - 1 - at : at) + distortion.moved[axis];
  return source < 0 ? 0 : source < size ? source : size - 1;
}

// Whether the slope can be told from the activation's result, so that its argument need not stay.
RUNOFF_FORMULA bool slope_takes_result(const Activation& function) {
  using Kind = Activation::Kind;
  return function.kind == Kind::clamp || function.kind == Kind::sigmoid ||
         function.kind == Kind::tanh || function.kind == Kind::hard_sigmoid ||
         (function.kind == Kind::leaky_relu && function.slope >= 0);
}

// `value` is the result or the argument, as the function above says.
RUNOFF_FORMULA float activation_slope(const Activation& function, float value) {
  using Kind = Activation::Kind;
  switch (function.kind) {
    case Kind::clamp:
      return value > function.lowest && value < function.highest ? 1.0F : 0.0F;
    case Kind::sigmoid:
      return value * (1 - value);
    case Kind::tanh:
      return 1 - value * value;
    case Kind::hard_sigmoid:
      return value > 0 && value < 1 ? function.slope : 0;
    case Kind::leaky_relu:
      return value > 0 ? 1 : function.slope;
    case Kind::hard_swish: {
      const float gate = value * function.slope + function.intercept;
      return gate <= 0 ? 0 : gate >= 1 ? 1 : gate + value * function.slope;
    }
    case Kind::gelu:
      return erfcf(-value * 0.70710678F) / 2 + value * 0.39894228F * expf(-value * value / 2);
    case Kind::silu:
    case Kind::gelu_tanh: {
      const float line = function.kind == Kind::silu ? 1 : static_cast<float>(2 * gelu_slope);
      const float cube = function.kind == Kind::silu ? 0 : line * static_cast<float>(gelu_cube);
      const float gate = 1 / (1 + expf(-value * (line + cube * value * value)));
      return gate + value * gate * (1 - gate) * (line + 3 * cube * value * value);
    }
    default:
      return 1;
  }
}

// The running variance is the unbiased one, as in PyTorch.
RUNOFF_FORMULA void blend_statistics(double momentum, double count, double mean, double variance,
                                     float* running_mean, float* running_variance) {
  *running_mean = static_cast<float>(*running_mean * momentum + mean * (1 - momentum));
  *running_variance = static_cast<float>(*running_variance * momentum +
                                         variance * count / (count - 1) * (1 - momentum));
}

enum class LossKind { squared, absolute, huber, binary, cross_entropy };

struct LossRule {
  LossKind kind = LossKind::squared;
  // Where Huber's loss turns from a parabola into a line.
  float delta = 1;
  // The scores of one example.
  int64_t width = 1;
};

RUNOFF_FORMULA bool takes_classes(LossKind kind) {
  return kind == LossKind::binary || kind == LossKind::cross_entropy;
}

// The loss of one example. Writes `share` times its slope for each score. A class is one target.
RUNOFF_FORMULA float example_loss(const LossRule& rule, const float* scores, const float* targets,
                                  float share, float* slopes) {
  if (rule.kind == LossKind::binary) {
    *slopes = share * (1 / (1 + expf(-*scores)) - *targets);
    return fmaxf(*scores, 0) - *scores * *targets + log1pf(expf(-fabsf(*scores)));
  }
  float total = 0;
  if (rule.kind == LossKind::cross_entropy) {
    const auto right = static_cast<int64_t>(*targets);
    float highest = scores[0];
    for (int64_t index = 1; index < rule.width; ++index) {
      highest = fmaxf(highest, scores[index]);
    }
    for (int64_t index = 0; index < rule.width; ++index) {
      total += slopes[index] = expf(scores[index] - highest);
    }
    for (int64_t index = 0; index < rule.width; ++index) {
      slopes[index] = share * (slopes[index] / total - (index == right ? 1.0F : 0.0F));
    }
    return logf(total) + (highest - scores[right]);
  }
  const auto width = static_cast<float>(rule.width);
  for (int64_t index = 0; index < rule.width; ++index) {
    const float error = scores[index] - targets[index];
    const float sign = error > 0 ? 1.0F : error < 0 ? -1.0F : 0.0F;
    float slope = 2 * error;
    float loss = error * error;
    if (rule.kind == LossKind::absolute) {
      slope = sign;
      loss = fabsf(error);
    } else if (rule.kind == LossKind::huber) {
      slope = fabsf(error) < rule.delta ? error : sign * rule.delta;
      loss = slope * (error - slope / 2);
    }
    slopes[index] = share * slope / width;
    total += loss;
  }
  return total / width;
}

enum class Method {
  sgd,
  adam,
  adamw,
  // Leaves the weights alone, and sums the gradients in place of the first moment.
  accumulate
};

enum class Decay { constant, cosine, linear, step };

struct UpdateRule {
  Method method = Method::adam;
  // Of SGD, and Adam's first.
  double momentum = 0.9;
  double second_momentum = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  // The longest that all gradients together may be. 0 for no limit.
  double clip = 0;
  Decay decay = Decay::constant;
  int64_t warmup_steps = 0;
  int64_t total_steps = 1;
};

// Of the learning rate, in a step that is counted from 0.
RUNOFF_FORMULA double scheduled_share(const UpdateRule& rule, int64_t step) {
  if (step < rule.warmup_steps) {
    return static_cast<double>(step + 1) / static_cast<double>(rule.warmup_steps);
  }
  const double span = fmax(static_cast<double>(rule.total_steps - rule.warmup_steps), 1.0);
  const double done = fmin(static_cast<double>(step - rule.warmup_steps) / span, 1.0);
  switch (rule.decay) {
    case Decay::cosine:
      return (1 + cos(3.141592653589793 * done)) / 2;
    case Decay::linear:
      return 1 - done;
    case Decay::step:
      return done < 0.5 ? 1 : done < 0.75 ? 0.1 : 0.01;
    default:
      return 1;
  }
}

// What one step's updates share. With g = gradient * gain + weight * pull, the weight shrinks by
// `shrink` and then moves by `stride` times the momentum, or by Adam's quotient.
struct UpdateRates {
  float gain, pull, shrink, stride;
  float momentum, second_momentum;
  // 1 minus those, without the loss of digits.
  float fresh, second_fresh;
  // Undoes the second moment's bias, on its root.
  float correction;
  float epsilon;
};

RUNOFF_FORMULA UpdateRates update_rates(const UpdateRule& rule, double base_rate, int64_t step,
                                        double squared_norm) {
  const double rate = base_rate * scheduled_share(rule, step);
  const auto count = static_cast<double>(step + 1);
  const bool is_adam = rule.method == Method::adam || rule.method == Method::adamw;
  const double gain = rule.clip > 0 ? fmin(rule.clip / (sqrt(squared_norm) + 1e-6), 1.0) : 1;
  return {static_cast<float>(gain),
          static_cast<float>(rule.method == Method::adamw ? 0 : rule.weight_decay),
          static_cast<float>(rule.method == Method::adamw ? 1 - rate * rule.weight_decay : 1),
          static_cast<float>(is_adam ? rate / (1 - pow(rule.momentum, count)) : rate),
          static_cast<float>(rule.momentum),
          static_cast<float>(rule.second_momentum),
          static_cast<float>(1 - rule.momentum),
          static_cast<float>(1 - rule.second_momentum),
          static_cast<float>(1 / sqrt(1 - pow(rule.second_momentum, count))),
          static_cast<float>(rule.epsilon)};
}

RUNOFF_FORMULA UpdateRates without_decay(UpdateRates rates) {
  rates.pull = 0;
  rates.shrink = 1;
  return rates;
}

// A moment that fades would pass through the denormals, which are slow. Below this it is 0.
inline constexpr float least_moment = 1e-30F;

// `second` is only for Adam.
RUNOFF_FORMULA void update_weight(Method method, const UpdateRates& rates, float gradient,
                                  float* weight, float* first, float* second) {
  if (method == Method::accumulate) {
    *first += gradient;
    return;
  }
  const float slope = gradient * rates.gain + *weight * rates.pull;
  float move = *first * rates.momentum + (method == Method::sgd ? slope : slope * rates.fresh);
  *first = move = fabsf(move) < least_moment ? 0 : move;
  if (method != Method::sgd) {
    const float square = *second * rates.second_momentum + slope * slope * rates.second_fresh;
    *second = square < least_moment ? 0 : square;
    move /= sqrtf(*second) * rates.correction + rates.epsilon;
  }
  *weight = *weight * rates.shrink - rates.stride * move;
}

}  // namespace runoff::engine
