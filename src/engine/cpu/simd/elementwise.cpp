// Activations and arithmetic over rows of floats.
#include "engine/cpu/simd/exponential.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

// The relative error is under 4e-7. Results below 2e-38 become 0.
HWY_INLINE Vector sigmoid(Vector x) {
  constexpr float reach = exponent_reach;
  const Exponential e = exponential(clamp(hn::Neg(x), splat(-reach), splat(reach)));
  const Vector sum = hn::Add(hn::MulAdd(e.power, e.excess, e.power), splat(1));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-reach)), hn::Div(splat(1), sum));
}

// t / (t + 2) with t = e^2|x| - 1, which does not cancel near 0. The relative error is under 4e-7.
HWY_INLINE Vector tanh(Vector x) {
  constexpr float saturated = 20;
  const Exponential e = exponential(clamp(hn::Abs(hn::Add(x, x)), splat(0), splat(saturated)));
  const Vector t = hn::MulAdd(e.power, e.excess, hn::Sub(e.power, splat(1)));
  return hn::CopySign(hn::Div(t, hn::Add(t, splat(2))), x);
}

HWY_INLINE Vector leak(Vector x, Vector slope) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(x, slope), x);
}

template <Activation::Kind kind>
HWY_INLINE Vector apply(const Activation& activation, Vector x) {
  using Kind = Activation::Kind;
  if constexpr (kind == Kind::sigmoid) {
    return sigmoid(x);
  } else if constexpr (kind == Kind::tanh) {
    return tanh(x);
  } else if constexpr (kind == Kind::hard_sigmoid || kind == Kind::hard_swish) {
    const Vector line = hn::MulAdd(x, splat(activation.slope), splat(activation.intercept));
    const Vector gate = clamp(line, splat(0), splat(1));
    return kind == Kind::hard_swish ? hn::Mul(x, gate) : gate;
  } else if constexpr (kind == Kind::leaky_relu) {
    return leak(x, splat(activation.slope));
  } else {
    return clamp(x, clamp_of(activation));
  }
}

// GELU is max(x, 0) - |x| * tail(|x|). These are minimax polynomials for log2(tail) in its two
// forms. The result is off by less than 3e-7, or by 2e-7 of x if that is more.
constexpr float exact_tail[] = {2.65735189e-05F,
                                -0.000711012996F,
                                0.00788567702F,
                                -0.0531052179F,
                                -0.459001827F,
                                -1.15112768F,
                                -1};
constexpr float tanh_tail[] = {-2.64826856e-05F, 0.000433711875F, -0.00237184685F,
                               0.0035212944F,    0.00424221145F,  -0.0497389778F,
                               -0.459633053F,    -1.15107239F,    -1};

template <size_t Terms, size_t Count>
HWY_INLINE void apply_gelu(const float (&tail)[Terms], Vector (&values)[Count]) {
  // Here the tail is under 1e-15.
  constexpr float reach = 8;
  Vector distances[Count];
  Vector tails[Count];
  RUNOFF_UNROLL
  for (size_t index = 0; index < Count; ++index) {
    distances[index] = at_most(hn::Abs(values[index]), splat(reach));
  }
  polynomial(tail, distances, tails);
  raise_two(tails);
  RUNOFF_UNROLL
  for (size_t index = 0; index < Count; ++index) {
    values[index] =
        hn::NegMulAdd(distances[index], tails[index], at_least(values[index], splat(0)));
  }
}

template <Activation::Kind kind, size_t Count>
HWY_INLINE void apply(const Activation& activation, Vector (&values)[Count]) {
  if constexpr (kind == Activation::Kind::silu) {
    // The relative error is under 5e-7 from -4 up, and under 5e-6 below. From -88.4 down, the
    // result is 0.
    Vector divisors[Count];
    one_plus_decay(values, divisors);
    RUNOFF_UNROLL
    for (size_t index = 0; index < Count; ++index) {
      values[index] = hn::Div(values[index], divisors[index]);
    }
  } else if constexpr (kind == Activation::Kind::gelu) {
    apply_gelu(exact_tail, values);
  } else if constexpr (kind == Activation::Kind::gelu_tanh) {
    apply_gelu(tanh_tail, values);
  } else {
    RUNOFF_UNROLL
    for (Vector& value : values) {
      value = apply<kind>(activation, value);
    }
  }
}

// The columns from `first` on, in steps of `count` floats, and `Rows` rows at a time while so many
// are left. The operands are copies, which the compiler knows that no store changes.
template <Activation::Kind kind, bool Adds, int64_t Rows>
HWY_INLINE void activate_columns(const Activation activation, Operand input, Operand addend,
                                 Area output, int64_t first, int64_t count, int64_t top = 0) {
  for (; top + Rows <= output.rows; top += Rows) {
    const float* source = input.data + top * input.stride;
    float* target = output.data + top * output.stride;
    for (int64_t column = first; column + count <= output.columns; column += count) {
      Vector values[Rows];
      RUNOFF_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        values[row] = load(source + row * input.stride + column, count);
      }
      apply<kind>(activation, values);
      RUNOFF_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        if constexpr (Adds) {
          const float* addends = addend.data + (top + row) * addend.stride;
          values[row] = hn::Add(values[row], load(addends + column, count));
        }
        store(values[row], target + row * output.stride + column, count);
      }
    }
  }
  if constexpr (Rows > 1) {
    activate_columns<kind, Adds, Rows - 1>(activation, input, addend, output, first, count, top);
  }
}

