// The matrix product that skips the zeros of its matrix, which are half or more after a Relu.
//
// Rows have their zeros in different places, so they cannot share a load of weights. Instead the
// weights under one word of marks stay in L1 while all rows pass, and each FMA loads its own.
#include "engine/cpu/simd/registers.h"

HWY_BEFORE_NAMESPACE();
namespace runoff::engine::cpu::RUNOFF_SIMD {
namespace {

constexpr int64_t line_floats = 16;
constexpr int64_t word_bits = SparseProduct::word_bits;

HWY_INLINE uint64_t nonzero_lanes(Vector values) {
  uint8_t bytes[sizeof(uint64_t)] = {};
  hn::StoreMaskBits(Floats(), hn::Eq(values, splat(0)), bytes);
  const uint64_t zeros = lanes > 8 ? bytes[0] | (uint64_t{bytes[1]} << 8U) : bytes[0];
  return zeros ^ ((uint64_t{1} << lanes) - 1);
}

HWY_INLINE uint64_t mark_word(const float* values, int64_t count) {
  uint64_t marks = 0;
  RUNOFF_UNROLL
  for (int64_t first = 0; first < count; first += lanes) {
    marks |= nonzero_lanes(load(values + first, count - first)) << first;
  }
  return marks;
}

HWY_INLINE void fetch(const float* first, int64_t count) {
  RUNOFF_UNROLL
  for (int64_t index = 0; index < count; index += line_floats) {
    __builtin_prefetch(first + index);
  }
}

// The part of the depth that one word marks.
struct Slab {
  const float* const* sources;
  int64_t offset;
  const uint64_t* marks;
  const float* weights;
  // The weights of the first panel's next slab. Those of the others lie as far on.
  const float* upcoming;
  bool is_first;
};

template <int64_t Panels, int64_t Vectors>
struct Block {
  static constexpr int64_t size = Panels * Vectors;
  static constexpr int64_t width = Vectors * lanes;

  static HWY_INLINE void add_row(const float* values, uint64_t marks, const float* weights,
                                 int64_t panel_stride, Vector (&sums)[size]) {
    for (; marks != 0; marks &= marks - 1) {
      const int64_t step = static_cast<uint32_t>(__builtin_ctzll(marks));
      const Vector value = splat(values[step]);
      const float* factors = weights;
      RUNOFF_UNROLL
      for (int64_t panel = 0; panel < Panels; ++panel) {
        advance(factors, panel == 0 ? step * width : panel_stride);
        RUNOFF_UNROLL
        for (int64_t column = 0; column < Vectors; ++column) {
          Vector& sum = sums[panel * Vectors + column];
          sum = hn::MulAdd(value, load(factors + column * lanes), sum);
        }
      }
    }
  }

  static HWY_INLINE void add(const float* addends, Vector (&sums)[size]) {
    RUNOFF_UNROLL_LANES
    for (int64_t index = 0; index < size; ++index) {
      sums[index] = hn::Add(sums[index], load(addends + index * lanes));
    }
  }

