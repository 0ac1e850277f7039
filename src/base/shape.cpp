#include "base/shape.h"

#include "base/error.h"

namespace runoff {

int64_t element_count(const Shape& shape) {
  if (shape.size() > max_rank) {
    throw InputError("a tensor has {} dimensions; the limit is {}", shape.size(), max_rank);
  }
  // Zeros are left out of the product, so that every stride of an empty tensor is safe too.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) {
      throw InputError("shape {} has a negative size", shape_text(shape));
    }
    if (size > max_elements / product) {
      throw InputError("shape {} is past the limit of 2^40 elements", shape_text(shape));
    }
    empty = empty || size == 0;
    product *= size == 0 ? 1 : size;
  }
  return empty ? 0 : product;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

std::string shape_text(const Shape& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const int64_t size : shape) {
    sizes.push_back(std::to_string(size));
  }
  return shape.empty() ? "scalar" : join(sizes, "x");
}

}  // namespace runoff