template <Activation::Kind kind, bool Adds>
void activate_area(const Activation& activation, const Operand& input, const Operand& addend,
                   const Area& output) {
  // As many as the registers hold.
  using Kind = Activation::Kind;
  constexpr bool is_long = kind == Kind::silu || kind == Kind::gelu || kind == Kind::gelu_tanh;
  constexpr int64_t rows = !is_long ? 1 : panel_vectors == 4 ? tile_rows : 3;
  activate_columns<kind, Adds, rows>(activation, input, addend, output, 0, lanes);
  if (const int64_t rest = output.columns % lanes; rest > 0) {
    activate_columns<kind, Adds, 1>(activation, input, addend, output, output.columns - rest, rest);
  }
}

template <Activation::Kind kind>
HWY_INLINE auto activator(bool adds) {
  return adds ? activate_area<kind, true> : activate_area<kind, false>;
}

HWY_INLINE auto activator(Activation::Kind kind, bool adds) {
  using enum Activation::Kind;
  switch (kind) {
    case sigmoid:
      return activator<sigmoid>(adds);
    case tanh:
      return activator<tanh>(adds);
    case silu:
      return activator<silu>(adds);
    case hard_sigmoid:
      return activator<hard_sigmoid>(adds);
    case hard_swish:
      return activator<hard_swish>(adds);
    case leaky_relu:
      return activator<leaky_relu>(adds);
    case gelu:
      return activator<gelu>(adds);
    case gelu_tanh:
      return activator<gelu_tanh>(adds);
    default:
      return activator<clamp>(adds);
  }
}

template <Arithmetic arithmetic>
HWY_INLINE Vector apply(Vector left, Vector right) {
  if constexpr (arithmetic == Arithmetic::add) {
    return hn::Add(left, right);
  } else if constexpr (arithmetic == Arithmetic::subtract) {
    return hn::Sub(left, right);
  } else if constexpr (arithmetic == Arithmetic::multiply) {
    return hn::Mul(left, right);
  } else if constexpr (arithmetic == Arithmetic::divide) {
    return hn::Div(left, right);
  } else if constexpr (arithmetic == Arithmetic::leak) {
    return leak(left, right);
  } else {
    const auto wins = arithmetic == Arithmetic::maximum ? hn::Gt(right, left) : hn::Lt(right, left);
    return hn::IfThenElse(hn::Or(wins, hn::IsNaN(right)), right, left);
  }
}

template <Arithmetic arithmetic>
void combine_area(Operand left, Operand right, Area output) {
  for (int64_t row = 0; row < output.rows; ++row) {
    float* target = output.data + row * output.stride;
    int64_t column = 0;
    for (; column + lanes <= output.columns; column += lanes) {
      store(apply<arithmetic>(load(left, row, column, lanes), load(right, row, column, lanes)),
            target + column);
    }
    if (const int64_t rest = output.columns - column; rest > 0) {
      store(apply<arithmetic>(load(left, row, column, rest), load(right, row, column, rest)),
            target + column, rest);
    }
  }
}

// Of each vector, `used` floats.
template <int64_t Vectors>
HWY_INLINE void mix_vectors(Operand planes, std::span<const float> weights, float bias,
                            float* output, int64_t column, int64_t used) {
  Vector sums[Vectors];
  RUNOFF_UNROLL
  for (Vector& sum : sums) {
    sum = splat(bias);
  }
  for (int64_t plane = 0; plane < std::ssize(weights); ++plane) {
    RUNOFF_UNROLL
    for (int64_t vector = 0; vector < Vectors; ++vector) {
      sums[vector] = hn::MulAdd(load(planes, plane, column + vector * lanes, used),
                                splat(weights[plane]), sums[vector]);
    }
  }
  RUNOFF_UNROLL
  for (int64_t vector = 0; vector < Vectors; ++vector) {
    store(sums[vector], output + column + vector * lanes, used);
  }
}

}  // namespace

void activate(const Activation& activation, const Operand& input, const Operand& addend,
              const Area& output) {
  activator(activation.kind, addend.data != nullptr)(activation, input, addend, output);
}

void combine(Arithmetic arithmetic, Operand left, Operand right, Area output) {
  using enum Arithmetic;
  switch (arithmetic) {
    case add:
      return combine_area<add>(left, right, output);
    case subtract:
      return combine_area<subtract>(left, right, output);
    case multiply:
      return combine_area<multiply>(left, right, output);
    case divide:
      return combine_area<divide>(left, right, output);
    case maximum:
      return combine_area<maximum>(left, right, output);
    case minimum:
      return combine_area<minimum>(left, right, output);
    default:
      return combine_area<leak>(left, right, output);
  }
}

void fill_where(const uint8_t* flags, std::array<int64_t, 2> strides, bool where, float filler,
                Area target) {
  for (int64_t row = 0; row < target.rows; ++row) {
    float* HWY_RESTRICT line = target.data + row * target.stride;
    const uint8_t* HWY_RESTRICT own = flags + row * strides[0];
    if (strides[1] == 0) {
      std::fill_n(line, (*own != 0) == where ? target.columns : 0, filler);
      continue;
    }
    for (int64_t column = 0; column < target.columns; ++column) {
      const float value = line[column];
      line[column] = (own[column] != 0) == where ? filler : value;
    }
  }
}

void mix_planes(Operand planes, std::span<const float> weights, float bias, Area output) {
  constexpr int64_t vectors = 8;
  int64_t column = 0;
  for (; column + vectors * lanes <= output.columns; column += vectors * lanes) {
    mix_vectors<vectors>(planes, weights, bias, output.data, column, lanes);
  }
  for (; column < output.columns; column += lanes) {
    mix_vectors<1>(planes, weights, bias, output.data, column, output.columns - column);
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
