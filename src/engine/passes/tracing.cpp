#include "engine/passes/tracing.h"

#include "engine/ops/axes.h"
#include "engine/ops/indexing.h"

namespace runoff::engine {
namespace {

// Exporters write up to six moves in a row. The limit keeps a pass linear in the graph's size.
constexpr size_t longest_trace = 10;

// An operation, and the one of its outputs that the trace goes through.
struct Hop {
  const Operation* operation;
  ValueId input;
  ValueId output;
  // If set, it only multiplies.
  std::optional<float> factor;
};

bool picks_one(const Call& call) {
  return call.operation().is("Gather") && call.input(1).constant && call.shape(1).empty();
}

std::optional<Hop> hop_to(const Links& links, ValueId id, bool scales) {
  const Operation* operation = links.producer(id);
  if (operation == nullptr) {
    return std::nullopt;
  }
  if (operation->is_view() || operation->is("Transpose") || operation->is("Slice") ||
      operation->is("Expand") || operation->is("Split") || picks_one(links.call(*operation))) {
    return Hop{operation, operation->inputs[0], id};
  }
  const std::optional<Scaling> scaling = scales ? scaling_of(links, *operation) : std::nullopt;
  if (!scaling) {
    return std::nullopt;
  }
  return Hop{operation, scaling->operand, id, scaling->factor};
}

// A part of a Split, or the result of a Gather of one index.
std::optional<Strided> select_part(const Links& links, const Hop& hop, Shape strides,
                                   int64_t first) {
  const Call call = links.call(*hop.operation);
  const size_t axis = ops::resolve_axis(call.integer("axis", 0), strides.size());
  if (hop.operation->is("Split")) {
    for (size_t slot = 0; hop.operation->outputs[slot] != hop.output; ++slot) {
      first += call.output(slot).type.shape[axis] * strides[axis];
    }
  } else {
    const auto index = call.input(1).load().at<int64_t>(0);
    const int64_t size = call.shape(0)[axis];
    if (index < -size || index >= size) {
      return std::nullopt;
    }
    first += ops::resolve_index(index, size) * strides[axis];
    strides.erase(strides.begin() + static_cast<ptrdiff_t>(axis));
  }
  return Strided::of(links.shape(hop.output), strides, first);
}

std::optional<Strided> follow(const Links& links, const Hop& hop, const Strided& input) {
  const Operation& operation = *hop.operation;
  const Call call = links.call(operation);
  const Shape& shape = links.shape(hop.output);
  if (hop.factor) {
    return input;
  }
  if (operation.is_view()) {
    return input.reshaped(shape);
  }
  if (operation.is("Expand")) {
    return input.broadcast(shape);
  }
  if (operation.is("Transpose")) {
    Strided result{.first = input.first};
    for (const int64_t axis : ops::selection_of(call, ops::axis_range(0, shape.size())).strides) {
      result.axes.push_back(input.axes[axis]);
    }
    return result;
  }
  const std::optional<Stack> plain = input.stack(input.axes.size());
  if (!plain) {
    return std::nullopt;
  }
  if (operation.is("Slice")) {
    const ops::Selection selection = ops::selection_of(call, plain->strides);
    return Strided::of(shape, selection.strides, input.first + selection.first);
  }
  return select_part(links, hop, plain->strides, input.first);
}

std::optional<Stack> grant(const Wish& wish, const std::optional<Strided>& strided) {
  std::optional<Stack> stack = strided ? strided->stack(wish.rank) : std::nullopt;
  return stack && wish.dense_axis && stack->strides[*wish.dense_axis] != 1 ? std::nullopt : stack;
}

}  // namespace

std::optional<Reading> trace_source(const Links& links, ValueId id, const Wish& wish) {
  // The latest first.
  std::vector<Hop> hops;
  // One factor at most, which keeps their product within the range of a float.
  for (bool scales = wish.scales; hops.size() < longest_trace;
       scales = scales && !hops.back().factor) {
    const std::optional<Hop> hop = hop_to(links, hops.empty() ? id : hops.back().input, scales);
    if (!hop) {
      break;
    }
    hops.push_back(*hop);
  }
  for (size_t count = hops.size() + 1; count-- > 0;) {
    Reading reading{count == 0 ? id : hops[count - 1].input};
    std::optional<Strided> strided = Strided::dense(links.shape(reading.source));
    for (size_t index = count; index-- > 0 && strided;) {
      strided = follow(links, hops[index], *strided);
      reading.factor *= hops[index].factor.value_or(1);
    }
    if (auto stack = strided ? grant(wish, strided->broadcast(wish.shape)) : std::nullopt) {
      reading.stack = *stack;
      return reading;
    }
  }
  return std::nullopt;
}

Reading trace_any(const Links& links, ValueId id, const Wish& wish) {
  if (std::optional<Reading> reading = trace_source(links, id, wish)) {
    return std::move(*reading);
  }
  throw Error("a value of shape {} cannot be read by strides", shape_text(links.shape(id)));
}

std::optional<Writing> trace_target(const Links& links, Operation& operation, const Wish& wish) {
  std::optional<Writing> best;
  Operation* last = &operation;
  std::optional<Strided> strided = Strided::dense(links.shape(operation.outputs[0]));
  for (size_t count = 0; strided && count < longest_trace; ++count) {
    if (const std::optional<Stack> stack = grant(wish, strided->inverse().reshaped(wish.shape))) {
      best = {last, *stack};
    }
    const ValueId id = last->outputs[0];
    last = links.sole_reader(id);
    if (last == nullptr || last->inputs[0] != id || !(last->is_view() || last->is("Transpose"))) {
      break;
    }
    strided = follow(links, {last, id, last->outputs[0]}, *strided);
  }
  return best;
}

void take_over(Operation& operation, const Node* node, Ids inputs, const FastKernel& kernel,
               std::any details) {
  operation = {.node = node,
               .inputs = std::move(inputs),
               .outputs = operation.outputs,
               .fast = &kernel,
               .details = std::move(details)};
}

}  // namespace runoff::engine
