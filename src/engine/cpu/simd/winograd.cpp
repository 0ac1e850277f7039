// The transforms of Winograd's F(m x m, r x r), derived at compile time from their points.
//
// Along one axis, m outputs of r taps take m + r - 1 products, one for each point: 0, pairs
// +-a, and infinity. With P(x) the product of (x - p) over the finite points, and Pp(x) the same
// without p's own factor:
//   the input's transform at p weighs the inputs by the coefficients of Pp (of P at infinity);
//   the filter's is its polynomial at p, over Pp(p) (its last tap at infinity);
//   output i is the sum of p^i times the product at p, and the last adds the one at infinity.
// The two points of a pair share their even and odd parts, which halves the work.
#include "engine/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

// Point 0 is 0, points 2k + 1 and 2k + 2 are pair k, and the last is infinity.
template <int Side>
struct Coefficients {
  static constexpr int pairs = Side / 2 - 1;

  // powers[k][i] is pair k's a^i.
  float powers[pairs][Side] = {};
  // products[k] is the product of (y - a^2) over the pairs other than k, lowest power of y first.
  // products[pairs] leaves none out.
  float products[pairs + 1][pairs + 1] = {};
  // 1 / Pp(p) for each pair, and then for 0.
  float scales[pairs + 1] = {};
};

// Points near 1 and closed under reciprocals keep the rounding errors low.
constexpr double pair_point(int side, bool doubled, int pair) {
  constexpr double root_two = 1.4142135623730951;
  constexpr double of_six[] = {1 / root_two, root_two};
  constexpr double from_one[] = {1, 0.5, 2};
  return side == 6 && !doubled ? of_six[pair] : from_one[pair];
}

template <int Side>
constexpr Coefficients<Side> derive(bool doubled) {
  constexpr int pairs = Coefficients<Side>::pairs;
  Coefficients<Side> result;
  for (int pair = 0; pair <= pairs; ++pair) {
    const double point = pair < pairs ? pair_point(Side, doubled, pair) : 0;
    double product[pairs + 1] = {1};
    double value = pair < pairs ? 2 * point * point : 1;
    for (int other = 0; other < pairs; ++other) {
      if (other == pair) {
        continue;
      }
      const double square = pair_point(Side, doubled, other) * pair_point(Side, doubled, other);
      for (int power = pairs; power >= 0; --power) {
        product[power] = (power > 0 ? product[power - 1] : 0) - square * product[power];
      }
      value *= point * point - square;
    }
    for (int power = 0; power <= pairs; ++power) {
      result.products[pair][power] = static_cast<float>(product[power]);
    }
    result.scales[pair] = static_cast<float>(1 / value);
    double raised = 1;
    for (int power = 0; power < Side && pair < pairs; ++power) {
      result.powers[pair][power] = static_cast<float>(raised);
      raised *= point;
    }
  }
  return result;
}

template <int Side, bool Doubled>
constexpr Coefficients<Side> coefficients = derive<Side>(Doubled);

// Which of a tile's stored pixels a line of the input's transform takes.
enum class Reading { all, doubled, even, odd };

constexpr int pixels_across(Reading reading, int side) {
  if (reading == Reading::doubled) {
    return side / 2 + 1;
  }
  return reading == Reading::all ? side : 2 * side - 1;
}

constexpr int pixel_for(Reading reading, int side, int input) {
  switch (reading) {
    case Reading::all:
      return input;
    case Reading::doubled:
      return (input + 1) / 2;
    case Reading::even:
      return 2 * input;
    default:
      // There is no last one, which only the last point would need.
      return input == side - 1 ? 0 : 2 * input + 1;
  }
}

constexpr bool has_point(Reading reading, int side, int point) {
  return !(reading == Reading::doubled && point == vanishing_point) &&
         !(reading == Reading::odd && point == side - 1);
}

// sum + factor * value. The factor is a constant once the loops are unrolled.
HWY_INLINE Vector add_scaled(Vector sum, float factor, Vector value) {
  if (factor == 1) {
    return hn::Add(sum, value);
  }
  return factor == -1 ? hn::Sub(sum, value) : hn::MulAdd(splat(factor), value, sum);
}

// Weighs every second value by a polynomial's coefficients, the last of which is 1.
template <int Degree>
HWY_INLINE Vector weigh(const float* polynomial, const Vector* values) {
  Vector sum = values[2 * Degree];
  RUNOFF_UNROLL
  for (int power = 0; power < Degree; ++power) {
    sum = add_scaled(sum, polynomial[power], values[2 * power]);
  }
  return sum;
}

