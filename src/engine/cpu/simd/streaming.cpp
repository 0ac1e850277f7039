// A product of so few rows that it only waits for its weights. One core draws half as much again
// from memory when it reads several panels side by side.
#include "engine/cpu/simd/registers.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

constexpr int64_t panel_width = panel_vectors * lanes;

// Adds to totals[row][column] for a part of the depth.
template <int64_t Rows, int64_t Panels>
HWY_INLINE void stream_block(const Product& product, const float* weights, ops::Range depth,
                             float* totals) {
  constexpr int64_t vectors = Panels * panel_vectors;
  const int64_t panel_stride = product.depth * panel_width;
  Vector sums[Rows][vectors];
  RUNOFF_UNROLL
  for (int64_t row = 0; row < Rows; ++row) {
    RUNOFF_UNROLL_LANES
    for (Vector& sum : sums[row]) {
      sum = splat(0);
    }
  }
  for (int64_t step = depth.first; step < depth.last; ++step) {
    RUNOFF_UNROLL_LANES
    for (int64_t vector = 0; vector < vectors; ++vector) {
      const Vector factor = load(weights + vector / panel_vectors * panel_stride +
                                 step * panel_width + vector % panel_vectors * lanes);
      RUNOFF_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        sums[row][vector] =
            hn::MulAdd(splat(product.sources[row][step]), factor, sums[row][vector]);
      }
    }
  }
  RUNOFF_UNROLL
  for (int64_t row = 0; row < Rows; ++row) {
    RUNOFF_UNROLL_LANES
    for (int64_t vector = 0; vector < vectors; ++vector, totals += lanes) {
      store(hn::Add(load(totals), sums[row][vector]), totals);
    }
  }
}

template <int64_t Rows, int64_t Panels>
void stream_panels(const Product& product, int64_t first) {
  constexpr int64_t width = Panels * panel_width;
  // Short sums round less.
  constexpr int64_t block = 256;
  for (; first + width <= product.columns; first += width) {
    float totals[Rows * width] = {};
    for (int64_t step = 0; step < product.depth; step += block) {
      stream_block<Rows, Panels>(product, product.weights + first * product.depth,
                                 {step, std::min(step + block, product.depth)}, totals);
    }
    const Epilogue epilogue = product.epilogue.from(0, first);
    for (int64_t row = 0; row < Rows; ++row) {
      const Epilogue line = epilogue.from(row, 0);
      for (int64_t column = 0; column < width; column += lanes) {
        Vector result = hn::Add(load(totals + row * width + column), load(line.bias + column));
        result = line.residual == nullptr ? result : hn::Add(result, load(line.residual + column));
        store(clamp(result, clamp_of(line.activation)), line.output + column);
      }
    }
    finish_activation(epilogue, 0, Rows, width);
  }
  if constexpr (Panels > 1) {
    stream_panels<Rows, Panels / 2>(product, first);
  }
}

}  // namespace

void multiply_streams(const Product& product) {
  static_assert(most_streamed_rows == 3);
  if (product.rows == 1) {
    stream_panels<1, 4>(product, 0);
  } else if (product.rows == 2) {
    stream_panels<2, 2>(product, 0);
  } else {
    stream_panels<3, 2>(product, 0);
  }
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
