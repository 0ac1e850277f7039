// Comparisons, and operators on truth values.
#include <algorithm>

#include "base/strided.h"
#include "engine/ops/axes.h"
#include "engine/ops/numeric.h"
#include "engine/ops/ops.h"

namespace runoff::engine::ops {
namespace {

// The outcomes of a comparison that count as true.
struct Relation {
  bool less = false;
  bool equal = false;
  bool greater = false;
};

// Bool is a byte, and any byte but 0 is true.
bool truth(const Buffers& buffers, size_t slot, int64_t index) {
  return buffers.input<uint8_t>(slot)[index] != 0;
}

void require_bool(DType dtype) {
  if (dtype != DType::boolean) {
    throw InputError("the input must hold bool, not {}", dtype_name(dtype));
  }
}

Binding connect(const Call& call, bool (*function)(bool, bool)) {
  require_bool(call.common_dtype());
  const auto [shape, walk] = broadcast_inputs<2>(call);
  return {{{DType::boolean, shape}}, [walk = walk, function](const Buffers& buffers) {
            walk.each([&](int64_t index, const auto& at) {
              const bool result = function(truth(buffers, 0, at[0]), truth(buffers, 1, at[1]));
              buffers.output<uint8_t>()[index] = result ? 1 : 0;
            });
          }};
}

Binding compare(const Call& call, Relation relation) {
  const Broadcast<2> both = broadcast_inputs<2>(call);
  Kernel kernel = for_number(call.common_dtype(), [&]<class T>(T) {
    return [walk = both.walk, relation](const Buffers& buffers) {
      walk.each([&](int64_t index, const auto& at) {
        const auto left = convert<Native<T>>(buffers.input<T>(0)[at[0]]);
        const auto right = convert<Native<T>>(buffers.input<T>(1)[at[1]]);
        const bool holds = (relation.less && left < right) || (relation.equal && left == right) ||
                           (relation.greater && left > right);
        buffers.output<uint8_t>()[index] = holds ? 1 : 0;
      });
    };
  });
  return {{{DType::boolean, both.shape}}, std::move(kernel)};
}

}  // namespace

Binding equal(const Call& call) {
  if (call.dtype(0) == DType::boolean) {
    return connect(call, [](bool left, bool right) { return left == right; });
  }
  return compare(call, {.equal = true});
}

Binding less(const Call& call) {
  return compare(call, {.less = true});
}

Binding less_or_equal(const Call& call) {
  return compare(call, {.less = true, .equal = true});
}

Binding greater(const Call& call) {
  return compare(call, {.greater = true});
}

Binding greater_or_equal(const Call& call) {
  return compare(call, {.equal = true, .greater = true});
}

Binding logical_and(const Call& call) {
  return connect(call, [](bool left, bool right) { return left && right; });
}

Binding logical_or(const Call& call) {
  return connect(call, [](bool left, bool right) { return left || right; });
}

Binding logical_not(const Call& call) {
  require_bool(call.dtype(0));
  return {{call.type(0)}, [count = element_count(call.shape(0))](const Buffers& buffers) {
            for (int64_t index = 0; index < count; ++index) {
              buffers.output<uint8_t>()[index] = truth(buffers, 0, index) ? 0 : 1;
            }
          }};
}

Binding where(const Call& call) {
  require_bool(call.dtype(0));
  const DType dtype = call.common_dtype(1);
  const auto [shape, walk] = broadcast_inputs<3>(call);
  return {{{dtype, shape}}, [walk = walk, size = dtype_size(dtype)](const Buffers& buffers) {
            walk.each([&](int64_t index, const auto& at) {
              const size_t slot = truth(buffers, 0, at[0]) ? 1 : 2;
              std::copy_n(buffers.inputs[slot] + at[slot] * size, size,
                          buffers.outputs[0] + index * size);
            });
          }};
}

}  // namespace runoff::engine::ops