  template <bool IsLast>
  static void add_slab(const SparseProduct& product, const Slab slab) {
    // Far enough for a line to come from L3.
    constexpr int64_t rows_ahead = 3;
    const int64_t rows = product.rows;
    const int64_t panel_stride = product.panel_stride;
    const Epilogue epilogue = product.epilogue;
    constexpr int64_t slab_floats = word_bits * width;
    const int64_t fetched_floats = round_up(divide_up(slab_floats, rows), line_floats);
    float* partial = product.partial_sums;
    for (int64_t row = 0; row < rows; ++row, partial += size * lanes) {
      const int64_t later = std::min(row + rows_ahead, rows - 1);
      fetch(slab.sources[later] + slab.offset, word_bits);
      if constexpr (IsLast) {
        fetch(epilogue.output + later * epilogue.output_stride, size * lanes);
        if (epilogue.residual != nullptr) {
          fetch(epilogue.residual + later * epilogue.residual_stride, size * lanes);
        }
      }
      const int64_t fetch_end = std::min((row + 1) * fetched_floats, slab_floats);
      RUNOFF_KEEP_LOOP
      for (int64_t index = row * fetched_floats; index < fetch_end; index += line_floats) {
        RUNOFF_UNROLL
        for (int64_t panel = 0; panel < Panels; ++panel) {
          __builtin_prefetch(slab.upcoming + panel * panel_stride + index, 0, 2);
        }
      }

      Vector sums[size];
      RUNOFF_UNROLL_LANES
      for (Vector& sum : sums) {
        sum = splat(0);
      }
      add_row(slab.sources[row] + slab.offset, slab.marks[row], slab.weights, panel_stride, sums);
      add(slab.is_first ? epilogue.bias : partial, sums);
      if (IsLast && epilogue.residual != nullptr) {
        add(epilogue.residual + row * epilogue.residual_stride, sums);
      }
      const Clamp bounds = clamp_of(epilogue.activation);
      float* target = IsLast ? epilogue.output + row * epilogue.output_stride : partial;
      RUNOFF_UNROLL_LANES
      for (int64_t index = 0; index < size; ++index) {
        store(IsLast ? clamp(sums[index], bounds) : sums[index], target + index * lanes);
      }
    }
  }

  static void multiply(const SparseProduct& product) {
    const uint64_t* marks = product.marks;
    const float* weights = product.weights;
    for (int64_t segment = 0; segment < product.segments; ++segment) {
      for (int64_t step = 0; step < product.depth; step += word_bits) {
        const float* next = weights + std::min(word_bits, product.depth - step) * width;
        const bool is_last = segment + 1 == product.segments && step + word_bits >= product.depth;
        const Slab slab{.sources = product.sources + segment * product.rows,
                        .offset = step,
                        .marks = marks,
                        .weights = weights,
                        .upcoming = is_last ? product.upcoming : next,
                        .is_first = weights == product.weights};
        (is_last ? add_slab<true> : add_slab<false>)(product, slab);
        weights = next;
        marks += product.rows;
      }
    }
    finish_activation(product.epilogue, 0, product.rows, size * lanes);
  }
};

template <int64_t Vectors, int64_t Panels = SparseProduct::most_vectors / Vectors>
void multiply_panels(const SparseProduct& product) {
  if (product.panels == Panels) {
    Block<Panels, Vectors>::multiply(product);
  } else if constexpr ((Panels - 1) * Vectors >= SparseProduct::least_vectors) {
    multiply_panels<Vectors, Panels - 1>(product);
  }
}

}  // namespace

int64_t mark_nonzeros(const float* values, int64_t count, uint64_t* marks, int64_t marks_stride) {
  int64_t nonzeros = 0;
  for (int64_t first = 0; first < count; first += word_bits, marks += marks_stride) {
    *marks = count - first >= word_bits ? mark_word(values + first, word_bits)
                                        : mark_word(values + first, count - first);
    nonzeros += __builtin_popcountll(*marks);
  }
  return nonzeros;
}

void multiply_sparse(const SparseProduct& product) {
  if (product.panel_width == panel_vectors * lanes) {
    multiply_panels<panel_vectors>(product);
  } else if constexpr (panel_vectors > SparseProduct::least_vectors) {
    multiply_panels<SparseProduct::least_vectors>(product);
  }
}

bool are_finite(std::span<const float> values) {
  // A finite value less itself is a zero with no bit set.
  Vector bits = splat(0);
  for (int64_t first = 0; first < std::ssize(values); first += lanes) {
    const Vector value = load(values.data() + first, std::ssize(values) - first);
    bits = hn::Or(bits, hn::Sub(value, value));
  }
  return nonzero_lanes(bits) == 0;
}

}  // namespace runoff::engine::cpu::RUNOFF_SIMD
HWY_AFTER_NAMESPACE();
