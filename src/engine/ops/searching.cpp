// Operators that sort or pick elements by their values.
#include <bit>
#include <numeric>

#include "engine/action.h"
#include "engine/ops/numeric.h"
#include "engine/ops/tensors.h"

namespace runoff::engine::ops {
namespace {

// NaN counts as the highest, which makes the order total.
template <class T>
bool sorts_before(T left, T right) {
  return left < right || (std::isnan(convert<double>(right)) && !std::isnan(convert<double>(left)));
}

Binding top_k(const Call& call) {
  Shape shape = call.shape(0);
  const size_t axis = resolve_axis(call.integer("axis", -1), shape.size());
  const AxisSplit split = split_at(shape, axis);
  constexpr int64_t count_becomes_input = 10;
  const int64_t count = call.opset() < count_becomes_input ? call.node().require<int64_t>("k")
                                                           : call.known_number(1).at<int64_t>(0);
  if (count < 0 || count > split.size) {
    throw InputError("k is {}, for an axis of size {}", count, split.size);
  }
  shape[axis] = count;
  Kernel kernel = for_number(call.dtype(0), [&]<class T>(T) {
    return [split, count, largest = call.integer("largest", 1) != 0](const Buffers& buffers) {
      auto* order = buffers.shared_scratch<int64_t>();
      split.each_line([&](int64_t start) {
        const auto at = [&](int64_t index) {
          return buffers.input<T>(0)[start + index * split.inner];
        };
        std::iota(order, order + split.size, 0);
        std::partial_sort(
            order, order + count, order + split.size, [&](int64_t left, int64_t right) {
              const bool is_lower = sorts_before(at(left), at(right));
              return is_lower || sorts_before(at(right), at(left)) ? is_lower != largest
                                                                   : left < right;
            });
        const int64_t first =
            start / (split.size * split.inner) * count * split.inner + start % split.inner;
        for (int64_t rank = 0; rank < count; ++rank) {
          buffers.output<T>()[first + rank * split.inner] = at(order[rank]);
          buffers.output<int64_t>(1)[first + rank * split.inner] = order[rank];
        }
      });
    };
  });
  return {.outputs = {{call.dtype(0), shape}, {DType::int64, shape}},
          .kernel = std::move(kernel),
          .scratch_bytes = split.size * sizeof(int64_t)};
}

Shape true_places(const Tensor& tensor) {
  const Tensor truths = tensor.cast(DType::boolean);
  const Bytes bytes = truths.bytes();
  Shape places;
  for (int64_t index = 0; index < std::ssize(bytes); ++index) {
    if (bytes[index] != std::byte{0}) {
      places.push_back(index);
    }
  }
  return places;
}

Data non_zero(Action& action) {
  const Shape& shape = action.tensor(0).shape();
  const Shape strides = strides_of(shape);
  const Shape places = true_places(action.tensor(0));
  Tensor result = action.make({DType::int64, {std::ssize(shape), std::ssize(places)}});
  auto* next = result.data<int64_t>();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (const int64_t place : places) {
      *next++ = place / strides[axis] % shape[axis];
    }
  }
  return {result};
}

// The first input and the axis that the node names. Without one, the input is flattened.
std::pair<Tensor, size_t> input_and_axis(const Action& action) {
  const Tensor& input = action.tensor(0);
  const auto* axis = action.node().find<int64_t>("axis");
  return axis == nullptr ? std::pair(input.reshaped({input.size()}), size_t{0})
                         : std::pair(input, resolve_axis(*axis, input.shape().size()));
}

Data compress(Action& action) {
  const auto [input, axis] = input_and_axis(action);
  const Shape places = true_places(action.tensor(1));
  if (!places.empty()) {
    resolve_index(places.back(), input.shape()[axis]);
  }
  return {take_listed(input, axis, places)};
}

// For each element, an integer that sorts as it does.
Shape sort_keys(const Tensor& tensor) {
  constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
  if (!is_floating(tensor.dtype())) {
    Shape keys = tensor.to_vector<int64_t>();
    for (int64_t& key : keys) {
      key ^= tensor.dtype() == DType::uint64 ? lowest : 0;
    }
    return keys;
  }
  Shape keys;
  for (const double value : tensor.to_vector<double>()) {
    const auto bits = std::bit_cast<int64_t>(value);
    keys.push_back(std::isnan(value) ? ~lowest : bits < 0 ? lowest - bits : bits);
  }
  return keys;
}

Data unique(Action& action) {
  const auto [input, axis] = input_and_axis(action);
  const int64_t size = input.shape()[axis];
  // The indices at which each slice occurs.
  std::map<Shape, Shape> places;
  for (int64_t index = 0; index < size; ++index) {
    places[sort_keys(take_range(input, axis, index, 1))].push_back(index);
  }
  std::vector<Shape> groups;
  groups.reserve(places.size());
  for (auto& [slice, indices] : places) {
    groups.push_back(std::move(indices));
  }
  if (action.node().get<int64_t>("sorted", 1) == 0) {
    std::sort(groups.begin(), groups.end());
  }
  Shape firsts;
  Shape counts;
  Shape inverse(size);
  for (const Shape& group : groups) {
    for (const int64_t index : group) {
      inverse[index] = std::ssize(firsts);
    }
    firsts.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  return {take_listed(input, axis, firsts), integer_list(firsts), integer_list(inverse),
          integer_list(counts)};
}

}  // namespace

Operators searching_operators() {
  return {
      {"Compress", 9, 2, compress},
      {"NonZero", 9, 1, non_zero},
      {"TopK", 1, 2, top_k, {.decisive = {1}}},
      {"Unique", 11, 1, unique},
  };
}

}  // namespace runoff::engine::ops