template <bool Doubled, int R, int Side>
HWY_INLINE void filter_line(const Vector (&taps)[R], Vector (&points)[Side]) {
  constexpr const Coefficients<Side>& known = coefficients<Side, Doubled>;
  constexpr int pairs = Coefficients<Side>::pairs;
  points[0] = hn::Mul(taps[0], splat(known.scales[pairs]));
  RUNOFF_UNROLL
  for (int pair = 0; pair < pairs; ++pair) {
    const float* powers = known.powers[pair];
    const Vector even = R == 2 ? taps[0] : add_scaled(taps[0], powers[2], taps[std::min(2, R - 1)]);
    const Vector odd = R < 4 ? taps[1] : add_scaled(taps[1], powers[2], taps[R - 1]);
    points[2 * pair + 1] = hn::Mul(add_scaled(even, powers[1], odd), splat(known.scales[pair]));
    points[2 * pair + 2] = hn::Mul(add_scaled(even, -powers[1], odd), splat(known.scales[pair]));
  }
  points[Side - 1] = taps[R - 1];
}

template <bool Doubled, int Side>
HWY_INLINE void input_line(const Vector (&inputs)[Side], Vector (&points)[Side]) {
  constexpr const Coefficients<Side>& known = coefficients<Side, Doubled>;
  constexpr int pairs = Coefficients<Side>::pairs;
  points[0] = weigh<pairs>(known.products[pairs], inputs);
  RUNOFF_UNROLL
  for (int pair = 0; pair < pairs; ++pair) {
    const Vector even = weigh<pairs - 1>(known.products[pair], inputs + 2);
    const Vector odd = weigh<pairs - 1>(known.products[pair], inputs + 1);
    points[2 * pair + 1] = add_scaled(even, known.powers[pair][1], odd);
    points[2 * pair + 2] = add_scaled(even, -known.powers[pair][1], odd);
  }
  points[Side - 1] = weigh<pairs>(known.products[pairs], inputs + 1);
}

template <bool Doubled, int Side, int M>
HWY_INLINE void output_line(const Vector (&points)[Side], Vector (&outputs)[M]) {
  constexpr const Coefficients<Side>& known = coefficients<Side, Doubled>;
  constexpr int pairs = Coefficients<Side>::pairs;
  outputs[0] = points[0];
  outputs[M - 1] = points[Side - 1];
  RUNOFF_UNROLL
  for (int pair = 0; pair < pairs; ++pair) {
    const bool is_alone = Doubled && 2 * pair + 2 == vanishing_point;
    const Vector first = points[2 * pair + 1];
    const Vector sum = is_alone ? first : hn::Add(first, points[2 * pair + 2]);
    const Vector difference = is_alone ? first : hn::Sub(first, points[2 * pair + 2]);
    RUNOFF_UNROLL
    for (int index = 0; index < M; ++index) {
      const Vector part = index % 2 == 0 ? sum : difference;
      const float factor = known.powers[pair][index];
      const bool started = pair > 0 || index == 0 || index == M - 1;
      outputs[index] =
          started ? add_scaled(outputs[index], factor, part) : hn::Mul(splat(factor), part);
    }
  }
}

template <int R, int Side, bool Doubled>
void transform_filters(const float* filters, int64_t count, float* const* points) {
  static_assert(R >= 2 && R <= 4);
  for (int64_t index = 0; index < count; index += lanes) {
    Vector halfway[R][Side];
    Vector taps[R];
    for (int column = 0; column < R; ++column) {
      for (int row = 0; row < R; ++row) {
        taps[row] = load(filters + (row * R + column) * count + index);
      }
      filter_line<Doubled>(taps, halfway[column]);
    }
    for (int row = 0; row < Side; ++row) {
      for (int column = 0; column < R; ++column) {
        taps[column] = halfway[column][row];
      }
      Vector line[Side];
      filter_line<Doubled>(taps, line);
      RUNOFF_UNROLL
      for (int column = 0; column < Side; ++column) {
        store(line[column], points[row * Side + column] + index);
      }
    }
  }
}

template <int Side, Reading Down, Reading Across>
void transform_input(const float* const* pixels, int64_t channels, float* points,
                     int64_t point_stride) {
  constexpr bool doubled = Down == Reading::doubled;
  constexpr int width = pixels_across(Across, Side);
  for (int64_t next = 0; next < channels; next += lanes) {
    // A last partial vector overlaps the one before.
    const int64_t channel = std::min(next, channels - lanes);
    Vector halfway[Side][Side];
    RUNOFF_UNROLL
    for (int column = 0; column < Side; ++column) {
      Vector line[Side];
      RUNOFF_UNROLL
      for (int row = 0; row < Side; ++row) {
        line[row] = load(
            pixels[pixel_for(Down, Side, row) * width + pixel_for(Across, Side, column)] + channel);
      }
      input_line<doubled>(line, halfway[column]);
    }
    float* target = points + channel;
    RUNOFF_UNROLL
    for (int row = 0; row < Side; ++row) {
      Vector line[Side];
      RUNOFF_UNROLL
      for (int column = 0; column < Side; ++column) {
        line[column] = halfway[column][row];
      }
      Vector transformed[Side];
      input_line<doubled>(line, transformed);
      RUNOFF_UNROLL
      for (int column = 0; column < Side; ++column) {
        if (has_point(Down, Side, row) && has_point(Across, Side, column)) {
          store(transformed[column], target);
        }
        target += point_stride;
      }
    }
  }
}

