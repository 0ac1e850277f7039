// Matrix products. A convolution and its two gradients are such products too, whose right side is
// never written out: each of its elements is looked up in the image as it is needed.
#pragma once

#include "engine/cuda/kernels/elementwise.h"

namespace runoff::engine::cuda {

// activation((sum * alpha + bias * beta) * scale + shift + residual) * slope(gate).
struct Epilogue {
  float alpha = 1;
  float beta = 1;
  // By channel. A bias with a stride of 0 is one number.
  Global<const float> bias, scale, shift;
  uint32_t bias_stride = 1;
  // Like the output.
  Global<const float> residual, gate;
  Global<float> output;
  Activation activation, gate_function;
  bool residual_comes_last = false;

  RUNOFF_DEVICE void write(float sum, uint32_t channel, uint32_t at) const {
    float value = sum * alpha + (bias.is_given() ? bias[channel * bias_stride] * beta : 0);
    value = scale.is_given() ? value * scale[channel] + shift[channel] : value;
    const float added = residual.is_given() ? residual[at] : 0;
    value = activated(activation, residual_comes_last ? value : value + added);
    value = residual_comes_last ? value + added : value;
    output[at] = gate.is_given() ? value * activation_slope(gate_function, gate[at]) : value;
  }
};

// For each item: output(row, column) = the sum over the depth of left(row, k) * right(k, column).
struct Product {
  Divisor items, rows, columns;
  uint32_t depth;
  // The starts of the left side, the right side and the output, each with its own digits.
  Walk<4, 1> item_starts[3];

  Global<const float> left;
  uint32_t left_row_stride;
  Walk<3, 1> left_depth;

  // These give an offset, a y and an x. An element whose sums lie outside the image is 0.
  Global<const float> right;
  Walk<3, 3> right_depth, right_columns;
  uint32_t height = 1;
  uint32_t width = 1;
  // Along which of its axes each side's neighbours lie, so that neighbouring threads read them.
  bool left_runs_in_depth, right_runs_in_depth;

  uint32_t output_row_stride;
  Walk<3, 1> output_columns;
  // Otherwise the channel is the column.
  bool channels_are_rows;
  Epilogue epilogue;

  // Too few tiles would leave most of the GPU idle, so the depth may be cut into parts. Each writes
  // its sums as the output has them, to `partial`, and Finish adds them up in a fixed order.
  uint32_t parts = 1;
  uint32_t part_depth;
  uint32_t output_size;
  Global<float> partial;

  RUNOFF_DEVICE uint32_t start(int side, uint32_t item) const {
    return item_starts[side].at(item).of[0];
  }
  RUNOFF_DEVICE uint32_t channel(uint32_t item, uint32_t row, uint32_t column) const {
    return channels_are_rows ? item * rows.size + row : column;
  }
  RUNOFF_DEVICE float right_at(const Offsets<3>& deep, const Offsets<3>& column) const {
    const bool is_inside = deep.of[1] + column.of[1] < height && deep.of[2] + column.of[2] < width;
    return is_inside ? right[deep.of[0] + column.of[0]] : 0;
  }
  RUNOFF_DEVICE void deliver(float sum, uint32_t part, uint32_t its_channel, uint32_t at) const {
    if (parts > 1) {
      partial[part * output_size + at] = sum;
    } else {
      epilogue.write(sum, its_channel, at);
    }
  }

  // Calls work(part, item, row, column, offset in the output), with a thread for each.
  template <class Work>
  RUNOFF_DEVICE void each_result(Block block, uint32_t part_count, Work work) const {
    block.each_element(part_count * items.size * rows.size * columns.size, [&](uint32_t index) {
      const uint32_t column = columns.take(index);
      const uint32_t row = rows.take(index);
      const uint32_t item = items.take(index);
      work(index, item, row, column,
           start(2, item) + row * output_row_stride + output_columns.at(column).of[0]);
    });
  }
};

struct Finish : Unshared {
  Product product;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    product.each_result(block, 1,
                        [&](uint32_t, uint32_t item, uint32_t row, uint32_t column, uint32_t at) {
                          float sum = 0;
                          for (uint32_t part = 0; part < product.parts; ++part) {
                            sum += product.partial[part * product.output_size + at];
                          }
                          product.epilogue.write(sum, product.channel(item, row, column), at);
                        });
  }
};

// For products with nothing to share in a tile, as a depthwise convolution's.
struct ThinProduct : Unshared {
  Product product;

  RUNOFF_DEVICE void run(Block block, Shared& /*shared*/) const {
    const Product& p = product;
    p.each_result(block, p.parts,
                  [&](uint32_t part, uint32_t item, uint32_t row, uint32_t column, uint32_t at) {
                    const uint32_t left = p.start(0, item) + row * p.left_row_stride;
                    Offsets<3> right = p.right_columns.at(column);
                    right.of[0] += p.start(1, item);
                    float sum = 0;
                    for (uint32_t k = part * p.part_depth;
                         k < least((part + 1) * p.part_depth, p.depth); ++k) {
                      sum += p.left[left + p.left_depth.at(k).of[0]] *
                             p.right_at(p.right_depth.at(k), right);
                    }
                    p.deliver(sum, part, p.channel(item, row, column), at);
                  });
  }
};

// A block takes this much depth at a time, and writes its results in squares of this side.
inline constexpr uint32_t tile_depth = 16;
inline constexpr uint32_t square_side = 64;
inline constexpr uint32_t square_stride = square_side + 8;

