// The batch, the random masks, the clock and the update of a step of training.
#include "engine/cuda/routines.h"
#include "engine/gradients/operators.h"

namespace runoff::engine::cuda {

using gradients::rule_of;

Routine draw_batch(const Call& call, Gpu& /*gpu*/) {
  const DrawBatch arguments{.count = count_of(call.output().type.shape),
                            .batching = rule_of<Batching>(call)};
  return launching("draw", arguments, [](DrawBatch& bound, const Buffers& buffers) {
    bound.clock = in<StepClock>(buffers, 0);
    bound.rows = in<int64_t>(buffers, 1);
    bound.output = out<int64_t>(buffers);
  });
}

Routine augment(const Call& call, Gpu& /*gpu*/) {
  const Shape& sizes = call.shape(0);
  const Augment arguments{.count = count_of({sizes[0], sizes[1], sizes[2]}),
                          .rule = rule_of<Augmentation>(call),
                          .height = Divisor::of(sizes[1]),
                          .width = Divisor::of(sizes[2]),
                          .channels = static_cast<uint32_t>(sizes[3]),
                          .channels_first = call.flag("channels_first")};
  return launching("augment", arguments, [](Augment& bound, const Buffers& buffers) {
    bound.input = in<uint8_t>(buffers, 0);
    bound.clock = in<StepClock>(buffers, 1);
    bound.output = out(buffers);
  });
}

Routine drop_mask(const Call& call, Gpu& /*gpu*/) {
  const DropMask arguments{.count = count_of(call.output().type.shape),
                           .ratio = call.node().require<float>("ratio"),
                           .stream = call.integer("stream", 0)};
  return launching("mask", arguments, [](DropMask& bound, const Buffers& buffers) {
    bound.clock = in<StepClock>(buffers, 0);
    bound.output = out(buffers);
  });
}

Routine advance(const Call& call, Gpu& /*gpu*/) {
  const Advance arguments{.count = 1, .rule = rule_of<UpdateRule>(call)};
  return launching("clock", arguments, [](Advance& bound, const Buffers& buffers) {
    bound.clock = changed<StepClock>(buffers, 0);
    bound.rate = in(buffers, 1);
    bound.loss = in(buffers, 2);
    bound.tally = changed<double>(buffers, 3);
    bound.squared_norm = in(buffers, 4);
    bound.rates = out<UpdateRates>(buffers);
  });
}

Routine update(const Call& call, Gpu& /*gpu*/) {
  const Update arguments{.count = count_of(call.shape(0)),
                         .method = static_cast<Method>(call.integer("method", 0)),
                         .decays = call.flag("decays")};
  return launching("update", arguments, [](Update& bound, const Buffers& buffers) {
    bound.weights = changed(buffers, 0);
    bound.gradient = in(buffers, 1);
    bound.rates = in<UpdateRates>(buffers, 2);
    bound.first = changed(buffers, 3);
    bound.second = changed(buffers, 4);
  });
}

}  // namespace runoff::engine::cuda
