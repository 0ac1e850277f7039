// A task packs the keys and values of one head, and takes its queries a block at a time. Only that
// block's scores ever exist, so memory grows with the length of the sequence and not its square.
#include "engine/cpu/attention.h"

#include <cmath>
#include <limits>

#include "engine/cpu/kernels.h"

namespace runoff::engine::cpu {
namespace {

constexpr int64_t most_block_rows = 16 * tile_rows;

class Attender {
 public:
  Attender(Attention attention, const Target& target)
      : attention_(std::move(attention)), sizes_(attention_.scores), simd_(target.simd) {
    // Rows that lay a multiple of 4 KiB apart would share a set of the cache.
    constexpr int64_t line_floats = 16;
    score_stride_ = round_up(sizes_.columns, 2 * line_floats) + line_floats;
    constexpr int64_t block_floats = int64_t{1} << 15U;
    block_rows_ = std::clamp(block_floats / score_stride_ / tile_rows * tile_rows, 4 * tile_rows,
                             most_block_rows);
    // Each part of a head packs it anew, so there are only as many as the threads need.
    const int64_t threads = target.pool.threads();
    constexpr int64_t tasks_per_thread = 4;
    const int64_t most_parts = divide_up(sizes_.rows, 8 * tile_rows);
    while (parts_ < most_parts && sizes_.items * parts_ % threads != 0 &&
           sizes_.items * parts_ < tasks_per_thread * threads) {
      ++parts_;
    }
    values_at_ = PackedMatrix::floats(sizes_.depth, sizes_.columns);
    scores_at_ = values_at_ + PackedMatrix::floats(sizes_.columns, attention_.value_size);
    mask_at_ = scores_at_ + std::min(block_rows_, sizes_.rows) * score_stride_;
    queries_at_ = mask_at_ + score_stride_;
  }

  Routine routine() const {
    const auto floats = static_cast<size_t>(queries_at_ + block_rows_ * sizes_.depth);
    return {*this, "attention", {.thread_bytes = floats * sizeof(float)}, flops()};
  }

  void operator()(const Buffers& buffers) const {
    // Packing costs as much as some more queries would.
    const double cycles =
        flops() / simd_.multiplies_per_cycle * (1 + 8 / static_cast<double>(sizes_.rows));
    for_ranges(*buffers.pool, sizes_.items * parts_, cycles, [&](Range tasks, int thread) {
      for (int64_t task = tasks.first; task < tasks.last; ++task) {
        attend(buffers, task / parts_, part_of(sizes_.rows, parts_, task % parts_),
               buffers.thread_scratch(thread));
      }
    });
  }

 private:
  // Some queries of one item, and the keys that any of them sees.
  struct Block {
    const Buffers& buffers;
    int64_t item;
    Range rows;
    Range keys;
    // From the first of those keys on.
    Area scores;
  };

  double flops() const {
    return sizes_.flops() *
           (1 + static_cast<double>(attention_.value_size) / static_cast<double>(sizes_.depth));
  }

  Range visible(const Buffers& buffers, int64_t item, int64_t row) const {
    if (!attention_.band) {
      return {0, sizes_.columns};
    }
    const auto* lengths = buffers.input<int64_t>(attention_.lengths_slot);
    return attention_.band->visible(
        row, lengths == nullptr ? nullptr : lengths + item / attention_.heads);
  }

  void attend(const Buffers& buffers, int64_t item, Range all_rows, float* scratch) const {
    const auto operand = [&](size_t slot) {
      return Matrix::of(buffers.input<float>(slot), attention_.operands[slot], item);
    };
    const int64_t value_size = attention_.value_size;
    const PackedMatrix keys(simd_, operand(1), sizes_.depth, sizes_.columns, scratch);
    const PackedMatrix values(simd_, operand(2), sizes_.columns, value_size, scratch + values_at_);
    const int64_t stride = attention_.output.strides[0];
    float* output = buffers.output<float>() + attention_.output.start(item);
    float* scores = scratch + scores_at_;
    const Operand mask = stage_mask(buffers, item, scratch + mask_at_);
    const int64_t blocks = divide_up(all_rows.size(), block_rows_);
    const int64_t step =
        std::min(round_up(divide_up(all_rows.size(), blocks), tile_rows), block_rows_);
    for (int64_t first = all_rows.first; first < all_rows.last; first += step) {
      const Range rows{first, std::min(first + step, all_rows.last)};
      Range seen{visible(buffers, item, rows.first).first,
                 visible(buffers, item, rows.last - 1).last};
      seen.first =
          std::min(seen.first, sizes_.columns - 1) / simd_.panel_columns * simd_.panel_columns;
      seen.last = std::max(seen.last, seen.first + 1);

      const Area queries{scratch + queries_at_, sizes_.depth, rows.size(), sizes_.depth};
      copy_matrix(simd_, operand(0).from(first, 0), queries);
      scale(queries, {&attention_.factor, 0, true});
      keys.multiply({queries.data, queries.stride}, {0, sizes_.depth}, seen,
                    {scores, score_stride_, rows.size(), score_stride_}, mask);

      std::array<float, most_block_rows> factors;
      const Block block{buffers,
                        item,
                        rows,
                        seen,
                        {scores + seen.first, score_stride_, rows.size(), seen.size()}};
      for (const ScoreStep& each :
           std::span(attention_.steps).subspan(mask.data == nullptr ? 0 : 1)) {
        apply(each, block);
      }
      weigh(block, factors.data());
      const Area results{output + first * stride, stride, rows.size(), value_size};
      values.multiply({scores, score_stride_}, seen, {0, value_size}, results);
      scale(results, {factors.data(), 1, true});
    }
  }

