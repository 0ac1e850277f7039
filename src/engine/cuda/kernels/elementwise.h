// Kernels with a thread for each element of their output: arithmetic, copies and gathering.
#pragma once

#include "engine/cuda/kernels/walk.h"

namespace runoff::engine::cuda {

RUNOFF_DEVICE float clamped(float value, float lowest, float highest) {
  const float raised = value < lowest ? lowest : value;
  return raised > highest ? highest : raised;
}

// NaN passes through all of them.
RUNOFF_DEVICE float activated(const Activation& function, float x) {
  using Kind = Activation::Kind;
  switch (function.kind) {
    case Kind::none:
      return x;
    case Kind::clamp:
      return clamped(x, function.lowest, function.highest);
    case Kind::sigmoid:
    case Kind::silu:
      return (function.kind == Kind::silu ? x : 1) / (1 + expf(-x));
    case Kind::tanh:
      return tanhf(x);
    case Kind::hard_sigmoid:
    case Kind::hard_swish:
      return (function.kind == Kind::hard_swish ? x : 1) *
             clamped(x * function.slope + function.intercept, 0, 1);
    case Kind::leaky_relu:
      return x < 0 ? x * function.slope : x;
    case Kind::gelu:
      return x / 2 * erfcf(-x * 0.70710678F);
    default:
      return x / 2 *
             (1 + tanhf(static_cast<float>(gelu_slope) * x *
                        (1 + static_cast<float>(gelu_cube) * x * x)));
  }
}

template <class T>
RUNOFF_DEVICE T more_extreme(T best, T value, bool highest) {
  // NOLINTNEXTLINE(misc-redundant-expression): it finds NaN, in any type and on any device.
  return (highest ? value > best : value < best) || value != value ? value : best;
}

enum class Element : int32_t { float32, int64, int32, uint8, truth };

enum class Function : int32_t {
  // On integers too.
  convert,
  add,
  subtract,
  multiply,
  highest,
  lowest,
  choose,
  equal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  both,
  either,
  differ,
  deny,
  // On floats alone.
  divide,
  power,
  leak,
  negate,
  absolute,
  sign,
  root,
  invert,
  exponential,
  logarithm,
  erf,
  floor,
  ceiling,
  sine,
  cosine,
  is_nan,
  activate,
  gate
};

// A function of up to three operands, which are broadcast.
struct Map : Unshared {
  uint32_t count;
  Function function;
  // For `activate`, and for `gate`, which multiplies by its slope.
  Activation activation;
  // Whether it computes in int64, and not in float32.
  bool is_whole;
  Global<const std::byte> inputs[3];
  Element types[3];
  Walk<6, 3> walk;
  Global<std::byte> output;
  Element output_type;

  template <class T>
  RUNOFF_DEVICE T load(int slot, uint32_t at) const {
    if (!inputs[slot].is_given()) {
      return 0;
    }
    switch (types[slot]) {
      case Element::float32:
        return static_cast<T>(inputs[slot].as<const float>()[at]);
      case Element::int64:
        return static_cast<T>(inputs[slot].as<const int64_t>()[at]);
      case Element::int32:
        return static_cast<T>(inputs[slot].as<const int32_t>()[at]);
      default:
        const uint8_t byte = inputs[slot].as<const uint8_t>()[at];
        return static_cast<T>(types[slot] == Element::truth ? byte != 0 : byte);
    }
  }

  // Integers wrap around in `Wide`.
  template <class T, class Wide>
  RUNOFF_DEVICE T combine(T a, T b, T c) const {
    switch (function) {
      case Function::add:
        return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
      case Function::subtract:
        return static_cast<T>(static_cast<Wide>(a) - static_cast<Wide>(b));
      case Function::multiply:
        return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
      case Function::highest:
      case Function::lowest:
        return more_extreme(a, b, function == Function::highest);
      case Function::choose:
        return a != 0 ? b : c;
      case Function::equal:
        return a == b;
      case Function::less:
        return a < b;
      case Function::less_or_equal:
        return a <= b;
      case Function::greater:
        return a > b;
      case Function::greater_or_equal:
        return a >= b;
      case Function::both:
        return a != 0 && b != 0;
      case Function::either:
        return a != 0 || b != 0;
      case Function::differ:
        return a != b;
      case Function::deny:
        return a == 0;
      default:
        return a;
    }
  }

