// A layer's result, and the gradient of its input: the same product, from one side to the other.
// The weights change in every step, so each task packs the block that it is about to use.
#include <utility>

#include "engine/cpu/batched.h"
#include "engine/cpu/training/layer.h"

namespace runoff::engine::cpu {
namespace {

using Side = Layer::Side;

std::pair<Layer, Side> layer_and_target(const Call& call) {
  const Shape& weights = call.shape(1);
  if (call.operation().is("Gemm")) {
    return {{.batch = call.shape(0)[0], .channels = weights[1], .filters = weights[0]},
            call.flag("transB") ? Side::output : Side::input};
  }
  if (call.operation().is("Conv")) {
    return {Layer::of(ops::convolution_window(call), call, weights), Side::output};
  }
  return {Layer::of(ops::transposed_window(call), call, weights), Side::input};
}

class Propagation {
 public:
  Propagation(const Call& call, const Target& target)
      : simd_(target.simd),
        loops_(training_loops(target.simd)),
        activation_(call.operation().fused.activation) {
    std::tie(layer_, side_) = layer_and_target(call);
    if (const auto* gate = std::any_cast<Activation>(&call.operation().details)) {
      gate_ = *gate;
    }
    taps_ = layer_.taps();
    depth_ = layer_.features(side_ == Side::output ? Side::input : Side::output);
    steps_ = multiples(depth_, 1);
    if (side_ == Side::output && layer_.is_narrow()) {
      layer_ = padded_.emplace(layer_).layer;
      steps_ = padded_->window_offsets;
      depth_ *= std::exchange(taps_, 1);
    }
    covering_tap_ = layer_.is_depthwise() ? std::nullopt : layer_.covering_tap(side_);
    split(target.pool.threads());
  }

  Routine routine() const {
    const int64_t floats =
        layer_.is_depthwise() ? layer_.groups * taps_ : most_panel_depth * simd_.panel_columns;
    return {*this,
            side_ == Side::output ? "forward" : "backward",
            {padded_ ? padded_->bytes() : 0, tables_bytes() + floats * sizeof(float)},
            layer_.flops()};
  }

  void operator()(const Buffers& buffers) const {
    const auto* source = buffers.input<float>(0);
    source = padded_ ? padded_->stage(buffers, source) : source;
    const int64_t tasks = line_parts_ * panel_parts_;
    const int64_t count = std::ssize(panels_);
    const double cycles = layer_.flops() / (2 * simd_.multiplies_per_cycle);
    for_shares(*buffers.pool, tasks, cycles, [&](Range range, int thread) {
      for (int64_t task = range.first; task < range.last; ++task) {
        const Range lines = part_of(layer_.lines(side_), line_parts_, task / panel_parts_);
        const Range own = part_of(count, panel_parts_, task % panel_parts_);
        for (int64_t panel = own.first; panel < own.last; ++panel) {
          compute(buffers, source, lines, panel, buffers.thread_scratch(thread));
        }
      }
    });
  }

 private:
  // Columns are numbered through all groups.
  struct Panel {
    int64_t group;
    Range columns;
  };

  void split(int64_t threads) {
    const int64_t lines = layer_.lines(side_);
    const int64_t features = layer_.features(side_);
    line_parts_ = divide_up(lines, layer_.chunk_lines(side_));
    if (layer_.is_depthwise()) {
      panels_ = {{0, {0, layer_.groups}}};
    }
    for (int64_t group = 0; group < layer_.groups && !layer_.is_depthwise(); ++group) {
      for (const Range part : cut_into_panels(features, simd_, line_parts_ == 1 ? threads : 1)) {
        panels_.push_back({group, {group * features + part.first, group * features + part.last}});
      }
    }
    panel_parts_ = line_parts_ % threads == 0 ? 1 : std::ssize(panels_);
    if (line_parts_ * panel_parts_ % threads != 0 && line_parts_ * panel_parts_ < 4 * threads) {
      line_parts_ = std::min(round_up(line_parts_, threads), lines);
    }
  }

  int64_t most_pairs() const { return layer_.chunk_lines(side_) * layer_.line_pixels(side_); }
  size_t tables_bytes() const {
    return round_up<size_t>(2 * most_pairs() * sizeof(int64_t), tensor_alignment);
  }

  // [depth][columns].
  Matrix weights_of(const Buffers& buffers, const Panel& panel, int64_t tap) const {
    const int64_t filter_stride = layer_.taps() * layer_.channels;
    const float* first = buffers.input<float>(1) + tap * layer_.channels;
    if (side_ == Side::output) {
      return {first + panel.columns.first * filter_stride, 1, filter_stride};
    }
    return {first + panel.group * (layer_.filters * filter_stride - layer_.channels) +
                panel.columns.first,
            filter_stride, 1};
  }

  static Area extent_of(Matrix weights, int64_t depth, int64_t columns) {
    auto* data = const_cast<float*>(weights.data);
    return weights.column_stride == 1 ? Area{data, weights.row_stride, depth, columns}
                                      : Area{data, weights.column_stride, columns, depth};
  }

