// A short way to state a model's inputs and outputs.
#pragma once

#include "graph/graph.h"

namespace runoff {

// `dimensions` is such as "batch,3,?,224".
inline ValueInfo declare(const std::string& name, const std::string& dimensions,
                         DType dtype = DType::float32) {
  ValueInfo value{.name = name, .dtype = dtype, .dimensions = std::vector<Dimension>()};
  for (const std::string& part : split(dimensions, ',')) {
    const auto size = parse_integer(part);
    if (!part.empty()) {
      value.dimensions->push_back({size.value_or(-1), size || part == "?" ? "" : part});
    }
  }
  return value;
}

}  // namespace runoff
