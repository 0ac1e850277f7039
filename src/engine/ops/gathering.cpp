// Operators that read the elements which indices name.
#include "engine/ops/addressing.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

Binding gather(const Call& call) {
  const Shape& input = call.shape(0);
  const Indices indices(call, 1);
  const size_t axis = resolve_axis(call.integer("axis", 0), input.size());
  const Shape shape = followed_by(followed_by(sizes_of(input, 0, axis), call.shape(1)),
                                  sizes_of(input, axis + 1, input.size()));
  const AxisSplit data = split_at(input, axis);
  const size_t row_bytes = data.inner * dtype_size(call.dtype(0));
  return {{{call.dtype(0), shape}},
          [=, count = element_count(call.shape(1))](const Buffers& buffers) {
            std::byte* output = buffers.outputs[0];
            for (int64_t outer = 0; outer < data.outer; ++outer) {
              for (int64_t index = 0; index < count; ++index) {
                const int64_t row = outer * data.size + indices.within(buffers, index, data.size);
                output = std::copy_n(buffers.inputs[0] + row * row_bytes, row_bytes, output);
              }
            }
          }};
}

template <Addressing (*address)(const Call&)>
Binding gather_runs(const Call& call) {
  const Addressing runs = address(call);
  return {{{call.dtype(0), runs.shape()}},
          [runs, size = dtype_size(call.dtype(0))](const Buffers& buffers) {
            const size_t bytes = runs.run_length() * size;
            runs.each(buffers, [&](int64_t run, int64_t first) {
              std::copy_n(buffers.inputs[0] + first * size, bytes,
                          buffers.outputs[0] + run * bytes);
            });
          }};
}

Binding reverse_sequence(const Call& call) {
  const Shape& shape = call.shape(0);
  const size_t time = resolve_axis(call.integer("time_axis", 0), std::min<size_t>(shape.size(), 2));
  if (shape.size() < 2 || resolve_axis(call.integer("batch_axis", 1), 2) == time) {
    throw InputError("time and batch must be the first two axes");
  }
  call.require_shape(1, {shape[1 - time]});
  const Indices lengths(call, 1);
  Shape bytes = strides_of(shape);
  for (int64_t& stride : bytes) {
    stride *= static_cast<int64_t>(dtype_size(call.dtype(0)));
  }
  return {{call.type(0)}, [=](const Buffers& buffers) {
            for (int64_t item = 0; item < shape[1 - time]; ++item) {
              const int64_t length = lengths.at(buffers, item);
              if (length < 0 || length > shape[time]) {
                throw InputError("length {} is not from 0 to {}", length, shape[time]);
              }
              const int64_t start = item * bytes[1 - time];
              for (int64_t step = 0; step < shape[time]; ++step) {
                const int64_t source = step < length ? length - 1 - step : step;
                std::copy_n(buffers.inputs[0] + start + source * bytes[time], bytes[1],
                            buffers.outputs[0] + start + step * bytes[time]);
              }
            }
          }};
}

}  // namespace

Operators gathering_operators() {
  return {
      {"Gather", 1, 2, gather},
      {"GatherElements", 11, 2, gather_runs<Addressing::along_axis>},
      {"GatherND", 11, 2, gather_runs<Addressing::by_tuples>},
      {"ReverseSequence", 10, 2, reverse_sequence},
  };
}

}  // namespace runoff::engine::ops
