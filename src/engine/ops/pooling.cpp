// Pooling, over one to three spatial axes.
#include "engine/ops/numeric.h"
#include "engine/ops/window.h"

namespace runoff::engine::ops {
namespace {

// Of an index in one channel, if the spatial axes were stored in the opposite order.
int64_t column_major(const Window& window, int64_t index) {
  const int64_t line = index / window.width.input;
  return (index % window.width.input * window.height.input + line % window.height.input) *
             window.depth.input +
         line / window.height.input;
}

template <class T>
void pool_highest(const Window& window, int64_t planes, bool transposes, const Buffers& buffers) {
  for (int64_t index = 0; index < planes * window.output_size(); ++index) {
    const int64_t start = index / window.output_size() * window.input_size();
    const T* channel = buffers.input<T>(0) + start;
    int64_t best = -1;
    window.each_tap(window.position(index % window.output_size()), [&](int64_t, int64_t source) {
      if (best < 0 || channel[source] > channel[best] ||
          std::isnan(convert<double>(channel[source]))) {
        best = source;
      }
    });
    // A dilated window can miss the image.
    buffers.output<T>()[index] =
        best < 0 ? convert<T>(-std::numeric_limits<double>::infinity()) : channel[best];
    if (buffers.outputs.size() > 1) {
      buffers.output<int64_t>(1)[index] =
          best < 0 ? -1 : start + (transposes ? column_major(window, best) : best);
    }
  }
}

Binding max_pool(const Call& call) {
  const Window window = pooling_window(call);
  const Shape& input = call.shape(0);
  Binding binding{{{call.dtype(0), window.output_shape(input, input[1])}}};
  if (call.output_count() > 1) {
    binding.outputs.push_back({DType::int64, binding.outputs[0].shape});
  }
  binding.kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return std::bind_front(pool_highest<T>, window, input[0] * input[1],
                           call.flag("storage_order"));
  });
  return binding;
}

// AveragePool and LpPool.
Binding summing_pool(const Call& call) {
  const Window window = pooling_window(call);
  const Shape& input = call.shape(0);
  const bool averages = call.operation().is("AveragePool");
  const bool with_padding = call.flag("count_include_pad");
  const auto order = static_cast<double>(call.count("p", 2));
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [=, planes = input[0] * input[1]](const Buffers& buffers) {
      for (int64_t index = 0; index < planes * window.output_size(); ++index) {
        const T* channel = buffers.input<T>(0) + index / window.output_size() * window.input_size();
        const Window::Position at = window.position(index % window.output_size());
        double sum = 0;
        window.each_tap(at, [&](int64_t, int64_t source) {
          sum += averages ? channel[source] : std::pow(std::abs(channel[source]), order);
        });
        const double count = window.depth.count_taps(at[0], with_padding) *
                             window.height.count_taps(at[1], with_padding) *
                             window.width.count_taps(at[2], with_padding);
        buffers.output<T>()[index] =
            static_cast<T>(averages ? sum / count : std::pow(sum, 1 / order));
      }
    };
  });
  return {{{call.dtype(0), window.output_shape(input, input[1])}}, std::move(kernel)};
}

Ids global_lp_pool(const Call& call, Builder& builder) {
  const Shape& input = call.shape(0);
  const Shape image = sizes_of(input, resolve_axis(2, input.size()), input.size());
  return {
      builder.emit("LpPool", {call.id(0)}, {{"kernel_shape", image}, {"p", call.integer("p", 2)}})};
}

Ids max_unpool(const Call& call, Builder& builder) {
  const Shape& input = call.shape(0);
  call.require_shape(1, input);
  const Shape shape = unpooled_shape(call);
  if (call.has(2) && call.integers(2) != shape) {
    throw UnsupportedError("runtimes disagree on what an output_shape other than {} means",
                           shape_text(shape));
  }
  const Shape flat{element_count(input)};
  const ValueId zeros = builder.filled({element_count(shape)}, 0, call.dtype(0));
  return {builder.reshape(builder.emit("ScatterElements", {zeros, builder.reshape(call.id(1), flat),
                                                           builder.reshape(call.id(0), flat)}),
                          shape)};
}

}  // namespace

Operators pooling_operators() {
  constexpr std::string_view unusual_windows =
      "more than 3 spatial axes; ceil_mode with auto_pad VALID";
  return {
      {"AveragePool", 1, 1, summing_pool, {.refuses = unusual_windows}},
      {"GlobalLpPool", 2, 1, global_lp_pool, {.refuses = more_than_three_axes}},
      {"LpPool", 2, 1, summing_pool, {.refuses = unusual_windows}},
      {"MaxPool", 1, 1, max_pool, {.refuses = unusual_windows}},
      {"MaxUnpool",
       9,
       3,
       max_unpool,
       {.decisive = {2}, .refuses = "an output_shape other than the inferred one"}},
  };
}

}  // namespace runoff::engine::ops
