// The kernels of training that pass once over their operands.
#include <numeric>

#include "engine/cpu/kernels.h"
#include "engine/cpu/training/kernels.h"
#include "engine/gradients/operators.h"

namespace runoff::engine::cpu {
namespace {

// Calls work(range) on parts of `count` floats that start on a cache line.
template <class Work>
void for_lines(const Buffers& buffers, int64_t count, double cycles_each, const Work& work) {
  constexpr int64_t line = tensor_alignment / sizeof(float);
  for_ranges(*buffers.pool, divide_up(count, line), cycles_each * static_cast<double>(count),
             [&](Range lines) {
               work(Range{lines.first * line, std::min(lines.last * line, count)});
             });
}

Layouts gating_layouts(const Call& call) {
  return {std::vector(2, call.input(1).layout), call.input(1).layout};
}

Routine prepare_gating(const Call& call, const Target& target) {
  const Kernel kernel = [function = gradients::rule_of<Activation>(call),
                         count = element_count(call.shape(0)),
                         &loops = training_loops(target.simd)](const Buffers& buffers) {
    for_lines(buffers, count, copy_cycles, [&](Range part) {
      loops.gate(function, buffers.input<float>(0) + part.first,
                 buffers.input<float>(1) + part.first,
                 {buffers.output<float>() + part.first, 0, 1, part.size()});
    });
  };
  return {kernel, "elementwise"};
}

Routine prepare_unpooling(const Call& call, const Target& target) {
  const ops::Window window = ops::pooling_window(call);
  const int64_t channels = call.shape(0)[1];
  const int64_t image_floats = window.input_size() * channels;
  const Kernel kernel = [=, batch = call.shape(0)[0], with_padding = call.flag("count_include_pad"),
                         &loops = training_loops(target.simd)](const Buffers& buffers) {
    const auto* maxima = buffers.input<float>(2);
    const auto unpool_image = [&](int64_t item, int64_t* offsets) {
      float* target_image = buffers.output<float>() + item * image_floats;
      std::fill_n(target_image, image_floats, 0.0F);
      for (int64_t index = 0; index < window.output_size(); ++index) {
        const ops::Window::Position at = window.position(index);
        size_t count = 0;
        window.each_tap(at, [&](int64_t, int64_t source) { offsets[count++] = source * channels; });
        const double taps = maxima != nullptr ? 1
                                              : window.depth.count_taps(at[0], with_padding) *
                                                    window.height.count_taps(at[1], with_padding) *
                                                    window.width.count_taps(at[2], with_padding);
        const int64_t start = (item * window.output_size() + index) * channels;
        loops.unpool({buffers.input<float>(1) + start, maxima == nullptr ? nullptr : maxima + start,
                      static_cast<float>(1 / taps), channels, std::span(offsets, count)},
                     buffers.input<float>(0) + item * image_floats, target_image);
      }
    };
    for_ranges(*buffers.pool, batch, static_cast<double>(batch * image_floats),
               [&](Range items, int thread) {
                 for (int64_t item = items.first; item < items.last; ++item) {
                   unpool_image(item, reinterpret_cast<int64_t*>(buffers.thread_scratch(thread)));
                 }
               });
  };
  return {kernel, "pooling", {.thread_bytes = window.kernel_size() * sizeof(int64_t)}};
}

Layouts own_layouts(const Call& call) {
  Layouts wanted;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    wanted.inputs.push_back(call.input(slot).layout);
  }
  return wanted;
}

Routine prepare_norm(const Call& call, const Target& target) {
  constexpr int64_t columns = 64;
  constexpr int64_t part_floats = 1024 * columns;
  std::vector<std::pair<size_t, Range>> parts;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    const int64_t count = element_count(call.shape(slot));
    for (int64_t first = 0; first < count; first += part_floats) {
      parts.emplace_back(slot, Range{first, std::min(first + part_floats, count)});
    }
  }
  const Kernel kernel = [parts, &loops = training_loops(target.simd)](const Buffers& buffers) {
    auto* totals = buffers.shared_scratch<double>();
    buffers.pool->run(std::ssize(parts), [&](int64_t part, int /*thread*/) {
      const Range range = parts[part].second;
      const float* values = buffers.input<float>(parts[part].first) + range.first;
      const int64_t rows = range.size() / columns;
      std::array<float, 2 * columns> sums;
      loops.sum_columns(values, nullptr, values, nullptr, rows, columns, sums.data());
      const float* rest = values + rows * columns;
      totals[part] = std::inner_product(rest, values + range.size(), rest,
                                        std::accumulate(sums.begin() + columns, sums.end(), 0.0));
    });
    *buffers.output<float>() =
        static_cast<float>(std::accumulate(totals, totals + parts.size(), 0.0));
  };
  return {kernel, "norm", {parts.size() * sizeof(double)}};
}

Layouts update_layouts(const Call& call) {
  return {std::vector(call.input_count(), call.input(0).layout)};
}

Routine prepare_update(const Call& call, const Target& target) {
  constexpr double cycles_each = 2;
  const Kernel kernel = [method = static_cast<Method>(call.integer("method", 0)),
                         decays = call.flag("decays"), count = element_count(call.shape(0)),
                         &loops = training_loops(target.simd)](const Buffers& buffers) {
    const UpdateRates& rates = *buffers.input<UpdateRates>(2);
    auto* second = buffers.state<float>(4);
    for_lines(buffers, count, cycles_each, [&](Range part) {
      loops.update(method, decays ? rates : without_decay(rates),
                   std::span(buffers.input<float>(1) + part.first, part.size()),
                   buffers.state<float>(0) + part.first, buffers.state<float>(3) + part.first,
                   second == nullptr ? nullptr : second + part.first);
    });
  };
  return {kernel, "update"};
}

}  // namespace

const FastKernel gating{.accepts = accepts_all,
                        .layouts = gating_layouts,
                        .prepare = prepare_gating,
                        .may_overwrite = true};
const FastKernel unpooling{accepts_all, image_layouts<3>, prepare_unpooling};
const FastKernel gradient_norm{accepts_all, own_layouts, prepare_norm};
const FastKernel updating{accepts_all, update_layouts, prepare_update};

}  // namespace runoff::engine::cpu
