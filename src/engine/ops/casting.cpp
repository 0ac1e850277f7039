// Changes of the element type.
#include <climits>

#include "engine/ops/narrow.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

// Through float64, a few at a time. A narrow integer takes the low bits of a wider one.
Kernel narrow_conversion(DType from, DType to, int64_t count, bool saturates) {
  return [=](const Buffers& buffers) {
    constexpr int64_t together = 256;
    std::array<double, together> values{};
    for (int64_t first = 0; first < count; first += together) {
      const int64_t size = std::min(+together, count - first);
      if (is_plain(from)) {
        convert_elements(from, buffers.inputs[0] + first * dtype_size(from), DType::float64,
                         values.data(), size);
      } else {
        const uint8_t* codes = buffers.input<uint8_t>(0) + first;
        std::transform(codes, codes + size, values.begin(),
                       [&](uint8_t code) { return decode_narrow(from, code); });
      }
      if (is_plain(to)) {
        convert_elements(DType::float64, values.data(), to,
                         buffers.outputs[0] + first * dtype_size(to), size);
      } else {
        std::transform(values.begin(), values.begin() + size, buffers.output<uint8_t>() + first,
                       [&](double value) { return encode_narrow(to, value, saturates); });
      }
    }
  };
}

Binding cast(const Call& call) {
  const DType from = call.dtype(0);
  const DType to = dtype_attribute(call.node(), "to");
  const int64_t count = element_count(call.shape(0));
  if (from == to) {
    return identity(call);
  }
  if (!is_plain(from) || !is_plain(to)) {
    return {{{to, call.shape(0)}},
            narrow_conversion(from, to, count, call.integer("saturate", 1) != 0)};
  }
  return {{{to, call.shape(0)}}, [=](const Buffers& buffers) {
            convert_elements(from, buffers.inputs[0], to, buffers.outputs[0], count);
          }};
}

Ids cast_like(const Call& call, Builder& builder) {
  return {builder.emit(
      "Cast", {call.id(0)},
      {{"to", static_cast<int64_t>(call.dtype(1))}, {"saturate", call.integer("saturate", 1)}})};
}

// It copies, since a constant that is viewed keeps the type that it is stored in.
Binding bit_cast(const Call& call) {
  const DType from = call.dtype(0);
  const DType to = dtype_attribute(call.node(), "to");
  if (narrow_bits(from) % CHAR_BIT != 0 || narrow_bits(to) % CHAR_BIT != 0) {
    throw UnsupportedError("types of less than a byte are not implemented");
  }
  if (dtype_size(from) != dtype_size(to)) {
    throw InputError("{} and {} differ in width", dtype_name(from), dtype_name(to));
  }
  return {{{to, call.shape(0)}}, [bytes = call.type(0).byte_size()](const Buffers& buffers) {
            std::copy_n(buffers.inputs[0], bytes, buffers.outputs[0]);
          }};
}

}  // namespace

Operators casting_operators() {
  return {
      {"BitCast", 26, 1, bit_cast, {.keeps_halves = true, .refuses = "types of less than a byte"}},
      {"Cast", 6, 1, cast, {.keeps_halves = true, .is_elementwise = true}},
      {"CastLike", 15, 2, cast_like, {.type_only = {1}, .keeps_halves = true}},
  };
}

}  // namespace runoff::engine::ops
