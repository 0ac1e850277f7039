// Comparisons, and operators on truth values.
#include <bit>

#include "engine/ops/numeric.h"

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
        const T left = buffers.input<T>(0)[at[0]];
        const T right = buffers.input<T>(1)[at[1]];
        const bool holds = (relation.less && left < right) || (relation.equal && left == right) ||
                           (relation.greater && left > right);
        buffers.output<uint8_t>()[index] = holds ? 1 : 0;
      });
    };
  });
  return {{{DType::boolean, both.shape}}, std::move(kernel)};
}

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

Ids widen_narrow(const Call& call, Builder& builder) {
  return narrow_bits(call.dtype(0)) == 0
             ? Ids()
             : Ids{builder.emit(call.operation().definition->name,
                                {builder.cast(call.id(0), DType::float32)},
                                call.node().attributes)};
}

Binding classify(const Call& call) {
  const bool seeks_nan = call.operation().is("IsNaN");
  const bool negative = call.integer("detect_negative", 1) != 0;
  const bool positive = call.integer("detect_positive", 1) != 0;
  const int64_t count = element_count(call.shape(0));
  Kernel kernel = for_floating(call.dtype(0), [&]<class T>(T) {
    return [=](const Buffers& buffers) {
      for (int64_t index = 0; index < count; ++index) {
        const T value = buffers.input<T>(0)[index];
        const bool holds =
            seeks_nan ? std::isnan(value) : std::isinf(value) && (value < 0 ? negative : positive);
        buffers.output<uint8_t>()[index] = holds ? 1 : 0;
      }
    };
  });
  return {{{DType::boolean, call.shape(0)}}, std::move(kernel)};
}

template <class Bits>
Kernel choosing(const StridedWalk<3>& walk) {
  return [walk](const Buffers& buffers) {
    const auto* conditions = buffers.input<uint8_t>(0);
    const auto* chosen = buffers.input<Bits>(1);
    const auto* others = buffers.input<Bits>(2);
    auto* output = buffers.output<Bits>();
    walk.each([=](int64_t index, const auto& at) {
      std::memcpy(output + index, conditions[at[0]] != 0 ? chosen + at[1] : others + at[2],
                  sizeof(Bits));
    });
  };
}

Binding where(const Call& call) {
  require_bool(call.dtype(0));
  const DType dtype = call.common_dtype(1);
  const auto [shape, walk] = broadcast_inputs<3>(call);
  constexpr std::array by_size{choosing<uint8_t>, choosing<uint16_t>, choosing<uint32_t>,
                               choosing<uint64_t>};
  return {{{dtype, shape}}, by_size.at(std::countr_zero(dtype_size(dtype)))(walk)};
}

Binding logical_xor(const Call& call) {
  return connect(call, [](bool left, bool right) { return left != right; });
}

}  // namespace

Operators logic_operators() {
  return {
      {"And", 7, 2, logical_and, elementwise},
      {"Equal", 7, 2, equal, elementwise},
      {"Greater", 7, 2, greater, elementwise},
      {"GreaterOrEqual", 12, 2, greater_or_equal, elementwise},
      {"IsInf", 10, 1, {widen_narrow, classify}, elementwise},
      {"IsNaN", 9, 1, {widen_narrow, classify}, elementwise},
      {"Less", 7, 2, less, elementwise},
      {"LessOrEqual", 12, 2, less_or_equal, elementwise},
      {"Not", 1, 1, logical_not, elementwise},
      {"Or", 7, 2, logical_or, elementwise},
      {"Where", 9, 3, where, elementwise},
      {"Xor", 7, 2, logical_xor, elementwise},
  };
}

}  // namespace runoff::engine::ops
