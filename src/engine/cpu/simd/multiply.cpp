// The matrix product under every dense convolution, direct or Winograd, and under Gemm.
#include "engine/cpu/simd/registers.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

// Weights that come from main memory would stall the first tile that reads them, and leave the bus
// idle during the others. So all tiles fetch the next weights into L2, at an even pace.
struct Prefetch {
  const char* next;
  int64_t step_bytes;
};

// Enough for two tiles to fetch as much as one reads.
constexpr int64_t prefetches_per_step(int64_t vectors) {
  constexpr int64_t two_lines = 128;
  return divide_up<int64_t>(vectors * lanes * sizeof(float), two_lines);
}

// The hardware does not foresee the lines that a tile ends on, which lie far apart. Only a product
// with a bias meets them for the first time: the others work in scratch or add to their own
// results.
HWY_INLINE void fetch_rows(const float* first, int64_t stride, int64_t rows, int64_t columns) {
  constexpr int64_t line_floats = 16;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += line_floats) {
      __builtin_prefetch(first + column);
    }
    advance(first, stride);
  }
}

#if HWY_TARGET == HWY_SCALAR
// Only named in code that never runs: a single lane holds no pair.
HWY_INLINE Vector splat_pair(const float* pair) {
  return splat(*pair);
}

HWY_INLINE Vector add_pairs(Vector low, Vector high) {
  return hn::Add(low, high);
}
#else
HWY_INLINE Vector splat_pair(const float* pair) {
  uint64_t bits = 0;
  std::memcpy(&bits, pair, sizeof(bits));
  return hn::BitCast(Floats(), hn::Set(hn::Repartition<uint64_t, Floats>(), bits));
}

HWY_INLINE Vector add_pairs(Vector low, Vector high) {
  return hn::Add(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low));
}
#endif

// For results whose last vector is not full.
void finish_ragged(const float* results, int64_t rows, int64_t columns, const Epilogue& shared) {
  const Epilogue epilogue = shared;
  const Clamp bounds = clamp_of(epilogue.activation);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += lanes, results += lanes) {
      const int64_t rest = columns - column;
      Vector result = load(results);
      if (epilogue.residual != nullptr) {
        const float* residual = epilogue.residual + row * epilogue.residual_stride;
        result = hn::Add(result, load(residual + column, rest));
      }
      store(clamp(result, bounds), epilogue.output + row * epilogue.output_stride + column, rest);
    }
  }
}

// Each vector is stored as soon as it is clamped, so that the two overlap.
template <bool Clamps, int64_t Rows, int64_t Vectors>
HWY_INLINE void store_tile(Vector (&results)[Rows][Vectors], const Clamp& bounds, float* output,
                           int64_t stride) {
  RUNOFF_UNROLL
  for (int64_t row = 0; row < Rows; ++row, advance(output, stride)) {
    RUNOFF_UNROLL
    for (int64_t column = 0; column < Vectors; ++column) {
      const Vector result = results[row][column];
      store(Clamps ? clamp(result, bounds) : result, output + column * lanes);
    }
  }
}

template <int64_t Rows, int64_t Vectors>
HWY_INLINE void finish(Vector (&results)[Rows][Vectors], int64_t first_row, int64_t columns,
                       const Epilogue& epilogue) {
  if (columns < Vectors * lanes) {
    HWY_ALIGN float buffer[Rows * Vectors * lanes];
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        store(results[row][column], buffer + (row * Vectors + column) * lanes);
      }
    }
    finish_ragged(buffer, Rows, columns, epilogue.from(first_row, 0));
    return;
  }
  if (epilogue.residual != nullptr) {
    const int64_t residual_stride = epilogue.residual_stride;
    const float* residual = epilogue.residual + first_row * residual_stride;
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row, advance(residual, residual_stride)) {
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        results[row][column] = hn::Add(results[row][column], load(residual + column * lanes));
      }
    }
  }
  const int64_t output_stride = epilogue.output_stride;
  float* output = epilogue.output + first_row * output_stride;
  if (epilogue.activation.kind == Activation::Kind::clamp) {
    store_tile<true>(results, clamp_of(epilogue.activation), output, output_stride);
  } else {
    store_tile<false>(results, {splat(0), splat(0)}, output, output_stride);
  }
}

