// The gradient of a layer's weights: for each tap, a product whose depth is the pairs that it
// joins.
#include "engine/cpu/training/layer.h"
#include "engine/gradients/operators.h"

namespace runoff::engine::cpu {
namespace {

class Correlation {
 public:
  Correlation(const Call& call, const Target& target)
      : simd_(target.simd),
        loops_(training_loops(target.simd)),
        image_slot_(call.operation().is("Gemm") ? 1 : 0),
        size_(element_count(call.output().type.shape)) {
    const Shape& weights = call.output().type.shape;
    layer_ = call.operation().is("Gemm")
                 ? Layer{.batch = call.shape(0)[0], .channels = weights[1], .filters = weights[0]}
                 : Layer::of(gradients::filter_gradient_window(call), call, weights);
    if (layer_.is_narrow()) {
      layer_ = padded_.emplace(layer_).layer;
      rows_ = padded_->window_offsets;
      targets_ = multiples(std::ssize(rows_), layer_.filters);
    } else {
      rows_ = multiples(layer_.filters, 1);
      targets_ = multiples(layer_.filters, layer_.taps() * layer_.channels);
    }
    split(target.pool.threads());
  }

  Routine routine() const {
    const size_t sums_bytes = has_sums() ? line_parts_ * padded_size() * sizeof(float) : 0;
    return {*this,
            "weights",
            {staged_bytes() + sums_bytes,
             tables_bytes() + most_panel_depth * simd_.panel_columns * sizeof(float)},
            layer_.flops()};
  }

  void operator()(const Buffers& buffers) const {
    const auto* image = buffers.input<float>(image_slot_);
    image = padded_ ? padded_->stage(buffers, image) : image;
    float* sums = has_sums() ? buffers.shared_scratch() + staged_bytes() / sizeof(float)
                             : buffers.output<float>();
    const double cycles = layer_.flops() / (2 * simd_.multiplies_per_cycle);
    const int64_t units = std::ssize(units_);
    const auto work = [&](Range tasks, int thread) {
      const Operands operands{image, buffers.input<float>(1 - image_slot_),
                              buffers.thread_scratch(thread)};
      if (line_parts_ == 1) {
        return compute(operands, {0, layer_.lines(output)}, tasks, sums);
      }
      for (int64_t part = tasks.first; part < tasks.last; ++part) {
        compute(operands, part_of(layer_.lines(output), line_parts_, part), {0, units},
                sums + part * padded_size());
      }
    };
    for_shares(*buffers.pool, line_parts_ == 1 ? units : line_parts_, cycles, work);
    if (has_sums()) {
      gather_sums(sums, buffers.output<float>());
    }
  }

 private:
  static constexpr Layer::Side output = Layer::Side::output;

  // A part of the gradient. Columns count within the group.
  struct Unit {
    int64_t group;
    int64_t tap;
    Range rows;
    Range columns;
  };
  struct Operands {
    const float* image;
    const float* slopes;
    float* scratch;
  };

  // The filters are then its columns, and the sums must be turned at the end.
  bool is_turned() const { return padded_ || layer_.is_depthwise(); }
  bool has_sums() const { return line_parts_ > 1 || is_turned(); }
  int64_t padded_size() const { return round_up(size_, max_panel_columns); }
  size_t staged_bytes() const { return padded_ ? round_up(padded_->bytes(), tensor_alignment) : 0; }
  int64_t most_pairs() const { return layer_.chunk_lines(output) * layer_.width.output; }
  size_t tables_bytes() const {
    return round_up<size_t>(2 * most_pairs() * sizeof(int64_t), tensor_alignment);
  }

  // Small weights are summed apart for each part of the pixels, which are then read only once.
  void split(int64_t threads) {
    constexpr int64_t small_floats = int64_t{64} << 10U;
    const int64_t chunks = divide_up(layer_.lines(output), layer_.chunk_lines(output));
    line_parts_ = size_ <= small_floats && threads > 1 ? std::min(chunks, 2 * threads) : 1;
    const std::vector<Range> panels =
        layer_.is_depthwise()
            ? std::vector<Range>{{0, layer_.groups}}
            : cut_into_panels(padded_ ? layer_.filters : layer_.channels, simd_, 1);
    const int64_t groups = layer_.is_depthwise() ? 1 : layer_.groups;
    const int64_t taps = padded_ ? 1 : layer_.taps();
    const int64_t rows = std::ssize(rows_);
    const int64_t others = groups * taps * std::ssize(panels);
    // Threads that own whole filters write what their share of the update reads.
    const bool shares_rows =
        line_parts_ == 1 && (rows >= 16 * tile_rows * threads || others < threads);
    const int64_t row_parts = shares_rows ? std::min(threads, rows) : 1;
    for (int64_t part = 0; part < row_parts; ++part) {
      for (int64_t index = 0; index < groups * taps; ++index) {
        for (const Range columns : panels) {
          units_.push_back({index / taps, index % taps, part_of(rows, row_parts, part), columns});
        }
      }
    }
  }

