// The inner loops of training.
#include "engine/cpu/simd/exponential.h"
#include "engine/cpu/training/loops.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

// Takes the line away from the core that last read it. The compiler's own hint does so only with a
// flag that old processors, which pass over this instruction, would not run with.
HWY_INLINE void fetch_for_writing(const float* place) {
#if HWY_ARCH_X86
  asm volatile("prefetchw %0" : : "m"(*place));
#else
  __builtin_prefetch(place, 1);
#endif
}

// Fetches a share of the upcoming rows before each tile, into L2.
class RowFetcher {
 public:
  RowFetcher(const Area& area, int64_t tiles)
      : next_(area.data), area_(area), share_(divide_up(area.rows, tiles)) {}

  void fetch() {
    constexpr int64_t line_floats = 16;
    for (int64_t count = std::min(share_, area_.rows); count > 0; --count, --area_.rows) {
      for (int64_t column = 0; column < area_.columns; column += line_floats) {
        __builtin_prefetch(next_ + column, 0, 2);
      }
      next_ += area_.rows > 1 ? area_.stride : 0;
    }
  }

 private:
  const float* next_;
  Area area_;
  int64_t share_;
};

template <int64_t Rows, int64_t Vectors>
void contract_tiles(const Contraction& shared, ops::Range rows, RowFetcher& fetcher) {
  const Contraction task = shared;
  const auto count = [&](int64_t column) {
    return column + 1 < Vectors ? lanes : task.columns - (Vectors - 1) * lanes;
  };
  for (int64_t first = rows.first; first < rows.last; first += Rows) {
    fetcher.fetch();
    Vector sums[Rows][Vectors];
    const float* sources[Rows];
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      sources[row] = task.left + task.row_offsets[first + row];
      const float* target = task.output + task.output_offsets[first + row];
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        sums[row][column] = splat(0);
        fetch_for_writing(target + column * lanes);
      }
      fetch_for_writing(target + task.columns - 1);
    }
    const float* panel = task.panel;
    for (const int64_t offset : std::span(task.step_offsets, task.depth)) {
      Vector factors[Vectors];
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        factors[column] = load(panel + column * lanes);
      }
      advance(panel, Vectors * lanes);
      RUNOFF_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        const Vector value = splat(sources[row][offset]);
        RUNOFF_UNROLL
        for (int64_t column = 0; column < Vectors; ++column) {
          sums[row][column] = hn::MulAdd(value, factors[column], sums[row][column]);
        }
      }
    }
    HWY_ALIGN float results[Rows][Vectors * lanes];
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        store(sums[row][column], results[row] + column * lanes);
      }
    }
    RUNOFF_KEEP_LOOP
    for (int64_t row = 0; row < Rows; ++row) {
      float* target = task.output + task.output_offsets[first + row];
      const float* start = task.adds ? target : task.bias;
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        Vector result = load(results[row] + column * lanes);
        if (start != nullptr) {
          result = hn::Add(result, load(start + column * lanes, count(column)));
        }
        store(result, target + column * lanes, count(column));
      }
    }
  }
}

using ContractionTiles = void (*)(const Contraction&, ops::Range, RowFetcher&);

template <int64_t... Index>
constexpr std::array<ContractionTiles, sizeof...(Index)> list_contractions(
    std::integer_sequence<int64_t, Index...> /*indices*/) {
  return {contract_tiles<Index % tile_rows + 1, Index / tile_rows + 1>...};
}

void contract(const Contraction& task) {
  static constexpr auto all =
      list_contractions(std::make_integer_sequence<int64_t, tile_rows * panel_vectors>());
  if (task.rows == 0) {
    return;
  }
  const int64_t tiles = divide_up(task.rows, tile_rows);
  const int64_t least_rows = task.rows / tiles;
  const int64_t taller_rows = task.rows % tiles * (least_rows + 1);
  const ContractionTiles* by_rows = all.data() + (divide_up(task.columns, lanes) - 1) * tile_rows;
  RowFetcher fetcher(task.upcoming, tiles);
  if (taller_rows > 0) {
    by_rows[least_rows](task, {0, taller_rows}, fetcher);
  }
  by_rows[least_rows - 1](task, {taller_rows, task.rows}, fetcher);
}

void gather_panel(const float* source, std::span<const int64_t> offsets, int64_t columns,
                  float* panel) {
  for (const int64_t offset : offsets) {
    for (int64_t column = 0; column < columns; column += lanes, panel += lanes) {
      store(load(source + offset + column, columns - column), panel);
    }
  }
}

void weigh_rows(const RowPairs& pairs, const float* source, const float* weights, float* target) {
  for (int64_t pair = 0; pair < pairs.count; ++pair) {
    const float* from = source + pairs.first[pair];
    float* to = target + pairs.second[pair];
    for (int64_t at = 0, rest = pairs.columns; rest > 0; at += lanes, rest -= lanes) {
      store(hn::MulAdd(load(from + at, rest), load(weights + at, rest), load(to + at, rest)),
            to + at, rest);
    }
  }
}