  // A first step that masks the keys alone costs nothing as the start of the product's sums. They
  // then round at its size, so it must leave some key as it is.
  Operand stage_mask(const Buffers& buffers, int64_t item, float* row) const {
    const ScoreStep* step = attention_.steps.empty() ? nullptr : attention_.steps.data();
    if (step == nullptr || step->kind != ScoreStep::Kind::add || step->operand.strides[0] != 0 ||
        attention_.band || attention_.steps.size() > 1) {
      return {};
    }
    std::fill(row + sizes_.columns, row + score_stride_, 0.0F);
    copy_matrix(simd_, Matrix::of(buffers.input<float>(step->slot), step->operand, item),
                {row, 0, 1, sizes_.columns});
    return {simd_.reduce_line(Arithmetic::maximum, row, sizes_.columns) == 0 ? row : nullptr};
  }

  void scale(Area area, Operand factors) const {
    simd_.combine(Arithmetic::multiply, {area.data, area.stride}, factors, area);
  }

  // Turns the scores into weights, which still lack the factor of their row.
  void weigh(const Block& block, float* factors) const {
    const Area& scores = block.scores;
    for (int64_t row = 0; attention_.band && row < scores.rows; ++row) {
      const Range seen = visible(block.buffers, block.item, block.rows.first + row);
      float* line = scores.data + row * scores.stride;
      const auto at = [&](int64_t key) {
        return line + std::clamp<int64_t>(key - block.keys.first, 0, scores.columns);
      };
      std::fill(line, at(seen.first), -std::numeric_limits<float>::infinity());
      std::fill(at(seen.last), line + scores.columns, -std::numeric_limits<float>::infinity());
    }
    simd_.exponentiate(scores, factors);
    for (int64_t row = 0; row < scores.rows; ++row) {
      const float total = factors[row];
      if ((total == 0 && attention_.zeroes_masked_rows) ||
          (std::isnan(total) && attention_.zeroes_undefined_rows)) {
        std::fill_n(scores.data + row * scores.stride, scores.columns, 0.0F);
        factors[row] = 1;
      } else {
        factors[row] = 1 / total;
      }
    }
  }

  void apply(const ScoreStep& step, const Block& block) const {
    const Area& scores = block.scores;
    if (step.kind == ScoreStep::Kind::scale) {
      scale(scores, {&step.number, 0, true});
      return;
    }
    if (step.kind == ScoreStep::Kind::tanh) {
      simd_.activate({Activation::Kind::tanh}, {scores.data, scores.stride}, {}, scores);
      return;
    }
    const int64_t down = step.operand.strides[0];
    const int64_t across = step.operand.strides[1];
    const int64_t start =
        step.operand.start(block.item) + block.rows.first * down + block.keys.first * across;
    if (step.kind == ScoreStep::Kind::add) {
      simd_.add_to_scores({block.buffers.input<float>(step.slot) + start, down, across == 0},
                          scores);
    } else {
      simd_.fill_where(block.buffers.input<uint8_t>(step.slot) + start, {down, across},
                       step.fills_where, step.number, scores);
    }
  }

  Attention attention_;
  ProductSizes sizes_;
  const Simd& simd_;
  int64_t score_stride_ = 0;
  int64_t block_rows_ = 0;
  int64_t parts_ = 1;
  // In a thread's scratch, which starts with the keys.
  int64_t values_at_ = 0;
  int64_t scores_at_ = 0;
  int64_t mask_at_ = 0;
  int64_t queries_at_ = 0;
};

Routine prepare(const Call& call, const Target& target) {
  return Attender(std::any_cast<const Attention&>(call.operation().details), target).routine();
}

}  // namespace

const FastKernel attention{.layouts = standard_layouts, .prepare = prepare};

}  // namespace runoff::engine::cpu
