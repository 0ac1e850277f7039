#include "workload/shape_spec.h"

#include <algorithm>

#include "base/error.h"

namespace runoff {

ShapeSpec parse_shape_spec(const std::string& spec) {
  // Names hold colons of their own, so the last colon splits, or the bracket does.
  ShapeSpec parsed;
  std::string sizes = trim(spec);
  const size_t bracket = sizes.ends_with(']') ? sizes.rfind('[') : std::string::npos;
  if (bracket != std::string::npos) {
    parsed.name = sizes.substr(0, bracket > 0 && sizes[bracket - 1] == ':' ? bracket - 1 : bracket);
    sizes = trim(sizes.substr(bracket + 1, sizes.size() - bracket - 2));
    if (sizes.empty()) {
      return parsed;
    }
  } else if (const size_t colon = sizes.rfind(':'); colon != std::string::npos) {
    parsed.name = sizes.substr(0, colon);
    sizes = sizes.substr(colon + 1);
  }
  std::ranges::replace_if(
      sizes, [](char letter) { return letter == 'x' || letter == 'X'; }, ',');
  for (const std::string& part : split(sizes, ',')) {
    const int64_t size = parse_integer(trim(part)).value_or(-1);
    if (size < 0) {
      throw InputError("--shape {}: \"{}\" is not a size; write it like x:1x3x224x224 or batch:8",
                       spec, part);
    }
    parsed.shape.push_back(size);
  }
  try {
    element_count(parsed.shape);
  } catch (const InputError& error) {
    throw InputError("--shape: {}; give a smaller one", error.what());
  }
  return parsed;
}

}  // namespace runoff
