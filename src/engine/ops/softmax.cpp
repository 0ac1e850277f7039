// Softmax and its kin.
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

enum class Soft { softmax, masked, logarithm, hard };

template <class T>
void soften_line(Soft kind, const T* input, T* output, const AxisSplit& split) {
  const int64_t end = split.size * split.inner;
  int64_t best = 0;
  for (int64_t at = 0; at < end; at += split.inner) {
    best = input[at] > input[best] ? at : best;
  }
  const double highest = input[best];
  const bool is_masked =
      kind == Soft::masked && highest == -std::numeric_limits<double>::infinity();
  double total = 0;
  for (int64_t at = 0; at < end; at += split.inner) {
    total += std::exp(input[at] - highest);
  }
  for (int64_t at = 0; at < end; at += split.inner) {
    if (kind == Soft::hard || is_masked) {
      output[at] = at == best && !is_masked ? 1 : 0;
    } else {
      const double below = input[at] - highest;
      output[at] = static_cast<T>(kind == Soft::logarithm ? below - std::log(total)
                                                          : std::exp(below) / total);
    }
  }
}

template <Soft kind>
Binding soften(const Call& call) {
  const AxisSplit split = softmax_lines(call);
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [split](const Buffers& buffers) {
      split.each_line([&](int64_t start) {
        soften_line(kind, buffers.input<T>(0) + start, buffers.output<T>() + start, split);
      });
    };
  });
  return {{call.type(0)}, std::move(kernel)};
}

}  // namespace

AxisSplit softmax_lines(const Call& call) {
  // Before opset 13, all the axes from `axis` on count as one.
  const bool flattens = call.opset() < 13;
  const Shape& input = call.shape(0);
  const AxisSplit split =
      split_at(input, resolve_axis(call.integer("axis", flattens ? 1 : -1), input.size()));
  return flattens ? AxisSplit{split.outer, split.size * split.inner, 1} : split;
}

Operators softmax_operators() {
  return {
      {"Hardmax", 1, 1, soften<Soft::hard>},
      {"LogSoftmax", 1, 1, soften<Soft::logarithm>},
      // A line of minus infinities gives zeros.
      {"MaskedSoftmax", 1, 1, soften<Soft::masked>, internal},
      {"Softmax", 1, 1, soften<Soft::softmax>},
  };
}

}  // namespace runoff::engine::ops