// `Steps` is the depth that one vector of weights covers: 2 if they are paired.
template <int64_t Rows, int64_t Vectors, int64_t Steps>
HWY_INLINE void accumulate(const Product& product, int64_t first_row, Prefetch& prefetch,
                           Vector (&sums)[Rows][Vectors]) {
  const float* weights = product.weights;
  const int64_t depth = product.depth;
  constexpr int64_t prefetches = prefetches_per_step(Vectors);
  const char* ahead = prefetch.next;
  const int64_t ahead_step = prefetch.step_bytes;
  const float* const* table = product.sources + first_row;
  for (int64_t left = product.segments; left > 0; --left, advance(table, product.rows)) {
    const float* sources[Rows];
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      sources[row] = table[row] + product.offset;
    }
    for (int64_t step = 0; step < depth; step += Steps) {
      Vector factors[Vectors];
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        factors[column] = load(weights + column * lanes);
      }
      advance(weights, round_up(Vectors, Steps) * lanes);
      RUNOFF_UNROLL
      for (int64_t line = 0; line < prefetches; ++line) {
        __builtin_prefetch(ahead, 0, 2);
        advance(ahead, ahead_step);
      }
      RUNOFF_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        const float* source = sources[row] + step;
        const Vector value = Steps == 1 ? splat(*source) : splat_pair(source);
        RUNOFF_UNROLL
        for (int64_t column = 0; column < Vectors; ++column) {
          sums[row][column] = hn::MulAdd(value, factors[column], sums[row][column]);
        }
      }
    }
  }
  prefetch.next = ahead;
}

template <int64_t Rows, int64_t Vectors, int64_t Steps>
void multiply_tiles(const Product& product, ops::Range rows, Prefetch& prefetch) {
  constexpr int64_t result_vectors = divide_up(Vectors, Steps);
  for (int64_t first_row = rows.first; first_row < rows.last; first_row += Rows) {
    const float* bias = product.epilogue.bias;
    if (bias != nullptr) {
      const Epilogue& whole = product.epilogue;
      fetch_rows(whole.output + first_row * whole.output_stride, whole.output_stride, Rows,
                 result_vectors * lanes);
      if (whole.residual != nullptr) {
        fetch_rows(whole.residual + first_row * whole.residual_stride, whole.residual_stride, Rows,
                   result_vectors * lanes);
      }
    }
    Vector sums[Rows][Vectors];
    RUNOFF_UNROLL
    for (int64_t column = 0; column < Vectors; ++column) {
      const Vector start = bias == nullptr || Steps == 2 ? splat(0) : load(bias + column * lanes);
      RUNOFF_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        sums[row][column] = start;
      }
    }
    accumulate<Rows, Vectors, Steps>(product, first_row, prefetch, sums);

    if constexpr (Steps == 1) {
      finish(sums, first_row, product.columns, product.epilogue);
    } else {
      Vector results[Rows][result_vectors];
      RUNOFF_UNROLL
      for (int64_t column = 0; column < result_vectors; ++column) {
        const Vector start = bias == nullptr ? splat(0) : load(bias + column * lanes);
        RUNOFF_UNROLL
        for (int64_t row = 0; row < Rows; ++row) {
          const Vector high = 2 * column + 1 < Vectors ? sums[row][2 * column + 1] : splat(0);
          results[row][column] = hn::Add(add_pairs(sums[row][2 * column], high), start);
        }
      }
      finish(results, first_row, product.columns, product.epilogue);
    }
    finish_activation(product.epilogue, first_row, Rows, product.columns);
  }
}

using TileFunction = void (*)(const Product&, ops::Range, Prefetch&);

// By vectors and then by rows.
template <int64_t Steps, int64_t... Index>
constexpr std::array<TileFunction, sizeof...(Index)> list_tiles(
    std::integer_sequence<int64_t, Index...> /*indices*/) {
  return {multiply_tiles<Index % tile_rows + 1, Index / tile_rows + 1, Steps>...};
}

constexpr auto plain_tiles =
    list_tiles<1>(std::make_integer_sequence<int64_t, tile_rows * panel_vectors>());
constexpr auto paired_tiles =
    list_tiles<2>(std::make_integer_sequence<int64_t, tile_rows * most_paired_vectors>());

}  // namespace

void multiply(const Product& product) {
  const bool paired = product.paired_vectors > 0;
  const int64_t width = round_up(product.columns, lanes);
  const int64_t vectors = paired ? product.paired_vectors : width / lanes;
  const int64_t tiles = divide_up(product.rows, tile_rows);
  const int64_t depth = product.segments * product.depth;
  const int64_t prefetches = tiles * (paired ? depth / 2 : depth) * prefetches_per_step(vectors);
  constexpr int64_t line_bytes = 64;
  const std::span<const float> upcoming = product.upcoming;
  Prefetch prefetch{
      reinterpret_cast<const char*>(upcoming.empty() ? product.weights : upcoming.data()),
      std::min(static_cast<int64_t>(upcoming.size_bytes()) / prefetches, line_bytes)};

  // Tiles of nearly equal height: a last one of a row or two would wait on its own sums.
  const int64_t least_rows = product.rows / tiles;
  const int64_t taller_rows = product.rows % tiles * (least_rows + 1);
  const TileFunction* by_rows =
      (paired ? paired_tiles.data() : plain_tiles.data()) + (vectors - 1) * tile_rows;
  if (taller_rows > 0) {
    by_rows[least_rows](product, {0, taller_rows}, prefetch);
  }
  by_rows[least_rows - 1](product, {taller_rows, product.rows}, prefetch);
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
