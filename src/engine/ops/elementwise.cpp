// Arithmetic with broadcasting.
#include <cmath>
#include <functional>

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

// Applies a standard functor so that integers wrap around instead of overflowing.
template <class Functor>
struct Wrapping {
  template <class T>
  T operator()(T left, T right) const {
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    return static_cast<T>(Functor{}(convert<Wide>(left), convert<Wide>(right)));
  }
};

struct Divide {
  template <class T>
  T operator()(T left, T right) const {
    if constexpr (std::is_integral_v<T>) {
      if (right == 0) {
        throw InputError("an integer is divided by zero");
      }
      // The lowest value over -1 would trap.
      if (std::is_signed_v<T> && right == static_cast<T>(-1)) {
        return Wrapping<std::minus<>>{}(T{0}, left);
      }
    }
    return static_cast<T>(left / right);
  }
};

// `floored` gives the result the divisor's sign, and otherwise it has the dividend's.
struct Remainder {
  bool floored;

  template <class T>
  T operator()(T left, T right) const {
    T rest = 0;
    if constexpr (std::is_integral_v<T>) {
      const T whole = Wrapping<std::multiplies<>>{}(Divide{}(left, right), right);
      rest = Wrapping<std::minus<>>{}(left, whole);
    } else {
      rest = std::fmod(left, right);
      rest = floored && rest == 0 ? std::copysign(T{0}, right) : rest;
    }
    return floored && rest != 0 && (rest > 0) != (right > 0) ? static_cast<T>(rest + right) : rest;
  }
};

template <class Function>
Binding binary(const Call& call, Function function = {}) {
  const DType dtype = call.common_dtype();
  const Broadcast<2> both = broadcast_inputs<2>(call);
  Kernel kernel = for_number(dtype, [&]<class T>(T) {
    return [walk = both.walk, function](const Buffers& buffers) {
      const T* left = buffers.input<T>(0);
      const T* right = buffers.input<T>(1);
      T* output = buffers.output<T>();
      walk.each([&](int64_t index, const auto& offsets) {
        output[index] = function(left[offsets[0]], right[offsets[1]]);
      });
    };
  });
  return {{{dtype, both.shape}}, std::move(kernel)};
}

// Of any number of inputs. Keeps NaN from any of them.
Binding extreme(const Call& call, bool highest) {
  Shape shape;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    shape = broadcast_shapes(shape, call.shape(slot));
  }
  std::vector<StridedWalk<1>> walks;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    walks.push_back({shape, {broadcast_strides(call.shape(slot), shape)}});
  }
  Kernel kernel = for_number(call.common_dtype(), [&]<class T>(T) {
    return [walks, highest](const Buffers& buffers) {
      T* output = buffers.output<T>();
      for (size_t slot = 0; slot < walks.size(); ++slot) {
        walks[slot].each([&](int64_t index, const auto& at) {
          const T value = buffers.input<T>(slot)[at[0]];
          output[index] = slot == 0 ? value : more_extreme(output[index], value, highest);
        });
      }
    };
  });
  return {{{call.dtype(0), shape}}, std::move(kernel)};
}

// Exact until it wraps around. A negative power is rounded towards zero.
int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) {
    return 0;
  }
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits /= 2, factor *= factor) {
    result *= bits % 2 == 1 ? factor : 1;
  }
  return static_cast<int64_t>(result);
}

template <class T>
T element(DType dtype, const std::byte* data, int64_t index) {
  return visit_dtype(dtype, [&]<class Element>(Element) {
    return convert<T>(reinterpret_cast<const Element*>(data)[index]);
  });
}

Binding add(const Call& call) {
  return binary<Wrapping<std::plus<>>>(call);
}

Binding sub(const Call& call) {
  return binary<Wrapping<std::minus<>>>(call);
}

Binding mul(const Call& call) {
  return binary<Wrapping<std::multiplies<>>>(call);
}

Binding quotient(const Call& call) {
  return binary<Divide>(call);
}

Binding mod(const Call& call) {
  return binary(call, Remainder{.floored = !call.flag("fmod")});
}

Binding highest_of(const Call& call) {
  return extreme(call, true);
}

Binding lowest_of(const Call& call) {
  return extreme(call, false);
}

