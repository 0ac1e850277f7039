// The kernels around the network in a step of training. gradients/operators.h defines each. All
// that changes from step to step is read from the device's memory, so a step can be replayed.
#pragma once

#include "engine/cuda/kernels/lines.h"

namespace runoff::engine::cuda {

struct DrawBatch : Unshared {
  uint32_t count;
  Batching batching;
  Global<const StepClock> clock;
  Global<const int64_t> rows;
  Global<int64_t> output;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(
        count, [&](uint32_t place) { output[place] = rows[drawn_row(batching, clock[0], place)]; });
  }
};

// A thread for each pixel.
struct Augment : Unshared {
  uint32_t count;
  Augmentation rule;
  Divisor height, width;
  uint32_t channels;
  bool channels_first;
  Global<const uint8_t> input;
  Global<const StepClock> clock;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t pixel) {
      uint32_t picture = pixel;
      const uint32_t x = width.take(picture);
      const uint32_t y = height.take(picture);
      const Distortion distortion =
          draw_distortion(rule, clock[0], picture, height.size, width.size);
      const int64_t line = picture * height.size + distorted(distortion, 0, y, height.size);
      const int64_t source =
          (line * width.size + distorted(distortion, 1, x, width.size)) * channels;
      for (uint32_t channel = 0; channel < channels; ++channel) {
        const uint32_t planar = ((picture * channels + channel) * height.size + y) * width.size + x;
        output[channels_first ? planar : pixel * channels + channel] =
            fminf(static_cast<float>(input[source + channel]) * distortion.gain, 1);
      }
    });
  }
};

struct DropMask : Unshared {
  uint32_t count;
  float ratio;
  int64_t stream;
  Global<const StepClock> clock;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      output[index] = chance(step_key(clock[0], stream), index) >= ratio ? 1 / (1 - ratio) : 0;
    });
  }
};

// One block, whose one line is the batch.
struct Loss {
  using Shared = Totals;

  Lines lines;
  LossRule rule;
  uint32_t target_width;
  Global<const float> scores, targets, class_weights;
  Global<float> mean, slopes;

  RUNOFF_DEVICE float weight_of(uint32_t row) const {
    return class_weights.is_given() ? class_weights[static_cast<size_t>(targets[row])] : 1;
  }

  RUNOFF_DEVICE void run(Block block, Shared& shared) const {
    Local<float> whole = lines.total(block, shared, Join::sum,
                                     [&](uint32_t, uint32_t row) { return weight_of(row); });
    Local<float> total = lines.total(block, shared, Join::sum, [&](uint32_t thread, size_t row) {
      const float share = weight_of(row) / whole[thread];
      return share * example_loss(rule, scores.span(row * rule.width, rule.width),
                                  targets.span(row * target_width, target_width), share,
                                  slopes.span(row * rule.width, rule.width));
    });
    block.each([&](uint32_t thread) {
      if (lines.leads(block, thread)) {
        mean[0] = total[thread];
      }
    });
  }
};

struct Advance : Unshared {
  uint32_t count;
  UpdateRule rule;
  Global<StepClock> clock;
  Global<const float> rate, loss, squared_norm;
  Global<double> tally;
  Global<UpdateRates> rates;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t) {
      rates[0] = update_rates(rule, rate[0], clock[0].step++,
                              squared_norm.is_given() ? squared_norm[0] : 0);
      tally[0] += loss[0];
      tally[1] += 1;
    });
  }
};

struct Update : Unshared {
  uint32_t count;
  Method method;
  bool decays;
  Global<const float> gradient;
  Global<const UpdateRates> rates;
  Global<float> weights, first, second;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      update_weight(method, decays ? rates[0] : without_decay(rates[0]), gradient[index],
                    &weights[index], &first[index], second.is_given() ? &second[index] : nullptr);
    });
  }
};

// Into zeros. A thread has one column of the table, and so adds in a fixed order.
struct AddRows : Unshared {
  uint32_t count;
  Divisor length;
  uint32_t rows, size;
  Positions positions;
  Global<const float> input;
  Global<float> output;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t outer) {
      const uint32_t column = length.take(outer);
      for (uint32_t row = 0; row < rows; ++row) {
        output[(outer * size + positions.within(row, size)) * length.size + column] +=
            input[(outer * rows + row) * length.size + column];
      }
    });
  }
};

}  // namespace runoff::engine::cuda
