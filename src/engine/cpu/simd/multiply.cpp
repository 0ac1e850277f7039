// The matrix product under every dense convolution, direct or Winograd, and under Gemm.
#include "engine/cpu/simd/vector.h"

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

template <int64_t Rows, int64_t Vectors>
void multiply_tile(const Product& product, int64_t first_row, const Epilogue& epilogue,
                   Prefetch& prefetch) {
  Vector sums[Rows][Vectors];
  RUNOFF_UNROLL
  for (int64_t column = 0; column < Vectors; ++column) {
    const Vector bias = epilogue.bias == nullptr ? splat(0) : load(epilogue.bias + column * lanes);
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      sums[row][column] = bias;
    }
  }

  const float* weights = product.weights;
  const int64_t depth = product.depth;
  constexpr int64_t prefetches = prefetches_per_step(Vectors);
  const char* ahead = prefetch.next;
  const int64_t ahead_step = prefetch.step_bytes;
  for (int64_t segment = 0; segment < product.segments; ++segment) {
    const float* sources[Rows];
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      sources[row] = product.sources[segment * product.rows + first_row + row] + product.offset;
    }
    for (int64_t step = 0; step < depth; ++step) {
      Vector factors[Vectors];
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        factors[column] = load(weights + column * lanes);
      }
      weights += Vectors * lanes;
      RUNOFF_UNROLL
      for (int64_t line = 0; line < prefetches; ++line) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += ahead_step;
      }
      RUNOFF_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        const Vector value = splat(sources[row][step]);
        RUNOFF_UNROLL
        for (int64_t column = 0; column < Vectors; ++column) {
          sums[row][column] = hn::MulAdd(value, factors[column], sums[row][column]);
        }
      }
    }
  }
  prefetch.next = ahead;

  if (epilogue.residual != nullptr) {
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      const float* residual = epilogue.residual + row * epilogue.residual_stride;
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        sums[row][column] = hn::Add(sums[row][column], load(residual + column * lanes));
      }
    }
  }
  if (epilogue.activation.kind == Activation::Kind::clamp) {
    const Clamp bounds = clamp_of(epilogue.activation);
    RUNOFF_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      RUNOFF_UNROLL
      for (int64_t column = 0; column < Vectors; ++column) {
        sums[row][column] = clamp(sums[row][column], bounds);
      }
    }
  }
  float* const output = epilogue.output;
  const int64_t output_stride = epilogue.output_stride;
  RUNOFF_UNROLL
  for (int64_t row = 0; row < Rows; ++row) {
    RUNOFF_UNROLL
    for (int64_t column = 0; column < Vectors; ++column) {
      store(sums[row][column], output + row * output_stride + column * lanes);
    }
  }
}

using TileFunction = void (*)(const Product&, int64_t, const Epilogue&, Prefetch&);

template <int64_t... Index>
constexpr std::array<TileFunction, sizeof...(Index)> list_tiles(
    std::integer_sequence<int64_t, Index...> /*indices*/) {
  return {multiply_tile<Index % tile_rows + 1, Index / tile_rows + 1>...};
}

TileFunction tile_function(int64_t rows, int64_t vectors) {
  static constexpr auto tiles =
      list_tiles(std::make_integer_sequence<int64_t, tile_rows * panel_vectors>());
  return tiles[(vectors - 1) * tile_rows + rows - 1];
}

void copy_rows(const float* source, int64_t source_stride, float* target, int64_t target_stride,
               int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += lanes) {
      const int64_t rest = columns - column;
      store(load(source + row * source_stride + column, rest),
            target + row * target_stride + column, rest);
    }
  }
}

// The hardware does not foresee the lines that a tile ends on, which lie far apart. Only a product
// with a bias meets them for the first time: the others work in scratch or add to their own
// results.
HWY_INLINE void fetch_rows(const float* first, int64_t stride, int64_t rows, int64_t columns) {
  constexpr int64_t line_floats = 16;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += line_floats) {
      __builtin_prefetch(first + row * stride + column);
    }
  }
}

// A tile whose last vector is not full goes through a buffer.
void multiply_ragged_tile(const Product& product, int64_t first_row, int64_t rows,
                          const Epilogue& epilogue, Prefetch& prefetch) {
  constexpr int64_t stride = panel_vectors * lanes;
  HWY_ALIGN float buffer[tile_rows * stride];
  Epilogue buffered{buffer, stride, epilogue.bias, nullptr, stride, epilogue.activation};
  if (epilogue.residual != nullptr) {
    for (int64_t row = 0; row < rows; ++row) {
      const float* residual = epilogue.residual + row * epilogue.residual_stride;
      for (int64_t column = 0; column < product.columns; column += lanes) {
        store(load(residual + column, product.columns - column), buffer + row * stride + column);
      }
    }
    buffered.residual = buffer;
  }
  tile_function(rows, divide_up(product.columns, lanes))(product, first_row, buffered, prefetch);
  copy_rows(buffer, stride, epilogue.output, epilogue.output_stride, rows, product.columns);
}

}  // namespace

void multiply(const Product& product) {
  const int64_t vectors = divide_up(product.columns, lanes);
  const int64_t tiles = divide_up(product.rows, tile_rows);
  const int64_t prefetches =
      tiles * product.segments * product.depth * prefetches_per_step(vectors);
  constexpr int64_t line_bytes = 64;
  Prefetch prefetch{reinterpret_cast<const char*>(
                        product.weights + product.segments * product.depth * vectors * lanes),
                    std::min(product.upcoming * int64_t{sizeof(float)} / prefetches, line_bytes)};

  // Tiles of nearly equal height: a last one of a row or two would wait on its own sums.
  const int64_t least_rows = product.rows / tiles;
  const int64_t taller_tiles = product.rows % tiles;
  for (int64_t tile = 0, first_row = 0; tile < tiles; ++tile) {
    const int64_t rows = least_rows + (tile < taller_tiles ? 1 : 0);
    const Epilogue epilogue = product.epilogue.from(first_row, 0);
    if (epilogue.bias != nullptr) {
      fetch_rows(epilogue.output, epilogue.output_stride, rows, product.columns);
      if (epilogue.residual != nullptr) {
        fetch_rows(epilogue.residual, epilogue.residual_stride, rows, product.columns);
      }
    }
    if (product.columns == vectors * lanes) {
      tile_function(rows, vectors)(product, first_row, epilogue, prefetch);
    } else {
      multiply_ragged_tile(product, first_row, rows, epilogue, prefetch);
    }
    finish_activation(epilogue, 0, rows, product.columns);
    first_row += rows;
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
