// Plain mathematics on one element.
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

template <double (*function)(double)>
Binding real_function(const Call& call) {
  return map_real(call, function);
}

double inverse_of(double value) {
  return 1 / value;
}

template <class T>
T negative(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(0 - static_cast<uint64_t>(value));
  } else {
    return -value;
  }
}

Binding absolute(const Call& call) {
  return map_exactly(
      call, []<class T>(T value) -> T { return value > T{0} ? value : T{0} + negative(value); });
}

Binding neg(const Call& call) {
  return map_exactly(call, [](auto value) { return negative(value); });
}

Binding sign(const Call& call) {
  return map_exactly(call, []<class T>(T value) -> T {
    const auto real = static_cast<double>(value);
    return real > 0 ? T{1} : real < 0 ? negative(T{1}) : value;
  });
}

}  // namespace

Operators unary_operators() {
  return {
      {"Abs", 6, 1, absolute, elementwise},
      {"Acos", 7, 1, real_function<std::acos>, elementwise},
      {"Acosh", 9, 1, real_function<std::acosh>, elementwise},
      {"Asin", 7, 1, real_function<std::asin>, elementwise},
      {"Asinh", 9, 1, real_function<std::asinh>, elementwise},
      {"Atan", 7, 1, real_function<std::atan>, elementwise},
      {"Atanh", 9, 1, real_function<std::atanh>, elementwise},
      {"Ceil", 6, 1, real_function<std::ceil>, elementwise},
      {"Cos", 7, 1, real_function<std::cos>, elementwise},
      {"Cosh", 9, 1, real_function<std::cosh>, elementwise},
      {"Erf", 9, 1, real_function<std::erf>, elementwise},
      {"Exp", 6, 1, real_function<std::exp>, elementwise},
      {"Expm1", 29, 1, real_function<std::expm1>, elementwise},
      {"Floor", 6, 1, real_function<std::floor>, elementwise},
      {"Log", 6, 1, real_function<std::log>, elementwise},
      {"Log1p", 29, 1, real_function<std::log1p>, elementwise},
      {"Neg", 6, 1, neg, elementwise},
      {"Reciprocal", 6, 1, real_function<inverse_of>, elementwise},
      {"Round", 11, 1, real_function<std::nearbyint>, elementwise},
      {"Sign", 9, 1, sign, elementwise},
      {"Sin", 7, 1, real_function<std::sin>, elementwise},
      {"Sinh", 9, 1, real_function<std::sinh>, elementwise},
      {"Sqrt", 6, 1, real_function<std::sqrt>, elementwise},
      {"Tan", 7, 1, real_function<std::tan>, elementwise},
      {"Tanh", 1, 1, real_function<std::tanh>, elementwise},
  };
}

}  // namespace runoff::engine::ops
