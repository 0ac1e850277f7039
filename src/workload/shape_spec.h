// The --shape option.
#pragma once

#include <string>

#include "base/shape.h"

namespace runoff {

// `x:1x3x224x224`, `batch:8` or a bare `1x3x224x224`. Only a model can tell whether the name is
// that of an input or of a dimension.
struct ShapeSpec {
  std::string name;
  Shape shape;
};

ShapeSpec parse_shape_spec(const std::string& spec);

}  // namespace runoff
