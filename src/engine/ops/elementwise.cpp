// Arithmetic with broadcasting.
#include <cmath>
#include <functional>

#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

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
        output[index] = convert<T>(
            function(convert<Native<T>>(left[offsets[0]]), convert<Native<T>>(right[offsets[1]])));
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

}  // namespace

Binding add(const Call& call) {
  return binary<Wrapping<std::plus<>>>(call);
}

Binding sub(const Call& call) {
  return binary<Wrapping<std::minus<>>>(call);
}

Binding mul(const Call& call) {
  return binary<Wrapping<std::multiplies<>>>(call);
}

Binding div(const Call& call) {
  return binary<Divide>(call);
}

Binding mod(const Call& call) {
  return binary(call, Remainder{.floored = !call.flag("fmod")});
}

Binding max(const Call& call) {
  return extreme(call, true);
}

Binding min(const Call& call) {
  return extreme(call, false);
}

Binding prelu(const Call& call) {
  call.require_float32();
  const Shape& shape = call.shape(0);
  const StridedWalk<1> slopes(shape, {broadcast_strides(call.shape(1), shape)});
  return {{call.type(0)}, [slopes](const Buffers& buffers) {
            slopes.each([&](int64_t index, const auto& at) {
              const float value = buffers.input<float>(0)[index];
              buffers.output<float>()[index] =
                  value < 0 ? value * buffers.input<float>(1)[at[0]] : value;
            });
          }};
}

// The exponent may have another type than the base.
Binding pow(const Call& call) {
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

}  // namespace runoff::engine::ops