  void compute(const Operands& operands, Range lines, Range units, float* sums) const {
    auto* inputs = reinterpret_cast<int64_t*>(operands.scratch);
    int64_t* outputs = inputs + most_pairs();
    const int64_t chunks = divide_up(lines.size(), layer_.chunk_lines(output));
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      const Range part = part_of(lines.size(), chunks, chunk);
      RowPairs pairs{inputs, outputs, 0, layer_.groups};
      for (int64_t index = units.first; index < units.last; ++index) {
        const Unit& unit = units_[index];
        if (index == units.first || unit.tap != units_[index - 1].tap) {
          pairs.count =
              layer_.list_pairs(output, {lines.first + part.first, lines.first + part.last},
                                unit.tap, inputs, outputs);
        }
        if (layer_.is_depthwise()) {
          float* target = sums + unit.tap * layer_.groups;
          std::fill_n(target, chunk == 0 ? layer_.groups : 0, 0.0F);
          loops_.sum_products(pairs, operands.image, operands.slopes, target);
        } else {
          multiply(operands, pairs, unit, chunk > 0, sums);
        }
      }
    }
  }

  void multiply(const Operands& operands, const RowPairs& pairs, const Unit& unit, bool adds,
                float* sums) const {
    const float* image = operands.image + unit.group * layer_.channels;
    const float* slopes = operands.slopes + unit.group * layer_.filters;
    float* packed = operands.scratch + tables_bytes() / sizeof(float);
    const int64_t first =
        (unit.group * layer_.filters * layer_.taps() + unit.tap) * layer_.channels;
    Contraction product{.left = padded_ ? image : slopes,
                        .row_offsets = rows_.data() + unit.rows.first,
                        .rows = unit.rows.size(),
                        .panel = packed,
                        .columns = unit.columns.size(),
                        .output = sums + first + unit.columns.first,
                        .output_offsets = targets_.data() + unit.rows.first,
                        .adds = adds};
    // With no pairs, one empty block writes the zeros.
    const int64_t blocks =
        std::max<int64_t>(divide_up(pairs.count, most_panel_depth), adds ? 0 : 1);
    for (int64_t block = 0; block < blocks; ++block) {
      const Range depth = part_of(pairs.count, blocks, block);
      const std::span offsets((padded_ ? pairs.second : pairs.first) + depth.first, depth.size());
      loops_.gather_panel((padded_ ? slopes : image) + unit.columns.first, offsets, product.columns,
                          packed);
      product.step_offsets = (padded_ ? pairs.first : pairs.second) + depth.first;
      product.depth = depth.size();
      loops_.contract(product);
      product.adds = true;
    }
  }

  void gather_sums(float* sums, float* gradient) const {
    simd_.combine(Arithmetic::add, {sums}, {sums + padded_size(), padded_size()},
                  {sums, 0, line_parts_ - 1, size_});
    const int64_t filters = layer_.groups * layer_.filters;
    if (is_turned()) {
      simd_.transpose(sums, filters, {gradient, size_ / filters, filters, size_ / filters});
    } else {
      std::copy_n(sums, size_, gradient);
    }
  }

  const Simd& simd_;
  const TrainingLoops& loops_;
  size_t image_slot_;
  int64_t size_;
  Layer layer_;
  std::optional<PaddedInput> padded_;
  // For each row of a product, its offsets in the left side and in the sums.
  Shape rows_;
  Shape targets_;
  std::vector<Unit> units_;
  int64_t line_parts_ = 1;
};

bool can_correlate(const Call& call) {
  return call.operation().is("Gemm") ? call.flag("transA") && !call.flag("transB")
                                     : call.shape(0).size() <= 4;
}

Routine prepare_correlation(const Call& call, const Target& target) {
  return Correlation(call, target).routine();
}

}  // namespace

const FastKernel correlation{can_correlate, image_layouts<2>, prepare_correlation};

}  // namespace runoff::engine::cpu
