// Both passes weigh whole blocks of bytes by one weight each. Down the picture, a block is a piece
// of a row. Across it, a band of rows is transposed first, so that a block is a piece of a column.
//
// The compiler's generic vectors serve here: one body compiles for AVX2, SSE2 and NEON, and being
// all integers gives the same bytes on each.
#include "workload/pictures/byte_filter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "os/cpu.h"

namespace runoff {
namespace {

// With 8 bits for a sample, one for its sign and one for overshoot, a sum fits 32.
constexpr int weight_bits = 22;
constexpr int64_t block = 32;
constexpr int64_t tile = 16;

using Words = int32_t __attribute__((vector_size(block)));
using UnsignedWords = uint32_t __attribute__((vector_size(block)));
using TileRow = uint8_t __attribute__((vector_size(tile)));

Taps<int32_t> in_fixed_point(const Taps<double>& taps) {
  Taps<int32_t> fixed{taps.sources, std::vector<int32_t>(taps.weights.size()), taps.stride};
  std::ranges::transform(taps.weights, fixed.weights.begin(), [](double weight) {
    return static_cast<int32_t>(weight * (1 << weight_bits) + std::copysign(0.5, weight));
  });
  return fixed;
}

// Each of a word's four bytes has a sum of its own, which spares the shuffles of widening.
[[gnu::always_inline]] inline void weigh(const uint8_t* source, int64_t stride,
                                         const int32_t* weights, int64_t count, uint8_t* target) {
  const Words half = Words{} + (1 << (weight_bits - 1));
  std::array<Words, 4> sums{half, half, half, half};
  for (int64_t tap = 0; tap < count; ++tap) {
    UnsignedWords words;
    std::memcpy(&words, source + tap * stride, block);
    for (unsigned byte = 0; byte < 4; ++byte) {
      sums[byte] += reinterpret_cast<Words>(words >> (8 * byte) & 255U) * weights[tap];
    }
  }
  UnsignedWords packed{};
  for (unsigned byte = 0; byte < 4; ++byte) {
    Words value = sums[byte] >> weight_bits;
    value = value < 0 ? 0 : value;
    value = value > 255 ? 255 : value;
    packed |= reinterpret_cast<UnsignedWords>(value) << (8 * byte);
  }
  std::memcpy(target, &packed, block);
}

// Four perfect shuffles of 16 rows transpose them.
[[gnu::always_inline]] inline void transpose_tile(const uint8_t* source, int64_t source_stride,
                                                  uint8_t* target, int64_t target_stride) {
  std::array<TileRow, tile> rows;
#pragma GCC unroll 16
  for (int64_t row = 0; row < tile; ++row) {
    std::memcpy(&rows[row], source + row * source_stride, tile);
  }
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    std::array<TileRow, tile> mixed;
#pragma GCC unroll 8
    for (int64_t row = 0; row < tile / 2; ++row) {
      const TileRow a = rows[row];
      const TileRow b = rows[row + tile / 2];
      mixed[2 * row] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      mixed[2 * row + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13,
                                                   29, 14, 30, 15, 31);
    }
    rows = mixed;
  }
#pragma GCC unroll 16
  for (int64_t row = 0; row < tile; ++row) {
    std::memcpy(target + row * target_stride, &rows[row], tile);
  }
}

// Bytes in rows.
struct Grid {
  uint8_t* data;
  int64_t stride;
};

// The last tile of each axis overlaps the one before it.
[[gnu::always_inline]] inline void transpose(Grid source, int64_t rows, int64_t columns,
                                             Grid target) {
  if (rows < tile || columns < tile) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        target.data[column * target.stride + row] = source.data[row * source.stride + column];
      }
    }
    return;
  }
  for (int64_t top = 0; top < rows; top += tile) {
    const int64_t row = std::min(top, rows - tile);
    for (int64_t left = 0; left < columns; left += tile) {
      const int64_t column = std::min(left, columns - tile);
      transpose_tile(source.data + row * source.stride + column, source.stride,
                     target.data + column * target.stride + row, target.stride);
    }
  }
}

