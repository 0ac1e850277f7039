#include "workload/shapes.h"

#include <algorithm>
#include <array>

namespace runoff {
namespace {

constexpr int64_t default_sequence = 128;
constexpr int64_t default_image = 224;

bool is_channel_count(const Dimension& dimension) {
  return dimension.size == 1 || dimension.size == 3 || dimension.size == 4;
}

// "batch", "sequence", "height", "width", "channels", or "" if it cannot be told.
std::string role_of(const ValueInfo& input, size_t axis) {
  const std::vector<Dimension>& dimensions = *input.dimensions;
  const std::string name = lower(dimensions[axis].name);
  if (contains(name, "past") || contains(name, "+")) {
    return {};
  }
  for (const char* role : {"batch", "height", "width", "channels"}) {
    if (contains(name, role)) {
      return role;
    }
  }
  if (contains(name, "seq") || contains(name, "token")) {
    return "sequence";
  }
  if (axis == 0) {
    return "batch";
  }
  if (dimensions.size() == 2 && (input.dtype == DType::int64 || input.dtype == DType::int32)) {
    return "sequence";
  }
  if (dimensions.size() == 4 && is_channel_count(dimensions[1])) {
    return std::array{"batch", "channels", "height", "width"}[axis];
  }
  if (dimensions.size() == 4 && is_channel_count(dimensions[3])) {
    return std::array{"batch", "height", "width", "channels"}[axis];
  }
  return {};
}

void settle(std::vector<ValueInfo>& inputs, Dimension& dimension, int64_t size) {
  dimension.size = size;
  for (ValueInfo& input : inputs) {
    for (size_t axis = 0; input.dimensions && axis < input.dimensions->size(); ++axis) {
      Dimension& other = (*input.dimensions)[axis];
      if (!other.known() && !other.name.empty() && other.name == dimension.name) {
        other.size = size;
      }
    }
  }
}

void apply_to_input(std::vector<ValueInfo>& inputs, ValueInfo& input, const Shape& shape) {
  if (!input.dimensions) {
    input.dimensions.emplace(shape.size());
  }
  std::vector<Dimension>& dimensions = *input.dimensions;
  const std::string before = input.describe();
  for (size_t axis = 0; axis < shape.size() && fits(input, shape); ++axis) {
    settle(inputs, dimensions[axis], shape[axis]);
  }
  if (fits(input, shape)) {
    return;
  }
  for (size_t axis = 0; dimensions.size() == shape.size() && axis < shape.size(); ++axis) {
    const Dimension& dimension = dimensions[axis];
    if (dimension.known() && dimension.size != shape[axis] && !dimension.name.empty()) {
      throw InputError(
          "dimension \"{}\" is {} elsewhere, so it cannot be {} in input \"{}\"; one "
          "name means one size",
          dimension.name, dimension.size, shape[axis], input.name);
    }
  }
  throw InputError(
      "input \"{}\" is {}, so its shape cannot be {}; give a shape that fits, or "
      "export the model with that size",
      input.name, before, shape_text(shape));
}

bool names_a_dimension(const std::vector<ValueInfo>& inputs, const std::string& name) {
  return std::ranges::any_of(inputs, [&](const ValueInfo& input) {
    return input.dimensions && std::ranges::count(*input.dimensions, name, &Dimension::name) != 0;
  });
}

// By the model's own name for the dimension, or else by its role. A dimension with no name has only
// its role to be called by.
bool apply_to_dimension(std::vector<ValueInfo>& inputs, const std::string& name, int64_t size) {
  const bool models_own = names_a_dimension(inputs, name);
  bool found = false;
  std::string conflict;
  for (ValueInfo& input : inputs) {
    for (size_t axis = 0; input.dimensions && axis < input.dimensions->size(); ++axis) {
      Dimension& dimension = (*input.dimensions)[axis];
      const bool by_role = (!models_own || dimension.name.empty()) && role_of(input, axis) == name;
      if (dimension.name != name && !by_role) {
        continue;
      }
      if (!dimension.known() || dimension.size == size) {
        settle(inputs, dimension, size);
        found = true;
      } else if (dimension.name == name) {
        throw InputError(
            "--shape {}:{} cannot apply, because it is already {}; one name means one size", name,
            size, dimension.size);
      } else {
        conflict = text("input \"{}\" is {}", input.name, input.describe());
      }
    }
  }
  if (!found && !conflict.empty()) {
    throw InputError("--shape {}:{} cannot apply, because {}; export the model with a dynamic {}",
                     name, size, conflict, name);
  }
  return found;
}

// Some exporters give every dimension a name of its own, though a mask must match its tokens. So a
// size that is settled in an input of the same kind is a better default than any other.
std::optional<int64_t> size_in_sibling(const std::vector<ValueInfo>& inputs, const ValueInfo& input,
                                       size_t axis) {
  for (const ValueInfo& other : inputs) {
    if (other.dtype == input.dtype && other.dimensions &&
        other.dimensions->size() == input.dimensions->size()) {
      const Dimension& dimension = (*other.dimensions)[axis];
      if (dimension.known() && !dimension.name.empty() &&
          role_of(other, axis) == role_of(input, axis)) {
        return dimension.size;
      }
    }
  }
  return std::nullopt;
}

[[noreturn]] void ask_for_shape(const ValueInfo& input) {
  std::vector<std::string> example;
  for (size_t axis = 0; input.dimensions && axis < input.dimensions->size(); ++axis) {
    const Dimension& dimension = (*input.dimensions)[axis];
    example.push_back(dimension.known() ? std::to_string(dimension.size) : "N");
  }
  throw InputError(
      "input \"{}\" is {}, and no default is safe; give --shape {}:{} with your sizes, "
      "or real data with --input",
      input.name, input.describe(), input.name, example.empty() ? "NxN" : join(example, "x"));
}

}  // namespace

std::vector<ValueInfo> apply_shapes(std::vector<ValueInfo> inputs,
                                    const std::vector<ShapeSpec>& specs) {
  for (const auto& [name, shape] : specs) {
    const auto named = std::ranges::find(inputs, name, &ValueInfo::name);
    if (name.empty()) {
      for (ValueInfo& input : inputs) {
        if (inputs.size() > 1 && !fits(input, shape)) {
          throw InputError(
              "--shape {} does not fit all of the inputs {}; name one, as in --shape "
              "NAME:{}",
              shape_text(shape), quoted_names(inputs), shape_text(shape));
        }
        apply_to_input(inputs, input, shape);
      }
    } else if (named != inputs.end()) {
      apply_to_input(inputs, *named, shape);
    } else if (shape.size() != 1 || !apply_to_dimension(inputs, name, shape[0])) {
      throw InputError("--shape: the model has no input or dimension \"{}\"; its inputs are {}",
                       name, quoted_names(inputs));
    }
  }
  return inputs;
}

std::vector<Shape> complete_shapes(std::vector<ValueInfo> inputs, std::vector<std::string>& notes) {
  static const std::map<std::string, int64_t> defaults = {{"batch", 1},
                                                          {"channels", 3},
                                                          {"sequence", default_sequence},
                                                          {"height", default_image},
                                                          {"width", default_image}};
  for (ValueInfo& input : inputs) {
    for (size_t axis = 0; input.dimensions && axis < input.dimensions->size(); ++axis) {
      Dimension& dimension = (*input.dimensions)[axis];
      const std::string role = role_of(input, axis);
      const bool safe =
          defaults.contains(role) && (role != "channels" || input.dimensions->size() == 4);
      if (dimension.known() || !safe) {
        continue;
      }
      settle(inputs, dimension, size_in_sibling(inputs, input, axis).value_or(defaults.at(role)));
      if (role != "batch" || dimension.size != 1) {
        const std::string& name = dimension.name.empty() ? role : dimension.name;
        notes.push_back(text("{} is dynamic; using {} (change it with --shape {}:N)", name,
                             dimension.size, name));
      }
    }
  }
  std::vector<Shape> shapes;
  for (const ValueInfo& input : inputs) {
    if (!input.dimensions || !std::ranges::all_of(*input.dimensions, &Dimension::known)) {
      ask_for_shape(input);
    }
    Shape& shape = shapes.emplace_back();
    for (const Dimension& dimension : *input.dimensions) {
      shape.push_back(dimension.size);
    }
  }
  return shapes;
}

}  // namespace runoff
