// The operators around the network: the batch, the loss and the update.
#include "engine/gradients/operators.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::gradients {
namespace {

const TensorType one_float{DType::float32, {1}};

Binding bind_draw(const Call& call) {
  const auto batching = rule_of<Batching>(call);
  return {{{DType::int64, {batching.batch}}}, [batching](const Buffers& buffers) {
            for (int64_t place = 0; place < batching.batch; ++place) {
              const int64_t row = drawn_row(batching, *buffers.input<StepClock>(0), place);
              buffers.output<int64_t>()[place] = buffers.input<int64_t>(1)[row];
            }
          }};
}

Binding bind_augment(const Call& call) {
  const Shape& sizes = call.shape(0);
  const bool channels_first = call.flag("channels_first");
  const Shape shape = channels_first ? Shape{sizes[0], sizes[3], sizes[1], sizes[2]} : sizes;
  return {
      {{DType::float32, shape}}, [=, rule = rule_of<Augmentation>(call)](const Buffers& buffers) {
        const auto [height, width, channels] = std::tuple(sizes[1], sizes[2], sizes[3]);
        const int64_t pixel_step = channels_first ? 1 : channels;
        const int64_t channel_step = channels_first ? height * width : 1;
        for (int64_t picture = 0; picture < sizes[0]; ++picture) {
          const Distortion distortion =
              draw_distortion(rule, *buffers.input<StepClock>(1), picture, height, width);
          float* target = buffers.output<float>() + picture * height * width * channels;
          for (int64_t y = 0; y < height; ++y) {
            const int64_t line = picture * height + distorted(distortion, 0, y, height);
            for (int64_t x = 0; x < width; ++x, target += pixel_step) {
              const uint8_t* pixel = buffers.input<uint8_t>(0) +
                                     (line * width + distorted(distortion, 1, x, width)) * channels;
              for (int64_t channel = 0; channel < channels; ++channel) {
                target[channel * channel_step] =
                    std::min(static_cast<float>(pixel[channel]) * distortion.gain, 1.0F);
              }
            }
          }
        }
      }};
}

Binding bind_drop_mask(const Call& call) {
  const Shape& shape = call.node().require<Shape>("shape");
  const float ratio = call.node().require<float>("ratio");
  return {{{DType::float32, shape}},
          [ratio, count = element_count(shape),
           stream = call.integer("stream", 0)](const Buffers& buffers) {
            const uint64_t key = step_key(*buffers.input<StepClock>(0), stream);
            const float kept = 1 / (1 - ratio);
            for (int64_t index = 0; index < count; ++index) {
              buffers.output<float>()[index] =
                  kept * static_cast<float>(chance(key, index) >= ratio);
            }
          }};
}

Binding bind_loss(const Call& call) {
  const auto rule = rule_of<LossRule>(call);
  const int64_t rows = call.shape(0)[0];
  return {{one_float, call.type(0)},
          [rule, rows, target_width = call.shape(1)[1]](const Buffers& buffers) {
            const auto* targets = buffers.input<float>(1);
            const auto* weights = buffers.input<float>(2);
            const auto weight_of = [&](int64_t row) {
              return weights == nullptr ? 1.0 : weights[static_cast<int64_t>(targets[row])];
            };
            double whole = 0;
            for (int64_t row = 0; row < rows; ++row) {
              whole += weight_of(row);
            }
            double total = 0;
            for (int64_t row = 0; row < rows; ++row) {
              const double share = weight_of(row) / whole;
              total += share * example_loss(rule, buffers.input<float>(0) + row * rule.width,
                                            targets + row * target_width, static_cast<float>(share),
                                            buffers.output<float>(1) + row * rule.width);
            }
            *buffers.output<float>() = static_cast<float>(total);
          }};
}

Binding bind_squared_norm(const Call& call) {
  Shape counts(call.input_count());
  for (size_t slot = 0; slot < counts.size(); ++slot) {
    counts[slot] = element_count(call.shape(slot));
  }
  return {{one_float}, [counts](const Buffers& buffers) {
            double total = 0;
            for (size_t slot = 0; slot < counts.size(); ++slot) {
              for (const double value : std::span(buffers.input<float>(slot), counts[slot])) {
                total += value * value;
              }
            }
            *buffers.output<float>() = static_cast<float>(total);
          }};
}

Binding bind_advance(const Call& call) {
  return {{{DType::float32, {sizeof(UpdateRates) / sizeof(float)}}},
          [rule = rule_of<UpdateRule>(call)](const Buffers& buffers) {
            const auto* norm = buffers.input<float>(4);
            *buffers.output<UpdateRates>() =
                update_rates(rule, *buffers.input<float>(1), buffers.state<StepClock>(0)->step++,
                             norm == nullptr ? 0 : *norm);
            buffers.state<double>(3)[0] += *buffers.input<float>(2);
            buffers.state<double>(3)[1] += 1;
          }};
}

Binding bind_update(const Call& call) {
  call.require_shape(1, call.shape(0));
  return {{one_float},
          [method = static_cast<Method>(call.integer("method", 0)), decays = call.flag("decays"),
           count = element_count(call.shape(0))](const Buffers& buffers) {
            const UpdateRates& rates = *buffers.input<UpdateRates>(2);
            auto* second = buffers.state<float>(4);
            for (int64_t index = 0; index < count; ++index) {
              update_weight(method, decays ? rates : without_decay(rates),
                            buffers.input<float>(1)[index], buffers.state<float>(0) + index,
                            buffers.state<float>(3) + index,
                            second == nullptr ? nullptr : second + index);
            }
          }};
}

}  // namespace

const Operator draw_batch{"DrawBatch", 1, 2, bind_draw, ops::internal};
const Operator augment{"Augment", 1, 2, bind_augment, ops::internal};
const Operator drop_mask{"DropMask", 1, 1, bind_drop_mask, ops::internal};
const Operator loss{"Loss", 1, 3, bind_loss, ops::internal};
const Operator squared_norm{"SquaredNorm", 1, variadic, bind_squared_norm, ops::internal};
const Operator advance_clock{"Advance", 1, 5, bind_advance, ops::internal};
const Operator update{"Update", 1, 5, bind_update, ops::internal};

}  // namespace runoff::engine::gradients