Binding prelu(const Call& call) {
  broadcast_strides(call.shape(1), call.shape(0));  // Throws unless the slopes alone broadcast.
  return binary(call, []<class T>(T value, T slope) {
    return convert<double>(value) < 0 ? Wrapping<std::multiplies<>>{}(value, slope) : value;
  });
}

// The exponent may have another type than the base.
Binding power(const Call& call) {
  const Broadcast<2> both = broadcast_inputs<2>(call);
  const DType dtype = call.dtype(1);
  const bool integral = !is_floating(call.dtype(0)) && !is_floating(dtype);
  Kernel kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return [walk = both.walk, dtype, integral](const Buffers& buffers) {
      walk.each([&](int64_t index, const auto& at) {
        const T base = buffers.input<T>(0)[at[0]];
        const std::byte* exponents = buffers.inputs[1];
        buffers.output<T>()[index] =
            integral ? convert<T>(integer_power(convert<int64_t>(base),
                                                element<int64_t>(dtype, exponents, at[1])))
                     : convert<T>(std::pow(convert<double>(base),
                                           element<double>(dtype, exponents, at[1])));
      });
    };
  });
  return {{{call.dtype(0), both.shape}}, std::move(kernel)};
}

Ids sum_or_mean(const Call& call, Builder& builder) {
  call.common_dtype();
  ValueId total = call.id(0);
  for (size_t slot = 1; slot < call.input_count(); ++slot) {
    total = builder.emit("Add", {total, call.id(slot)});
  }
  const auto count = static_cast<double>(call.input_count());
  return {call.operation().is("Sum") ? total : builder.with_number("Div", total, count)};
}

// The function gets signed integers with their sign extended.
Binding on_bits(const Call& call, std::function<uint64_t(uint64_t, uint64_t)> function) {
  const Broadcast<2> both = broadcast_inputs<2>(call);
  Kernel kernel = for_integer(call.common_dtype(), [&]<class T>(T) {
    return [walk = both.walk, function](const Buffers& buffers) {
      walk.each([&](int64_t index, const auto& at) {
        buffers.output<T>()[index] =
            convert<T>(function(convert<uint64_t>(buffers.input<T>(0)[at[0]]),
                                convert<uint64_t>(buffers.input<T>(1)[at[1]])));
      });
    };
  });
  return {{{call.dtype(0), both.shape}}, std::move(kernel)};
}

template <class Function>
Binding bitwise(const Call& call) {
  return on_bits(call, Function());
}

Ids bitwise_not(const Call& call, Builder& builder) {
  const Tensor ones = Tensor::of(call.dtype(0), {}, Shape{-1});
  return {builder.emit("BitwiseXor", {call.id(0), builder.constant(ones)})};
}

Binding bit_shift(const Call& call) {
  constexpr uint64_t bits = 64;
  call.node().require<std::string>("direction");
  if (call.choice("direction", {"LEFT", "RIGHT"}) == 0) {
    return on_bits(call, [](uint64_t value, uint64_t by) { return by < bits ? value << by : 0; });
  }
  return on_bits(call, [is_unsigned = call.dtype(0) == DType::uint64](uint64_t value, uint64_t by) {
    const uint64_t fill = is_unsigned ? 0 : 0 - (value >> (bits - 1));
    return by < bits ? ((value ^ fill) >> by) ^ fill : fill;
  });
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Add", 7, 2, add, elementwise},
      {"BitShift", 11, 2, bit_shift, elementwise},
      {"BitwiseAnd", 18, 2, bitwise<std::bit_and<uint64_t>>, elementwise},
      {"BitwiseNot", 18, 1, bitwise_not, elementwise},
      {"BitwiseOr", 18, 2, bitwise<std::bit_or<uint64_t>>, elementwise},
      {"BitwiseXor", 18, 2, bitwise<std::bit_xor<uint64_t>>, elementwise},
      {"Div", 7, 2, quotient, elementwise},
      {"Max", 6, variadic, highest_of, elementwise},
      {"Mean", 6, variadic, sum_or_mean},
      {"Min", 6, variadic, lowest_of, elementwise},
      {"Mod", 10, 2, mod, elementwise},
      {"Mul", 7, 2, mul, elementwise},
      {"PRelu", 7, 2, prelu},
      {"Pow", 7, 2, power, elementwise},
      {"Sub", 7, 2, sub, elementwise},
      {"Sum", 6, variadic, sum_or_mean},
  };
}

}  // namespace runoff::engine::ops
