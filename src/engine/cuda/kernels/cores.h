// The arithmetic of a tiled product: one thread's sums, in FP32 or on the tensor cores.
#pragma once

#include <cstring>

#include "engine/cuda/kernels/product.h"

#ifdef __CUDACC__
#include <mma.h>
#endif

namespace runoff::engine::cuda {

// A thread has 4x4 sums in each of the tile's squares.
template <uint32_t Across>
struct PlainCore {
  using Cell = float;
  static constexpr uint32_t side = Across * square_side;
  static constexpr uint32_t stride = side + 4;

  // Shared memory gives four in one load.
  struct alignas(16) Four {
    float at[4];
  };

  Four sums[Across * Across][4];

  static RUNOFF_DEVICE Cell narrowed(float value) { return value; }

  RUNOFF_DEVICE void clear() { *this = {}; }

  RUNOFF_DEVICE void add(const Cell* left, const Cell* right, uint32_t thread) {
    RUNOFF_IN_REGISTERS
    for (uint32_t k = 0; k < tile_depth; ++k) {
      RUNOFF_IN_REGISTERS
      for (uint32_t square = 0; square < Across * Across; ++square) {
        const Four rows = *reinterpret_cast<const Four*>(
            left + k * stride + square / Across * square_side + thread / 16 * 4);
        const Four columns = *reinterpret_cast<const Four*>(
            right + k * stride + square % Across * square_side + thread % 16 * 4);
        RUNOFF_IN_REGISTERS
        for (uint32_t row = 0; row < 4; ++row) {
          RUNOFF_IN_REGISTERS
          for (uint32_t column = 0; column < 4; ++column) {
            sums[square][row].at[column] += rows.at[row] * columns.at[column];
          }
        }
      }
    }
  }

  RUNOFF_DEVICE void store(float* results, uint32_t square, uint32_t thread) const {
    RUNOFF_IN_REGISTERS
    for (uint32_t row = 0; row < 4; ++row) {
      *reinterpret_cast<Four*>(results + (thread / 16 * 4 + row) * square_stride +
                               thread % 16 * 4) = sums[square][row];
    }
  }
};

enum class Narrow { tf32, fp16 };

// 16x16 sums in FP32, which a warp's 32 threads hold and work on together. Both operands are
// [tile_depth][square_stride], and all pointers are aligned to 32 bytes.
template <Narrow Format>
struct WarpSums;

#ifdef __CUDACC__

namespace wmma = nvcuda::wmma;

template <class Stored, class Operand, int Depth>
struct Fragments {
  using Cell = Stored;

  wmma::fragment<wmma::accumulator, 16, 16, Depth, float> sums;

  RUNOFF_DEVICE void clear() { wmma::fill_fragment(sums, 0.0F); }
  RUNOFF_DEVICE void add(const Cell* left, const Cell* right, uint32_t /*thread*/) {
    RUNOFF_IN_REGISTERS
    for (uint32_t k = 0; k < tile_depth; k += Depth) {
      wmma::fragment<wmma::matrix_a, 16, 16, Depth, Operand, wmma::col_major> rows;
      wmma::fragment<wmma::matrix_b, 16, 16, Depth, Operand, wmma::row_major> columns;
      wmma::load_matrix_sync(rows, left + k * square_stride, square_stride);
      wmma::load_matrix_sync(columns, right + k * square_stride, square_stride);
      wmma::mma_sync(sums, rows, columns, sums);
    }
  }
  RUNOFF_DEVICE void store(float* results, uint32_t /*thread*/) const {
    wmma::store_matrix_sync(results, sums, square_stride, wmma::mem_row_major);
  }
};

// For a GPU without those tensor cores, on which the host never launches the kernel.
struct NoFragments {
  using Cell = float;
  static RUNOFF_DEVICE Cell narrowed(float value) { return value; }
  RUNOFF_DEVICE void clear() { __trap(); }
  RUNOFF_DEVICE void add(const Cell*, const Cell*, uint32_t) {}
  RUNOFF_DEVICE void store(float*, uint32_t) const {}
};

#if __CUDA_ARCH__ >= 800
template <>
struct WarpSums<Narrow::tf32> : Fragments<float, wmma::precision::tf32, 8> {
  static RUNOFF_DEVICE Cell narrowed(float value) { return wmma::__float_to_tf32(value); }
};
#else
template <>
struct WarpSums<Narrow::tf32> : NoFragments {};
#endif

template <>
struct WarpSums<Narrow::fp16> : Fragments<__half, __half, 16> {
  static RUNOFF_DEVICE Cell narrowed(float value) { return __float2half(value); }
};

#else

// The stand-in's: a warp's first thread does all its work.
template <Narrow Format>
struct WarpSums {
  using Cell = float;

  float sums[16][16];

  // Both keep 11 bits. FP16 has less range.
  static float narrowed(float value) {
    int exponent = 0;
    std::frexp(value, &exponent);
    const int last_bit = (Format == Narrow::fp16 && exponent < -13 ? -13 : exponent) - 11;
    const float rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_bit)), last_bit);
    return Format == Narrow::fp16 && std::fabs(rounded) > 65504 ? rounded * HUGE_VALF : rounded;
  }

  void clear() { *this = {}; }
  void add(const Cell* left, const Cell* right, uint32_t thread) {
    for (uint32_t at = 0; at < 256 * tile_depth && thread % 32 == 0; ++at) {
      const uint32_t line = at / 256 * square_stride;
      sums[at / 16 % 16][at % 16] += left[line + at / 16 % 16] * right[line + at % 16];
    }
  }
  void store(float* results, uint32_t thread) const {
    for (uint32_t row = 0; row < 16 && thread % 32 == 0; ++row) {
      std::memcpy(results + row * square_stride, sums[row], sizeof sums[row]);
    }
  }
};

#endif

// Each of the eight warps has 16 rows and 32 columns.
template <Narrow Format>
struct TensorCore {
  using Cell = typename WarpSums<Format>::Cell;
  static constexpr uint32_t side = square_side;
  static constexpr uint32_t stride = square_stride;

  WarpSums<Format> halves[2];

  static RUNOFF_DEVICE Cell narrowed(float value) { return WarpSums<Format>::narrowed(value); }
  static RUNOFF_DEVICE uint32_t row_of(uint32_t thread) { return thread / 64 * 16; }
  static RUNOFF_DEVICE uint32_t column_of(uint32_t thread) { return thread / 32 % 2 * 32; }

  RUNOFF_DEVICE void clear() {
    halves[0].clear();
    halves[1].clear();
  }
  RUNOFF_DEVICE void add(const Cell* left, const Cell* right, uint32_t thread) {
    halves[0].add(left + row_of(thread), right + column_of(thread), thread);
    halves[1].add(left + row_of(thread), right + column_of(thread) + 16, thread);
  }
  RUNOFF_DEVICE void store(float* results, uint32_t /*square*/, uint32_t thread) const {
    halves[0].store(results + row_of(thread) * stride + column_of(thread), thread);
    halves[1].store(results + row_of(thread) * stride + column_of(thread) + 16, thread);
  }
};

using SmallProduct = TiledProduct<PlainCore<1>>;
using LargeProduct = TiledProduct<PlainCore<2>>;
using Tf32Product = TiledProduct<TensorCore<Narrow::tf32>>;
using Fp16Product = TiledProduct<TensorCore<Narrow::fp16>>;

}  // namespace runoff::engine::cuda
