// The activations and the arithmetic that fusion left alone. They keep the layout that they find.
#include <array>

#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"
#include "engine/ops/axes.h"
#include "engine/ops/ops.h"

namespace runoff::engine::cpu {
namespace {

constexpr double cycles_per_element = 0.5;

bool accepts_activation(const Call& call) {
  return ops::activation_of(call).has_value();
}

Layouts activation_layouts(const Call& call) {
  return {{call.input(0).layout}, call.input(0).layout};
}

Routine prepare_activation(const Call& call, const Target& target) {
  const Kernel kernel = [function = ops::activation_of(call).value_or(Activation()),
                         count = element_count(call.shape(0)),
                         &simd = target.simd](const Buffers& buffers) {
    const double cycles = cycles_per_element * static_cast<double>(count);
    for_ranges(*buffers.pool, count, cycles, [&](Range range) {
      simd.activate(function, buffers.input<float>(0) + range.first,
                    buffers.output<float>() + range.first, range.size());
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

struct Axis {
  int64_t size;
  std::array<int64_t, 2> strides;
};

// The output's axes in memory, innermost first. Those that both operands run through as one are
// merged, so the innermost is as long as can be, and its strides are 0 or 1.
std::vector<Axis> merged_axes(const Call& call) {
  const Layout layout = call.output().layout;
  const Shape sizes = stored_shape(call.output().type.shape, layout);
  const Shape left = ops::broadcast_strides(stored_shape(padded_shape(call, 0), layout), sizes);
  const Shape right = ops::broadcast_strides(stored_shape(padded_shape(call, 1), layout), sizes);
  std::vector<Axis> axes;
  for (size_t index = sizes.size(); index-- > 0;) {
    if (sizes[index] == 1) {
      continue;
    }
    if (!axes.empty() && left[index] == axes.back().strides[0] * axes.back().size &&
        right[index] == axes.back().strides[1] * axes.back().size) {
      axes.back().size *= sizes[index];
    } else {
      axes.push_back({sizes[index], {left[index], right[index]}});
    }
  }
  return axes.empty() ? std::vector<Axis>{{1, {0, 0}}} : axes;
}

Arithmetic arithmetic_of(const Operation& operation) {
  if (operation.is("Add")) {
    return Arithmetic::add;
  }
  if (operation.is("Sub")) {
    return Arithmetic::subtract;
  }
  return operation.is("Mul") ? Arithmetic::multiply : Arithmetic::divide;
}

struct Combination {
  const Simd& simd;
  Arithmetic arithmetic;
  std::vector<Axis> axes;
  int64_t count;

  void operator()(const Buffers& buffers) const {
    const double cycles = cycles_per_element * static_cast<double>(count);
    for_ranges(*buffers.pool, count, cycles, [&](Range range) {
      for (int64_t next = range.first; next < range.last;) {
        const int64_t length = std::min(axes[0].size - next % axes[0].size, range.last - next);
        simd.combine(arithmetic, operand(buffers, 0, next), operand(buffers, 1, next),
                     buffers.output<float>() + next, length);
        next += length;
      }
    });
  }

  Operand operand(const Buffers& buffers, size_t slot, int64_t index) const {
    const auto* data = buffers.input<float>(slot);
    for (const Axis& axis : axes) {
      data += index % axis.size * axis.strides[slot];
      index /= axis.size;
    }
    return {data, axes[0].strides[slot] == 0};
  }
};

Routine prepare_arithmetic(const Call& call, const Target& target) {
  return {Combination{target.simd, arithmetic_of(call.operation()), merged_axes(call),
                      element_count(call.output().type.shape)},
          "elementwise"};
}

}  // namespace

const FastKernel activation{accepts_activation, activation_layouts, prepare_activation};
const FastKernel arithmetic{[](const Call&) { return true; }, arithmetic_layouts,
                            prepare_arithmetic};

}  // namespace runoff::engine::cpu
