// Rewrites that replace two operations by one.
#include <algorithm>
#include <limits>

#include "engine/ops/ops.h"
#include "engine/ops/padding.h"
#include "engine/ops/window.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace runoff::engine {
namespace {

// x * Sigmoid(x) is Swish, and x * HardSigmoid(x) is HardSwish if its line is the usual one.
void join_gate(Program& program, Operation& product, const Operation& gate) {
  const ValueId input = gate.inputs[0];
  if (!product.is("Mul") || std::ranges::count(product.inputs, input) != 1) {
    return;
  }
  const bool is_hard = gate.is("HardSigmoid") && gate.node->get("alpha", 0.0F) == 1.0F / 6 &&
                       gate.node->get("beta", 0.5F) == 0.5F;
  if (is_hard || gate.is("Sigmoid")) {
    product.inputs = {input};
    redefine(program, product, is_hard ? "HardSwish" : "Swish");
  }
}

// The window's own padding and that of the Pad, as its attribute would list them. Nothing if the
// window cannot take both.
std::optional<Shape> joint_pads(const Call& reader, const ops::Padding& padding) {
  const bool convolves = reader.operation().is("Conv");
  const ops::Window window =
      convolves ? ops::convolution_window(reader) : ops::pooling_window(reader);
  const std::array axes{window.depth, window.height, window.width};
  const size_t rank = padding.before.size() - 2;
  // Zeros from a Pad count in an average, so the window's own padding must count as well.
  const bool may_pad_itself =
      !reader.operation().is("AveragePool") || reader.flag("count_include_pad");
  Shape pads(2 * rank);
  for (size_t index = 0; index < rank; ++index) {
    const ops::WindowAxis& axis = axes[axes.size() - rank + index];
    const int64_t before = pads[index] = axis.pad_before + padding.before[2 + index];
    const int64_t after = pads[rank + index] = axis.pad_after + padding.after[2 + index];
    if (before < axis.pad_before || after < axis.pad_after ||
        std::max(before, after) >= std::min(axis.extent(), ops::largest_attribute) ||
        (!may_pad_itself && axis.pad_before + axis.pad_after > 0)) {
      return std::nullopt;
    }
  }
  return pads;
}

void fold_padding(Program& program, Operation& reader, const Operation& pad) {
  const Call call(program, reader);
  if (!pad.is("Pad") || reader.inputs[0] != pad.outputs[0] ||
      !(reader.is("Conv") || reader.is("MaxPool") || reader.is("AveragePool")) ||
      call.flag("ceil_mode") || reader.outputs.size() > 1) {
    return;
  }
  const ops::Padding padding = ops::padding_of(call.of(pad));
  const float neutral = reader.is("MaxPool") ? -std::numeric_limits<float>::infinity() : 0;
  const auto is_padded = [&](size_t axis) {
    return padding.before[axis] != 0 || padding.after[axis] != 0;
  };
  if (padding.mode != ops::Padding::Mode::constant || padding.value != neutral || is_padded(0) ||
      is_padded(1)) {
    return;
  }
  if (const std::optional<Shape> pads = joint_pads(call, padding)) {
    auto attributes = reader.node->attributes;
    attributes.erase("auto_pad");
    attributes["pads"] = *pads;
    attributes["count_include_pad"] = int64_t{1};
    reader.inputs[0] = pad.inputs[0];
    redefine(program, reader, reader.definition->name, std::move(attributes));
  }
}

}  // namespace

void redefine(Program& program, Operation& operation, std::string_view op_type,
              Attributes attributes) {
  operation.node = program.make_node(*operation.node, std::move(attributes));
  operation.definition = find_operator(op_type);
  operation.kernel = operation.definition->body.bind(Call(program, operation)).kernel;
}

void simplify(Program& program) {
  std::vector<const Operation*> producers(program.values.size());
  for (Operation& operation : program.operations) {
    for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
      const ValueId input = operation.inputs[slot];
      if (const Operation* producer = input == no_value ? nullptr : producers[input]) {
        join_gate(program, operation, *producer);
        fold_padding(program, operation, *producer);
      }
    }
    producers[operation.outputs[0]] = &operation;
  }
  prune(program);
}

}  // namespace runoff::engine