void sum_products(const RowPairs& pairs, const float* one, const float* other, float* sums) {
  for (int64_t pair = 0; pair < pairs.count; ++pair) {
    const float* left = one + pairs.first[pair];
    const float* right = other + pairs.second[pair];
    for (int64_t at = 0, rest = pairs.columns; rest > 0; at += lanes, rest -= lanes) {
      store(hn::MulAdd(load(left + at, rest), load(right + at, rest), load(sums + at, rest)),
            sums + at, rest);
    }
  }
}

HWY_INLINE Vector decay(Vector x) {
  const Exponential e =
      exponential(clamp(hn::Neg(x), splat(-exponent_reach), splat(exponent_reach)));
  return hn::MulAdd(e.power, e.excess, e.power);
}

HWY_INLINE Vector if_between(Vector value, float low, float high, Vector then) {
  return hn::IfThenElseZero(hn::And(hn::Gt(value, splat(low)), hn::Lt(value, splat(high))), then);
}

// With Abramowitz and Stegun's 7.1.26 for the normal distribution, which is off by 1e-7.
HWY_INLINE Vector gelu_slope_at(Vector x) {
  constexpr float terms[] = {0.5307027145F, -0.7265760135F, 0.7107068705F,
                             -0.142248368F, 0.127414796F,   0};
  const Vector t[] = {hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.231641888F), splat(1)))};
  Vector series[1];
  polynomial(terms, t, series);
  // Far out, its products would be denormal.
  const Vector bell = decay(at_most(hn::Mul(hn::Mul(x, x), splat(0.5F)), splat(40)));
  const Vector tail = hn::Mul(series[0], bell);
  const Vector below = hn::IfThenElse(hn::Gt(x, splat(0)), hn::Sub(splat(1), tail), tail);
  return hn::MulAdd(hn::Mul(x, splat(0.39894228F)), bell, below);
}

// Of x times the logistic function of line * x + cube * x^3.
HWY_INLINE Vector gated_slope_at(Vector x, float line, float cube) {
  const Vector square = hn::Mul(x, x);
  const Vector argument = hn::Mul(x, hn::MulAdd(square, splat(cube), splat(line)));
  const Vector open = hn::Div(splat(1), hn::Add(splat(1), decay(at_least(argument, splat(-40)))));
  const Vector rise = hn::Mul(x, hn::MulAdd(square, splat(3 * cube), splat(line)));
  return hn::MulAdd(hn::NegMulAdd(open, open, open), rise, open);
}

template <class Slope>
HWY_INLINE void gate_by(const float* slopes, const float* values, Area output, Slope slope) {
  for (int64_t row = 0; row < output.rows; ++row) {
    for (int64_t at = row * output.stride, rest = output.columns; rest > 0;
         at += lanes, rest -= lanes) {
      store(hn::Mul(load(slopes + at, rest), slope(load(values + at, rest))), output.data + at,
            rest);
    }
  }
}

void gate(const Activation& shared, const float* slopes, const float* values, Area output) {
  using enum Activation::Kind;
  const Activation function = shared;
  const auto by = [&](auto slope) HWY_ATTR { gate_by(slopes, values, output, slope); };
  switch (function.kind) {
    case Activation::Kind::clamp:
      return by([&](Vector y) HWY_ATTR {
        return if_between(y, function.lowest, function.highest, splat(1));
      });
    case sigmoid:
      return by([](Vector y) HWY_ATTR { return hn::NegMulAdd(y, y, y); });
    case tanh:
      return by([](Vector y) HWY_ATTR { return hn::NegMulAdd(y, y, splat(1)); });
    case hard_sigmoid:
      return by([&](Vector y) HWY_ATTR { return if_between(y, 0, 1, splat(function.slope)); });
    case leaky_relu:
      return by([&](Vector y) HWY_ATTR {
        return hn::IfThenElse(hn::Gt(y, splat(0)), splat(1), splat(function.slope));
      });
    case hard_swish:
      return by([&](Vector x) HWY_ATTR {
        const Vector line = hn::MulAdd(x, splat(function.slope), splat(function.intercept));
        return hn::IfThenElse(hn::Ge(line, splat(1)), splat(1),
                              if_between(line, 0, 1, hn::MulAdd(x, splat(function.slope), line)));
      });
    case gelu:
      return by([](Vector x) HWY_ATTR { return gelu_slope_at(x); });
    case gelu_tanh:
      return by([](Vector x) HWY_ATTR {
        return gated_slope_at(x, 2 * gelu_slope, 2 * gelu_slope * gelu_cube);
      });
    default:
      return by([](Vector x) HWY_ATTR { return gated_slope_at(x, 1, 0); });
  }
}

