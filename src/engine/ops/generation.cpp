// Operators that make a tensor from a few numbers.
#include <algorithm>
#include <cmath>

#include "engine/action.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

// Exact for all integers, whose difference may not fit a signed one.
uint64_t count_steps(int64_t start, int64_t limit, int64_t delta) {
  if (delta > 0 ? limit <= start : limit >= start) {
    return 0;
  }
  const auto [low, high] = std::minmax(start, limit);
  const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const auto step = static_cast<uint64_t>(delta);
  return (distance - 1) / (delta > 0 ? step : 0 - step) + 1;
}

int64_t range_length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  if (delta.at<double>(0) == 0) {
    throw InputError("the step is 0");
  }
  const double count =
      is_floating(start.dtype())
          ? std::ceil((limit.at<double>(0) - start.at<double>(0)) / delta.at<double>(0))
          : static_cast<double>(
                count_steps(start.at<int64_t>(0), limit.at<int64_t>(0), delta.at<int64_t>(0)));
  if (!(count <= static_cast<double>(max_elements))) {
    throw InputError("the range has more than 2^40 elements");
  }
  return static_cast<int64_t>(std::max(count, 0.0));
}

Ids constant_of_shape(const Call& call, Builder& builder) {
  const auto* stored = call.node().find<StoredTensor>("value");
  if (stored != nullptr &&
      (dtype_size(stored->type.dtype) == 0 || element_count(stored->type.shape) != 1)) {
    throw InputError("attribute value must be one number, not {}", stored->type.describe());
  }
  const Tensor value = stored == nullptr ? Tensor(DType::float32, {}) : stored->load();
  return {builder.expand(builder.constant(value.reshaped({})), call.integers(0))};
}

Binding range(const Call& call) {
  const DType dtype = call.common_dtype();
  const int64_t count =
      range_length(call.known_number(0), call.known_number(1), call.known_number(2));
  Kernel kernel = for_number(dtype, [&]<class T>(T) {
    return [count](const Buffers& buffers) {
      const auto start = convert<Sum<T>>(*buffers.input<T>(0));
      const auto delta = convert<Sum<T>>(*buffers.input<T>(2));
      for (int64_t index = 0; index < count; ++index) {
        buffers.output<T>()[index] = convert<T>(start + static_cast<Sum<T>>(index) * delta);
      }
    };
  });
  return {{{dtype, {count}}}, std::move(kernel)};
}

Ids eye_like(const Call& call, Builder& builder) {
  call.require_rank(0, 2);
  const Shape& shape = call.shape(0);
  const ValueId rows = builder.reshape(builder.counting(shape[0]), {shape[0], 1});
  const ValueId diagonals = builder.emit("Sub", {builder.counting(shape[1]), rows});
  const ValueId ones = builder.emit("Equal", {diagonals, builder.integers({call.integer("k", 0)})});
  return {builder.cast(ones, dtype_attribute(call.node(), "dtype", call.dtype(0)))};
}

Ids one_hot(const Call& call, Builder& builder) {
  const auto depth = call.known_number(1).at<int64_t>(0);
  if (depth < 1 || depth > max_elements) {
    throw InputError("the depth is {}, which is not from 1 to 2^40", depth);
  }
  call.require_shape(2, {2});
  Shape shape = call.shape(0);
  const size_t axis = resolve_axis(call.integer("axis", -1), shape.size() + 1);
  shape.insert(shape.begin() + static_cast<int64_t>(axis), 1);
  Shape along(shape.size(), 1);
  along[axis] = depth;
  const ValueId indices = builder.reshape(builder.cast(call.id(0), DType::int64), shape);
  const ValueId places = builder.reshape(builder.counting(depth), along);
  ValueId is_hot = builder.emit("Equal", {indices, places});
  constexpr int64_t first_with_negative_indices = 11;
  if (call.opset() >= first_with_negative_indices) {
    const ValueId from_end = builder.emit("Sub", {places, builder.integers({depth})});
    is_hot = builder.emit("Or", {is_hot, builder.emit("Equal", {indices, from_end})});
  }
  return {builder.emit(
      "Where", {is_hot, builder.slice(call.id(2), 0, 1, 2), builder.slice(call.id(2), 0, 0, 1)})};
}

// A seed does not make two runtimes draw the same numbers, so it is ignored.
Data draw(Action& action) {
  const Node& node = action.node();
  const bool is_like = node.op_type.ends_with("Like");
  const TensorType like =
      is_like ? action.tensor(0).type() : TensorType{DType::float32, node.require<Shape>("shape")};
  const bool is_normal = node.op_type.starts_with("RandomNormal");
  const double start = node.get(is_normal ? "mean" : "low", 0.0F);
  const double width = is_normal ? node.get("scale", 1.0F) : node.get("high", 1.0F) - start;
  Tensor values = action.make({DType::float64, like.shape});
  std::generate_n(values.data<double>(), values.size(), [&] {
    return start + width * (is_normal ? action.random.normal() : action.random.uniform());
  });
  return {values.cast(dtype_attribute(node, "dtype", like.dtype))};
}

}  // namespace

Operators generation_operators() {
  return {
      // Lowering turns it into a value, so it is never bound.
      {"Constant", 1, 0, identity, {.refuses = "strings and sparse tensors"}},
      {"ConstantOfShape", 9, 1, constant_of_shape, {.decisive = {0}}},
      {"EyeLike", 9, 1, eye_like, {.type_only = {0}, .keeps_halves = true}},
      {"OneHot", 9, 3, one_hot, {.decisive = {1}, .keeps_halves = true}},
      {"RandomNormal", 1, 0, draw},
      {"RandomNormalLike", 1, 1, draw},
      {"RandomUniform", 1, 0, draw},
      {"RandomUniformLike", 1, 1, draw},
      {"Range", 11, 3, range, {.decisive = {0, 1, 2}}},
  };
}

}  // namespace runoff::engine::ops