// A block computes a square tile. `Core` multiplies what lies in shared memory: see cores.h.
template <class Core>
struct TiledProduct {
  static constexpr uint32_t side = Core::side;
  // The elements of each side that a thread fetches in a step. All have the same depth.
  static constexpr uint32_t fetches = side * tile_depth / block_threads;

  union alignas(32) Shared {
    // [turn][left or right][depth][row or column]. One turn is filled while the other is used.
    typename Core::Cell tiles[2][2][tile_depth * Core::stride];
    float results[square_side * square_stride];
  };

  struct Fetcher {
    uint32_t left_starts[fetches];
    Offsets<3> right_starts[fetches];
    float values[2][fetches];
  };

  Product product;
  Divisor row_tiles, column_tiles;

  static RUNOFF_DEVICE uint32_t depth_of(uint32_t thread, bool runs_in_depth) {
    return runs_in_depth ? thread % tile_depth : thread / tile_depth;
  }
  static RUNOFF_DEVICE uint32_t place_of(uint32_t thread, bool runs_in_depth, uint32_t fetch) {
    return depth_of(thread, !runs_in_depth) + fetch * tile_depth;
  }

  // Past the edge it reads the last row or column again, and those results are dropped.
  RUNOFF_DEVICE void aim(Fetcher& own, uint32_t thread, uint32_t item, uint32_t top,
                         uint32_t first) const {
    const Product& p = product;
    const uint32_t left = p.start(0, item);
    const uint32_t right = p.start(1, item);
    RUNOFF_IN_REGISTERS
    for (uint32_t at = 0; at < fetches; ++at) {
      const uint32_t row = least(top + place_of(thread, p.left_runs_in_depth, at), p.rows.size - 1);
      own.left_starts[at] = left + row * p.left_row_stride;
      own.right_starts[at] = p.right_columns.at(
          least(first + place_of(thread, p.right_runs_in_depth, at), p.columns.size - 1));
      own.right_starts[at].of[0] += right;
    }
  }

  RUNOFF_DEVICE void fetch(Fetcher& own, uint32_t thread, uint32_t k, uint32_t end) const {
    const Product& p = product;
    const uint32_t left_k = k + depth_of(thread, p.left_runs_in_depth);
    const uint32_t right_k = k + depth_of(thread, p.right_runs_in_depth);
    const uint32_t left = p.left_depth.at(left_k).of[0];
    const Offsets<3> right = p.right_depth.at(right_k);
    RUNOFF_IN_REGISTERS
    for (uint32_t at = 0; at < fetches; ++at) {
      own.values[0][at] = left_k < end ? p.left[own.left_starts[at] + left] : 0;
      own.values[1][at] = right_k < end ? p.right_at(right, own.right_starts[at]) : 0;
    }
  }

  RUNOFF_DEVICE void stash(const Fetcher& own, uint32_t thread, Shared& shared,
                           uint32_t turn) const {
    RUNOFF_IN_REGISTERS
    for (uint32_t which = 0; which < 2; ++which) {
      const bool runs = which == 0 ? product.left_runs_in_depth : product.right_runs_in_depth;
      RUNOFF_IN_REGISTERS
      for (uint32_t at = 0; at < fetches; ++at) {
        shared.tiles[turn][which]
                    [depth_of(thread, runs) * Core::stride + place_of(thread, runs, at)] =
            Core::narrowed(own.values[which][at]);
      }
    }
  }

  // Neighbouring threads write neighbouring columns.
  RUNOFF_DEVICE void write_square(const Shared& shared, uint32_t thread, uint32_t part,
                                  uint32_t item, uint32_t top, uint32_t first) const {
    const Product& p = product;
    const uint32_t column = first + thread % square_side;
    if (column >= p.columns.size) {
      return;
    }
    const uint32_t start = p.start(2, item) + p.output_columns.at(column).of[0];
    RUNOFF_AS_LOOP
    for (uint32_t row = top + thread / square_side; row < least(top + square_side, p.rows.size);
         row += block_threads / square_side) {
      p.deliver(shared.results[(row - top) * square_stride + thread % square_side], part,
                p.channel(item, row, column), start + row * p.output_row_stride);
    }
  }

  RUNOFF_DEVICE void run(Block block, Shared& shared) const {
    uint32_t part = block.index;
    const uint32_t first = column_tiles.take(part) * side;
    const uint32_t top = row_tiles.take(part) * side;
    const uint32_t item = product.items.take(part);
    const uint32_t begin = part * product.part_depth;
    const uint32_t end = least(begin + product.part_depth, product.depth);
    Local<Fetcher> fetchers;
    Local<Core> cores;
    block.each([&](uint32_t thread) {
      cores[thread].clear();
      aim(fetchers[thread], thread, item, top, first);
      fetch(fetchers[thread], thread, begin, end);
      stash(fetchers[thread], thread, shared, 0);
    });
    for (uint32_t k = begin, turn = 0; k < end; k += tile_depth, turn ^= 1U) {
      block.each([&](uint32_t thread) {
        fetch(fetchers[thread], thread, k + tile_depth, end);
        cores[thread].add(shared.tiles[turn][0], shared.tiles[turn][1], thread);
        stash(fetchers[thread], thread, shared, turn ^ 1U);
      });
    }
    constexpr uint32_t across = side / square_side;
    RUNOFF_IN_REGISTERS
    for (uint32_t square = 0; square < across * across; ++square) {
      block.each([&](uint32_t thread) { cores[thread].store(shared.results, square, thread); });
      block.each([&](uint32_t thread) {
        write_square(shared, thread, part, item, top + square / across * square_side,
                     first + square % across * square_side);
      });
    }
  }
};

}  // namespace runoff::engine::cuda