Grid grid_of(const Patch& patch) {
  return {patch.image.row(patch.rows.first) + patch.columns.first * patch.image.channels,
          patch.image.row_bytes()};
}

[[gnu::always_inline]] inline void across(const Patch& patch, const Taps<int32_t>& taps,
                                          const Image& target) {
  const int64_t channels = target.channels;
  const Grid source = grid_of(patch);
  std::vector<uint8_t> columns(patch.columns.count * channels * block);
  std::vector<uint8_t> filtered(target.row_bytes() * block);
  for (int64_t band = 0; band < target.height; band += block) {
    // A last band reaches back to a whole tile.
    const int64_t top = std::clamp<int64_t>(target.height - tile, 0, band);
    const int64_t rows = std::min(block, target.height - top);
    transpose({source.data + top * source.stride, source.stride}, rows,
              patch.columns.count * channels, {columns.data(), block});
    for (int64_t x = 0; x < target.width; ++x) {
      const Window window = taps.sources[x];
      for (int64_t channel = 0; channel < channels; ++channel) {
        weigh(&columns[(window.first * channels + channel) * block], channels * block,
              taps.weights_of(x), window.count, &filtered[(x * channels + channel) * block]);
      }
    }
    transpose({filtered.data(), block}, target.row_bytes(), rows,
              {target.row(top), target.row_bytes()});
  }
}

// For rows of at least a block.
[[gnu::always_inline]] inline void down(const Patch& patch, const Taps<int32_t>& taps,
                                        const Image& target) {
  const Grid source = grid_of(patch);
  const int64_t length = target.row_bytes();
  for (int64_t y = 0; y < target.height; ++y) {
    const Window window = taps.sources[y];
    const int32_t* weights = taps.weights_of(y);
    uint8_t* row = target.row(y);
    for (int64_t left = 0; left < length; left += block) {
      const int64_t at = std::min(left, length - block);
      weigh(source.data + window.first * source.stride + at, source.stride, weights, window.count,
            row + at);
    }
  }
}

using Pass = void (*)(const Patch&, const Taps<int32_t>&, const Image&);

#ifdef __x86_64__
template <Pass pass>
[[gnu::target("avx2")]] void with_avx2(const Patch& patch, const Taps<int32_t>& taps,
                                       const Image& target) {
  pass(patch, taps, target);
}
#endif

template <Pass pass>
void run(const Patch& patch, const Taps<double>& taps, const Image& target) {
#ifdef __x86_64__
  static const bool has_avx2 = std::ranges::count(os::cpu_features(), "avx2") != 0;
  if (has_avx2) {
    return with_avx2<pass>(patch, in_fixed_point(taps), target);
  }
#endif
  pass(patch, in_fixed_point(taps), target);
}

// The patch's rows, cut or filled with zeros to `width` pixels.
Image with_width(const Patch& patch, int64_t width) {
  Image target = Image::allocate({width, patch.rows.count, patch.image.channels});
  const Grid source = grid_of(patch);
  std::fill_n(target.row(0), target.row_bytes() * target.height, 0);
  for (int64_t y = 0; y < target.height; ++y) {
    std::copy_n(source.data + y * source.stride,
                std::min(width, patch.columns.count) * target.channels, target.row(y));
  }
  return target;
}

}  // namespace

Image filter_across(const Patch& patch, const Taps<double>& taps) {
  Image target = Image::allocate({taps.size(), patch.rows.count, patch.image.channels});
  run<across>(patch, taps, target);
  return target;
}

Image filter_down(const Patch& patch, const Taps<double>& taps) {
  const bool narrow = patch.columns.count * patch.image.channels < block;
  const Patch source =
      narrow ? Patch{with_width(patch, block), {0, block}, {0, patch.rows.count}} : patch;
  Image target = Image::allocate({source.columns.count, taps.size(), patch.image.channels});
  run<down>(source, taps, target);
  return narrow ? with_width({target, {0, block}, {0, target.height}}, patch.columns.count)
                : target;
}

}  // namespace runoff
