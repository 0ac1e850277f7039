// The activations and the arithmetic that fusion left alone. They keep the layout that they find.
#include <utility>

#include "base/strided.h"
#include "engine/cpu/kernels.h"
#include "engine/cpu/loops.h"
#include "engine/cpu/simd.h"
#include "engine/ops/axes.h"
#include "engine/ops/ops.h"
#include "engine/strided.h"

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

// For an operand that repeats along some of the last axes, when what is left to run along is
// shorter than a vector, as with pairs of coordinates. It is written out for a block of those axes.
class BlockArithmetic {
 public:
  static constexpr int64_t most_floats = 512;

  // The block has the axes from `first` on. The output is dense.
  BlockArithmetic(const Call& call, const std::array<Shape, 2>& strides, size_t first,
                  const Simd& simd)
      : simd_(simd), kind_(arithmetic_of(call.operation())) {
    const Shape& shape = call.output().type.shape;
    blocks_ = ops::span_of(shape, 0, first);
    for (const size_t slot : {0, 1}) {
      Side& side = sides_[slot];
      side.blocks =
          Strided::of(ops::sizes_of(shape, 0, first), strides[slot]).stack(0).value_or(Stack());
      StridedWalk<1>(ops::sizes_of(shape, first, shape.size()),
                     {ops::sizes_of(strides[slot], first, shape.size())})
          .each([&](int64_t index, const auto& offset) {
            side.offsets.push_back(offset[0]);
            side.is_dense = side.is_dense && offset[0] == index;
          });
    }
  }

  void operator()(const Buffers& buffers) const {
    const int64_t size = std::ssize(sides_[0].offsets);
    for_ranges(*buffers.pool, blocks_, static_cast<double>(blocks_ * size), [&](Range range) {
      std::array<std::array<float, most_floats>, 2> copies;
      std::array<const float*, 2> copied{};
      const auto operand = [&](size_t slot, int64_t block) {
        const Side& side = sides_[slot];
        const float* source = buffers.input<float>(slot) + side.blocks.start(block);
        if (!side.is_dense && std::exchange(copied[slot], source) != source) {
          std::ranges::transform(side.offsets, copies[slot].begin(),
                                 [&](int64_t offset) { return source[offset]; });
        }
        return Operand{side.is_dense ? source : copies[slot].data()};
      };
      for (int64_t block = range.first; block < range.last; ++block) {
        simd_.combine(kind_, operand(0, block), operand(1, block),
                      {buffers.output<float>() + block * size, 0, 1, size});
      }
    });
  }

 private:
  struct Side {
    Stack blocks;
    std::vector<int64_t> offsets;
    bool is_dense = true;
  };

  const Simd& simd_;
  Arithmetic kind_;
  int64_t blocks_ = 0;
  std::array<Side, 2> sides_;
};

Routine prepare_arithmetic(const Call& call, const Target& target) {
  const Shape& shape = call.output().type.shape;
  const auto strides = [&](size_t slot) {
    return ops::broadcast_strides(call.shape(slot), shape, call.input(slot).strides());
  };
  const Loops loops(shape, {call.output().strides(), strides(0), strides(1)});
  size_t first = shape.size();
  while (first > 0 &&
         ops::span_of(shape, first - 1, shape.size()) <= BlockArithmetic::most_floats) {
    --first;
  }
  const int64_t lanes = target.simd.lanes;
  if (loops.columns().size < lanes && call.output().layout == Layout::standard &&
      ops::span_of(shape, first, shape.size()) > lanes) {
    return {BlockArithmetic(call, {strides(0), strides(1)}, first, target.simd), "elementwise"};
  }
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