  RUNOFF_DEVICE float compute(float a, float b, float c) const {
    switch (function) {
      case Function::divide:
        return a / b;
      case Function::power:
        return b == 2 ? a * a : powf(a, b);
      case Function::leak:
        return a < 0 ? a * b : a;
      case Function::negate:
        return -a;
      case Function::absolute:
        return fabsf(a);
      case Function::sign:
        return a > 0 ? 1 : a < 0 ? -1 : a;
      case Function::root:
        return sqrtf(a);
      case Function::invert:
        return 1 / a;
      case Function::exponential:
        return expf(a);
      case Function::logarithm:
        return logf(a);
      case Function::erf:
        return erff(a);
      case Function::floor:
        return floorf(a);
      case Function::ceiling:
        return ceilf(a);
      case Function::sine:
        return sinf(a);
      case Function::cosine:
        return cosf(a);
      case Function::is_nan:
        return a != a ? 1 : 0;
      case Function::activate:
        return activated(activation, a);
      case Function::gate:
        return a * activation_slope(activation, b);
      default:
        return combine<float, float>(a, b, c);
    }
  }

  RUNOFF_DEVICE void store(int64_t value, uint32_t at) const {
    switch (output_type) {
      case Element::int64:
        output.as<int64_t>()[at] = value;
        break;
      case Element::int32:
        output.as<int32_t>()[at] = static_cast<int32_t>(value);
        break;
      default:
        output.as<uint8_t>()[at] = output_type == Element::truth ? value != 0 : value;
    }
  }

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      const Offsets<3> at = walk.at(index);
      if (is_whole) {
        return store(
            combine<int64_t, uint64_t>(load<int64_t>(0, at.of[0]), load<int64_t>(1, at.of[1]),
                                       load<int64_t>(2, at.of[2])),
            index);
      }
      const float value =
          compute(load<float>(0, at.of[0]), load<float>(1, at.of[1]), load<float>(2, at.of[2]));
      if (output_type == Element::float32) {
        output.as<float>()[index] = value;
      } else {
        output.as<uint8_t>()[index] = value != 0;
      }
    });
  }
};

// Of 1, 2, 4 or 8 bytes. Without a source it writes the low bits of `filler`.
struct Mover {
  uint32_t element_bytes;
  Global<const std::byte> source;
  Global<std::byte> target;
  uint64_t filler;

  template <class Bits>
  RUNOFF_DEVICE void move_as(size_t from, size_t to) const {
    target.as<Bits>()[to] =
        source.is_given() ? source.as<const Bits>()[from] : static_cast<Bits>(filler);
  }

  RUNOFF_DEVICE void move(size_t from, size_t to) const {
    element_bytes == 4   ? move_as<uint32_t>(from, to)
    : element_bytes == 8 ? move_as<uint64_t>(from, to)
    : element_bytes == 2 ? move_as<uint16_t>(from, to)
                         : move_as<uint8_t>(from, to);
  }
};

struct Copy : Unshared {
  uint32_t count;
  Mover mover;
  // In the source and the target.
  Walk<6, 2> walk;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      const Offsets<2> at = walk.at(index);
      mover.move(at.of[0], at.of[1]);
    });
  }
};

struct Positions {
  Global<const std::byte> values;
  bool is_wide;
  // Is set to 1 by one that is out of range, which then counts as 0.
  Global<uint32_t> fault;

  RUNOFF_DEVICE size_t within(uint32_t index, int64_t size) const {
    const int64_t given =
        is_wide ? values.as<const int64_t>()[index] : values.as<const int32_t>()[index];
    if (given < -size || given >= size) {
      fault[0] = 1;
      return 0;
    }
    return given < 0 ? given + size : given;
  }
};

// Takes rows of a table, each by a tuple of positions. The table may have any size.
struct Gather : Unshared {
  static constexpr int most_axes = 4;

  uint32_t count;
  Mover mover;
  Positions positions;
  // The output is [outer][rows][length].
  Divisor length, rows;
  int axes;
  int64_t sizes[most_axes];

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    block.each_element(count, [&](uint32_t index) {
      uint32_t outer = index;
      const uint32_t column = length.take(outer);
      const uint32_t tuple = rows.take(outer);
      size_t row = outer;
      RUNOFF_IN_REGISTERS
      for (int axis = 0; axis < most_axes; ++axis) {
        if (axis < axes) {
          row = row * sizes[axis] + positions.within(tuple * axes + axis, sizes[axis]);
        }
      }
      mover.move(row * length.size + column, index);
    });
  }
};

}  // namespace runoff::engine::cuda