void sum_columns(const float* left, const float* left_centre, const float* right,
                 const float* right_centre, int64_t rows, int64_t columns, float* sums) {
  // Few enough to stay in L1 while the columns pass, and to round little.
  constexpr int64_t together = 16;
  std::fill_n(sums, 2 * columns, 0.0F);
  for (int64_t first = 0; first < rows; first += together) {
    const int64_t end = std::min(first + together, rows) * columns;
    for (int64_t at = 0, rest = columns; rest > 0; at += lanes, rest -= lanes) {
      const Vector left_shift = left_centre == nullptr ? splat(0) : load(left_centre + at, rest);
      const Vector right_shift = right_centre == nullptr ? splat(0) : load(right_centre + at, rest);
      Vector plain = splat(0);
      Vector mixed = splat(0);
      for (int64_t index = first * columns + at; index < end; index += columns) {
        const Vector value = hn::Sub(load(left + index, rest), left_shift);
        plain = hn::Add(plain, value);
        mixed = hn::MulAdd(value, hn::Sub(load(right + index, rest), right_shift), mixed);
      }
      store(hn::Add(plain, load(sums + at, rest)), sums + at, rest);
      store(hn::Add(mixed, load(sums + columns + at, rest)), sums + columns + at, rest);
    }
  }
}

void map_columns(const ColumnLine& shared, const float* first, const float* second,
                 const Activation& activation, Area output) {
  const ColumnLine line = shared;
  const Clamp bounds = clamp_of(activation);
  for (int64_t start = 0; start < output.rows * output.columns; start += output.columns) {
    for (int64_t at = 0, rest = output.columns; rest > 0; at += lanes, rest -= lanes) {
      Vector result = hn::MulAdd(load(first + start + at, rest), load(line.first_factor + at, rest),
                                 load(line.shift + at, rest));
      if (second != nullptr) {
        const Vector factor =
            line.second_factor == nullptr ? splat(1) : load(line.second_factor + at, rest);
        result = hn::MulAdd(load(second + start + at, rest), factor, result);
      }
      store(clamp(result, bounds), output.data + start + at, rest);
    }
  }
}

void unpool(const PooledPixel& pixel, const float* image, float* image_slopes) {
  for (int64_t at = 0, rest = pixel.channels; rest > 0; at += lanes, rest -= lanes) {
    Vector pending = hn::Mul(load(pixel.slopes + at, rest), splat(pixel.share));
    const Vector highest = pixel.maxima == nullptr ? pending : load(pixel.maxima + at, rest);
    for (const int64_t offset : pixel.offsets) {
      Vector given = pending;
      if (pixel.maxima != nullptr) {
        const auto is_highest = hn::Eq(load(image + offset + at, rest), highest);
        given = hn::IfThenElseZero(is_highest, pending);
        pending = hn::IfThenZeroElse(is_highest, pending);
      }
      float* target = image_slopes + offset + at;
      store(hn::Add(load(target, rest), given), target, rest);
    }
  }
}

HWY_INLINE Vector unless_faded(Vector moment) {
  return hn::IfThenZeroElse(hn::Lt(hn::Abs(moment), splat(least_moment)), moment);
}

// As update_weight has it.
void update(Method method, const UpdateRates& shared, std::span<const float> gradient,
            float* weights, float* first, float* second) {
  const UpdateRates rates = shared;
  const Vector fresh = splat(method == Method::sgd ? 1 : rates.fresh);
  for (int64_t at = 0, rest = std::ssize(gradient); rest > 0; at += lanes, rest -= lanes) {
    Vector slope = load(gradient.data() + at, rest);
    if (method == Method::accumulate) {
      store(hn::Add(load(first + at, rest), slope), first + at, rest);
      continue;
    }
    constexpr int64_t lead_floats = 512;
    fetch_for_writing(weights + at + std::min(lead_floats, rest - 1));
    const Vector weight = load(weights + at, rest);
    slope = hn::MulAdd(slope, splat(rates.gain), hn::Mul(weight, splat(rates.pull)));
    Vector move = unless_faded(
        hn::MulAdd(load(first + at, rest), splat(rates.momentum), hn::Mul(slope, fresh)));
    store(move, first + at, rest);
    if (method != Method::sgd) {
      const Vector square =
          unless_faded(hn::MulAdd(hn::Mul(slope, splat(rates.second_fresh)), slope,
                                  hn::Mul(load(second + at, rest), splat(rates.second_momentum))));
      store(square, second + at, rest);
      move = hn::Div(move,
                     hn::MulAdd(hn::Sqrt(square), splat(rates.correction), splat(rates.epsilon)));
    }
    store(hn::NegMulAdd(move, splat(rates.stride), hn::Mul(weight, splat(rates.shrink))),
          weights + at, rest);
  }
}

}  // namespace

extern const TrainingLoops learning;
constinit const TrainingLoops learning{.contract = contract,
                                       .gather_panel = gather_panel,
                                       .weigh_rows = weigh_rows,
                                       .sum_products = sum_products,
                                       .gate = gate,
                                       .sum_columns = sum_columns,
                                       .map_columns = map_columns,
                                       .unpool = unpool,
                                       .update = update};

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
