// Operators that are a Transpose, an Expand or a mask in other words.
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

Ids tile(const Call& call, Builder& builder) {
  const Shape& input = call.shape(0);
  call.require_shape(1, {std::ssize(input)});
  const Shape repeats = call.integers(1);
  Shape spaced;
  Shape repeated;
  Shape output;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    output.push_back(element_count({repeats[axis], input[axis]}));
    if (repeats[axis] != 1) {
      spaced.push_back(1);
      repeated.push_back(repeats[axis]);
    }
    spaced.push_back(input[axis]);
    repeated.push_back(input[axis]);
  }
  return {builder.reshape(builder.expand(builder.reshape(call.id(0), spaced), repeated), output)};
}

Ids depth_to_space(const Call& call, Builder& builder) {
  call.require_rank(0, 4);
  const Shape& input = call.shape(0);
  const int64_t block = call.count("blocksize");
  const int64_t channels = input[1] / block / block;
  const bool is_depth_first = call.choice("mode", {"DCR", "CRD"}) == 0;
  const Shape depth =
      is_depth_first ? Shape{block, block, channels} : Shape{channels, block, block};
  const ValueId parts =
      builder.reshape(call.id(0), {input[0], depth[0], depth[1], depth[2], input[2], input[3]});
  const ValueId moved =
      builder.transpose(parts, is_depth_first ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3});
  return {builder.reshape(moved, {input[0], channels, input[2] * block, input[3] * block})};
}

Ids space_to_depth(const Call& call, Builder& builder) {
  call.require_rank(0, 4);
  const Shape& input = call.shape(0);
  const int64_t block = call.count("blocksize");
  const int64_t height = input[2] / block;
  const int64_t width = input[3] / block;
  const bool is_depth_first = call.choice("mode", {"DCR", "CRD"}) == 0;
  const ValueId parts =
      builder.reshape(call.id(0), {input[0], input[1], height, block, width, block});
  const ValueId moved =
      builder.transpose(parts, is_depth_first ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4});
  return {builder.reshape(moved, {input[0], input[1] * block * block, height, width})};
}

Ids trilu(const Call& call, Builder& builder) {
  const Shape& input = call.shape(0);
  const int64_t rows = input[resolve_axis(-2, input.size())];
  const ValueId diagonals = builder.emit(
      "Sub", {builder.counting(input.back()), builder.reshape(builder.counting(rows), {rows, 1})});
  const ValueId bound = call.has(1) ? builder.reshape(call.id(1), {}) : builder.integers({0});
  const ValueId kept = builder.emit(
      call.integer("upper", 1) != 0 ? "GreaterOrEqual" : "LessOrEqual", {diagonals, bound});
  return {builder.emit("Where", {kept, call.id(0), builder.scalar(0, call.dtype(0))})};
}

}  // namespace

Operators rearranging_operators() {
  return {
      {"DepthToSpace", 1, 1, depth_to_space},
      {"SpaceToDepth", 1, 1, space_to_depth},
      {"Tile", 6, 2, tile, {.decisive = {1}}},
      {"Trilu", 14, 2, trilu},
  };
}

}  // namespace runoff::engine::ops
