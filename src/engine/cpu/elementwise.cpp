// The activations and the arithmetic that fusion left alone. They keep the layout that they find.
#include "engine/cpu/kernels.h"
#include "engine/cpu/loops.h"
#include "engine/cpu/simd.h"
#include "engine/ops/axes.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cpu {
namespace {

// Every value is dense along its innermost axis, so the strides of the columns are 0 or 1.
Operand operand_of(const Loops& loops, const Loops::Part& part, const Buffers& buffers,
                   size_t slot) {
  return {buffers.input<float>(slot) + part.offsets[1 + slot], loops.rows().strides[1 + slot],
          loops.columns().strides[1 + slot] == 0};
}

Area area_of(const Loops& loops, const Loops::Part& part, const Buffers& buffers) {
  return {buffers.output<float>() + part.offsets[0], loops.rows().strides[0], part.rows,
          part.columns};
}

bool accepts_activation(const Call& call) {
  return ops::activation_of(call).has_value();
}

Layouts activation_layouts(const Call& call) {
  return {{call.input(0).layout}, call.input(0).layout};
}

Routine prepare_activation(const Call& call, const Target& target) {
  const Loops loops(call.shape(0), {call.output().strides(), call.input(0).strides()});
  const Kernel kernel = [function = ops::activation_of(call).value_or(Activation()), loops,
                         &simd = target.simd](const Buffers& buffers) {
    loops.each(*buffers.pool, [&](const Loops::Part& part) {
      simd.activate(function, operand_of(loops, part, buffers, 0), {},
                    area_of(loops, part, buffers));
    });
  };
  return {kernel, "elementwise"};
}

// An operand's shape with as many axes as the output has.
Shape padded_shape(const Call& call, size_t slot) {
  Shape shape = call.shape(slot);
  shape.insert(shape.begin(), call.output().type.shape.size() - shape.size(), 1);
  return shape;
}

Layouts arithmetic_layouts(const Call& call) {
  Layouts wanted{{Layout::standard, Layout::standard}};
  for (const size_t slot : {0, 1}) {
    const Shape padded = padded_shape(call, slot);
    if (padded != call.shape(slot)) {
      // Its own axis 1 is not the output's, so it serves only as it is.
      if (!layouts_agree(padded)) {
        return {};
      }
    } else if (call.input(slot).layout == Layout::channels_last) {
      wanted.output = Layout::channels_last;
    }
  }
  for (const size_t slot : {0, 1}) {
    if (padded_shape(call, slot) == call.shape(slot)) {
      wanted.inputs[slot] = wanted.output;
    }
  }
  return wanted;
}

Arithmetic arithmetic_of(const Operation& operation) {
  using enum Arithmetic;
  constexpr auto names = std::to_array<std::pair<std::string_view, Arithmetic>>({{"Add", add},
                                                                                 {"Sub", subtract},
                                                                                 {"Mul", multiply},
                                                                                 {"Div", divide},
                                                                                 {"Max", maximum},
                                                                                 {"Min", minimum}});
  for (const auto& [name, kind] : names) {
    if (operation.is(name)) {
      return kind;
    }
  }
  return leak;
}

Routine prepare_arithmetic(const Call& call, const Target& target) {
  const Shape& shape = call.output().type.shape;
  const auto strides = [&](size_t slot) {
    return ops::broadcast_strides(call.shape(slot), shape, call.input(slot).strides());
  };
  const Loops loops(shape, {call.output().strides(), strides(0), strides(1)});
  const Kernel kernel = [kind = arithmetic_of(call.operation()), loops,
                         &simd = target.simd](const Buffers& buffers) {
    loops.each(*buffers.pool, [&](const Loops::Part& part) {
      simd.combine(kind, operand_of(loops, part, buffers, 0), operand_of(loops, part, buffers, 1),
                   area_of(loops, part, buffers));
    });
  };
  return {kernel, "elementwise"};
}

}  // namespace

const FastKernel activation{.accepts = accepts_activation,
                            .layouts = activation_layouts,
                            .prepare = prepare_activation,
                            .may_overwrite = true};
const FastKernel arithmetic{.accepts = [](const Call& call) { return call.input_count() == 2; },
                            .layouts = arithmetic_layouts,
                            .prepare = prepare_arithmetic,
                            .may_overwrite = true};

}  // namespace runoff::engine::cpu
