// Gives GridSample its fast kernel, and with it the weighted sum of samples that deformable
// attention takes: ReduceSum(Concat(samples of each level) * weights) along the last axis.
#include "engine/cpu/kernels.h"
#include "engine/cpu/sampling.h"
#include "engine/ops/ops.h"
#include "engine/passes/passes.h"
#include "engine/passes/tracing.h"

namespace runoff::engine {
namespace {

bool samples_linearly(const Links& links, const Operation* operation) {
  if (operation == nullptr || !operation->is("GridSample") ||
      !links.holds_floats(operation->inputs[0]) || !links.holds_floats(operation->inputs[1])) {
    return false;
  }
  const Call call = links.call(*operation);
  const Shape& image = call.shape(0);
  const ops::GridSampling rule = ops::GridSampling::of(call);
  // Positions are floats, which must tell the pixels apart.
  constexpr int64_t longest_side = 1 << 16;
  return image.size() == 4 && std::max(image[2], image[3]) <= longest_side &&
         rule.mode == ops::GridSampling::Mode::linear &&
         rule.beyond != ops::GridSampling::Beyond::reflection;
}

// Adds a level, whose grid the caller has traced, and its two inputs.
void add_level(const Links& links, const Operation& sample, const Reading& grid, int64_t points,
               cpu::WeightedSampling& sampling, Ids& inputs) {
  const Shape& shape = links.shape(sample.inputs[0]);
  const std::optional<Reading> image =
      trace_source(links, sample.inputs[0], {.shape = shape, .rank = 3, .dense_axis = 0});
  sampling.levels.push_back({ops::GridSampling::of(links.call(sample)), shape[2], shape[3], points,
                             image ? std::optional(image->stack) : std::nullopt, grid.stack});
  inputs.push_back(image ? image->source : sample.inputs[0]);
  inputs.push_back(grid.source);
}

// Goes back through views that keep the items, channels and queries on the first three axes.
const Operation* producer_of_samples(const Links& links, ValueId id, const Shape& leading) {
  constexpr int most_views = 4;
  for (int views = 0; views < most_views; ++views) {
    const Shape& shape = links.shape(id);
    const Operation* producer = links.producer(id);
    if (producer == nullptr || links.uses(id) != 1 || shape.size() < 4 ||
        ops::sizes_of(shape, 0, 3) != leading) {
      break;
    }
    if (!producer->is_view()) {
      return producer;
    }
    id = producer->inputs[0];
  }
  return nullptr;
}

bool add_levels(const Links& links, ValueId samples, const Shape& leading,
                cpu::WeightedSampling& sampling, Ids& inputs) {
  const Operation* whole = producer_of_samples(links, samples, leading);
  const bool joins = whole != nullptr && whole->is("Concat") &&
                     ops::resolve_axis(links.call(*whole).integer("axis", 0),
                                       links.shape(whole->outputs[0]).size()) == 3;
  for (const ValueId part : joins ? whole->inputs : Ids{samples}) {
    const Operation* sample = producer_of_samples(links, part, leading);
    if (!samples_linearly(links, sample)) {
      return false;
    }
    const Shape& shape = links.shape(sample->inputs[1]);
    const Reading grid = trace_any(links, sample->inputs[1], {.shape = shape, .rank = 3});
    add_level(links, *sample, grid, shape[2], sampling, inputs);
  }
  return true;
}

bool fuse_weighted_sum(const Links& links, Operation& sum, const Operation& product, size_t slot) {
  const Shape& shape = links.shape(product.outputs[0]);
  const Shape leading = ops::sizes_of(shape, 0, 3);
  cpu::WeightedSampling sampling{shape[0], shape[1], shape[2]};
  Ids inputs;
  const ValueId weights = product.inputs[1 - slot];
  const Shape of_weights{shape[0], 1, shape[2], shape[3]};
  if (links.shape(product.inputs[slot]) != shape ||
      ops::broadcast_shapes(links.shape(weights), of_weights) != of_weights ||
      !add_levels(links, product.inputs[slot], leading, sampling, inputs)) {
    return false;
  }
  const Reading traced = trace_any(links, weights, {.shape = of_weights});
  sampling.weights = traced.stack;
  inputs.push_back(traced.source);
  const std::optional<Writing> target =
      trace_target(links, sum, {.shape = leading, .dense_axis = 0});
  sampling.output = target ? std::optional(target->stack) : std::nullopt;
  take_over(target ? *target->last : sum, product.node, inputs, cpu::weighted_sampling, sampling);
  return true;
}

void speed_up_sample(const Links& links, Operation& sample) {
  const Shape& shape = links.shape(sample.outputs[0]);
  cpu::WeightedSampling sampling{shape[0], shape[1], shape[2] * shape[3]};
  const Reading grid{sample.inputs[1],
                     {.items = {{shape[0], 2 * sampling.queries}}, .strides = {2, 2, 1}}};
  Ids inputs;
  add_level(links, sample, grid, 1, sampling, inputs);
  take_over(sample, sample.node, inputs, cpu::weighted_sampling, sampling);
}

}  // namespace

void fuse_sampling(Program& program) {
  const Links links(program);
  for (Operation& sum : program.operations) {
    const Operation* product = sum.is("ReduceSum") ? links.producer(sum.inputs[0], "Mul") : nullptr;
    if (product != nullptr && links.uses(sum.inputs[0]) == 1 && links.holds_floats(sum.inputs[0]) &&
        ops::reduced_axes(links.call(sum)) == std::vector{false, false, false, true} &&
        !fuse_weighted_sum(links, sum, *product, 0)) {
      fuse_weighted_sum(links, sum, *product, 1);
    }
  }
  for (Operation& operation : program.operations) {
    if (samples_linearly(links, &operation)) {
      speed_up_sample(links, operation);
    }
  }
  prune(program);
}

}  // namespace runoff::engine