template <int Side, int Phase = 0>
void transform_phases(const float* const* pixels, int64_t channels, float* points,
                      int64_t point_stride) {
  if constexpr (Phase < std::ssize(strided_phases)) {
    constexpr StridedPhase phase = strided_phases[Phase];
    constexpr Reading down = phase.row == 0 ? Reading::even : Reading::odd;
    constexpr Reading across = phase.column == 0 ? Reading::even : Reading::odd;
    transform_input<Side, down, across>(pixels, channels, points, point_stride);
    transform_phases<Side, Phase + 1>(pixels, channels, points + channels, point_stride);
  }
}

template <int Side, int M, bool Doubled>
bool transform_output(const WinogradTransforms::Tile& shared_tile, const Epilogue& shared) {
  // Copies, which the compiler knows that no store changes.
  const WinogradTransforms::Tile tile = shared_tile;
  const Epilogue epilogue = shared;
  const Clamp bounds = clamp_of(epilogue.activation);
  // Infinity or NaN in any result stays in these sums.
  Vector witnesses[M];
  RUNOFF_UNROLL
  for (Vector& witness : witnesses) {
    witness = splat(0);
  }
  for (int64_t channel = 0; channel < tile.channels; channel += lanes) {
    const int64_t count = tile.channels - channel;
    Vector halfway[Side][M];
    const float* source = tile.points + channel;
    RUNOFF_UNROLL
    for (int row = 0; row < Side; ++row) {
      Vector line[Side];
      RUNOFF_UNROLL
      for (int column = 0; column < Side; ++column) {
        const bool vanishes = Doubled && (row == vanishing_point || column == vanishing_point);
        line[column] = vanishes ? splat(0) : load(source);
        source += tile.point_stride;
      }
      output_line<Doubled>(line, halfway[row]);
    }
    const Vector bias = load(epilogue.bias + channel);
    for (int64_t column = 0; column < tile.columns; ++column) {
      Vector line[Side];
      RUNOFF_UNROLL
      for (int row = 0; row < Side; ++row) {
        line[row] = halfway[row][column];
      }
      Vector results[M];
      output_line<Doubled>(line, results);
      RUNOFF_UNROLL
      for (int row = 0; row < M; ++row) {
        if (row < tile.rows) {
          const int64_t pixel = row * tile.image_width + column;
          witnesses[row] = hn::Add(witnesses[row], results[row]);
          Vector result = hn::Add(results[row], bias);
          if (epilogue.residual != nullptr) {
            const float* residual = epilogue.residual + pixel * epilogue.residual_stride;
            result = hn::Add(result, load(residual + channel, count));
          }
          store(clamp(result, bounds), epilogue.output + pixel * epilogue.output_stride + channel,
                count);
        }
      }
    }
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    finish_activation(epilogue, row * tile.image_width, tile.columns, tile.channels);
  }
  RUNOFF_UNROLL
  for (int row = 1; row < M; ++row) {
    witnesses[0] = hn::Add(witnesses[0], witnesses[row]);
  }
  return hn::AllTrue(Floats(), hn::IsFinite(witnesses[0]));
}

template <int M, int R, Reading Pixels = Reading::all>
constexpr WinogradTransforms unstrided{transform_filters<R, M + R - 1, Pixels == Reading::doubled>,
                                       transform_input<M + R - 1, Pixels, Pixels>,
                                       transform_output<M + R - 1, M, Pixels == Reading::doubled>};

template <int M>
constexpr WinogradTransforms strided{transform_filters<2, M + 1, false>, transform_phases<M + 1>,
                                     transform_output<M + 1, M, false>};

template <int M>
WinogradTransforms of_three_taps(WinogradForm form) {
  return form == WinogradForm::doubled ? unstrided<M, 3, Reading::doubled> : unstrided<M, 3>;
}

}  // namespace

WinogradTransforms winograd(WinogradForm form, int64_t m) {
  switch (m) {
    case 2:
      return of_three_taps<2>(form);
    case 3:
      return strided<3>;
    case 4:
      return of_three_taps<4>(form);
    case 5:
      return form == WinogradForm::strided ? strided<5> : unstrided<5, 4>;
    default:
      return of_three_taps<6>(form);
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