  void compute(const Buffers& buffers, const float* source, Range lines, int64_t index,
               float* scratch) const {
    const Panel& panel = panels_[index];
    const int64_t stride = layer_.stride(side_);
    const int64_t start = lines.first * layer_.line_pixels(side_) * stride + panel.columns.first;
    const Area area{buffers.output<float>() + start, stride,
                    lines.size() * layer_.line_pixels(side_), panel.columns.size()};
    const auto* bias = buffers.input<float>(2);
    bias = bias == nullptr ? nullptr : bias + panel.columns.first;
    if (!covering_tap_) {
      const float zero = 0;
      simd_.copy(bias == nullptr ? Operand{&zero, 0, true} : Operand{bias}, area);
    }
    auto* inputs = reinterpret_cast<int64_t*>(scratch);
    int64_t* outputs = inputs + most_pairs();
    float* packed = scratch + tables_bytes() / sizeof(float);
    Contraction product{.left = source + panel.group * depth_,
                        .row_offsets = side_ == Side::output ? inputs : outputs,
                        .panel = packed,
                        .columns = area.columns,
                        .output = buffers.output<float>() + panel.columns.first,
                        .output_offsets = side_ == Side::output ? outputs : inputs,
                        .adds = !covering_tap_,
                        .bias = bias};
    if (layer_.is_depthwise()) {
      simd_.transpose(buffers.input<float>(1), taps_, {packed, stride, taps_, stride});
    }
    for (int64_t turn = 0; turn < taps_; ++turn) {
      const int64_t tap = (covering_tap_.value_or(0) + turn) % taps_;
      product.rows = layer_.list_pairs(side_, lines, tap, inputs, outputs);
      if (layer_.is_depthwise()) {
        loops_.weigh_rows({product.row_offsets, product.output_offsets, product.rows, stride},
                          source, packed + tap * stride, product.output);
      } else if (product.rows > 0) {
        const Panel& next = turn + 1 < taps_ ? panel : panels_[(index + 1) % panels_.size()];
        multiply(product, weights_of(buffers, panel, tap),
                 weights_of(buffers, next, (tap + 1) % taps_), next.columns.size(), packed);
      }
    }
    finish(buffers, start, area);
  }

  void multiply(Contraction& product, Matrix weights, Matrix next, int64_t next_columns,
                float* packed) const {
    const int64_t width = round_up(product.columns, simd_.lanes);
    const int64_t vectors = divide_up(depth_, simd_.lanes);
    const int64_t blocks = divide_up(depth_, most_panel_depth);
    const auto block_at = [&](int64_t block) {
      const Range part = part_of(vectors, blocks, block % blocks);
      return Range{part.first * simd_.lanes, std::min(part.last * simd_.lanes, depth_)};
    };
    for (int64_t block = 0; block < blocks; ++block) {
      const Range depth = block_at(block);
      // What an earlier step left in the padding might be denormal, and so slow.
      if (width != product.columns) {
        std::fill_n(packed, depth.size() * width, 0.0F);
      }
      copy_matrix(simd_, weights.from(depth.first, 0),
                  {packed, width, depth.size(), product.columns});
      const Range later = block_at(block + 1);
      product.upcoming = block + 1 < blocks ? extent_of(weights.from(later.first, 0), later.size(),
                                                        product.columns)
                                            : extent_of(next, later.size(), next_columns);
      product.step_offsets = steps_.data() + depth.first;
      product.depth = depth.size();
      loops_.contract(product);
      product.adds = true;
    }
  }

  void finish(const Buffers& buffers, int64_t start, const Area& area) const {
    const Operand results{area.data, area.stride};
    if (const auto* residual = buffers.input<float>(residual_slot)) {
      simd_.combine(Arithmetic::add, results, {residual + start, area.stride}, area);
    }
    if (activation_.kind != Activation::Kind::none) {
      simd_.activate(activation_, results, {}, area);
    }
    if (const auto* values = buffers.input<float>(gate_slot)) {
      loops_.gate(gate_, area.data, values + start, area);
    }
  }

  const Simd& simd_;
  const TrainingLoops& loops_;
  Activation activation_;
  Activation gate_;
  Layer layer_;
  // The one that it writes.
  Side side_ = Side::output;
  std::optional<PaddedInput> padded_;
  int64_t taps_ = 1;
  // Of one tap.
  int64_t depth_ = 0;
  Shape steps_;
  // It goes first, and so the output need not be cleared.
  std::optional<int64_t> covering_tap_;
  std::vector<Panel> panels_;
  int64_t line_parts_ = 1;
  int64_t panel_parts_ = 1;
};

bool can_propagate(const Call& call) {
  if (!call.operation().is("Gemm")) {
    return call.shape(0).size() <= 4;
  }
  return !call.flag("transA") && call.real("alpha", 1) == 1 && call.real("beta", 1) == 1 &&
         (!call.has(2) || call.shape(2) == Shape{call.output().type.shape[1]});
}

Routine prepare_propagation(const Call& call, const Target& target) {
  return Propagation(call, target).routine();
}

}  // namespace

const FastKernel propagation{can_propagate, image_layouts<gate_slot + 1>, prepare_propagation};

}  // namespace runoff::engine::cpu
