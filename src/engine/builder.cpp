#include "engine/builder.h"

#include <algorithm>
#include <utility>

#include "engine/ops/axes.h"

namespace runoff::engine {
namespace {

bool is_half(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16;
}

// Masks are built from such constants, of which all values are true.
bool is_uniform_mask(const Value& value) {
  if (!value.constant || value.deferred > 0 || value.type.dtype != DType::boolean ||
      element_count(value.type.shape) < 2) {
    return false;
  }
  const Tensor values = value.load();
  return as_text(values.bytes()).find_first_not_of(*values.data<char>()) == std::string_view::npos;
}

}  // namespace

void Builder::resolve(Ids& ids) const {
  for (ValueId& id : ids) {
    if (const auto found = renamed_.find(id); found != renamed_.end()) {
      id = found->second;
    }
  }
}

void Builder::add(Operation operation) {
  if (++added_ > max_operations) {
    throw InputError("the model expands past the limit of {} operations", max_operations);
  }
  resolve(operation.inputs);
  const Node* const outer = std::exchange(serving_, operation.node);
  if (!widen(operation) && !defer_expansion(operation) && !add_expansion(operation)) {
    bind(std::move(operation));
  }
  serving_ = outer;
}

Ids Builder::add_again(Operation operation, Ids inputs) {
  operation.inputs = std::move(inputs);
  for (ValueId& output : operation.outputs) {
    output = program_.add({});
  }
  Ids outputs = operation.outputs;
  add(std::move(operation));
  resolve(outputs);
  return outputs;
}

// Operators compute 16-bit floats in float32. Between two of them nothing is rounded.
bool Builder::widen(const Operation& operation) {
  const auto has_type = [&](auto test) {
    return [this, test](ValueId id) { return id != no_value && test(type(id).dtype); };
  };
  if (std::ranges::none_of(operation.inputs, has_type(is_half))) {
    return false;
  }
  const ValueId first = *std::ranges::find_if(operation.inputs, has_type(is_floating));
  const DType dtype = type(first).dtype;
  if (operation.is("Cast") && twins_.contains(first) &&
      operation.node->get<int64_t>("to", 0) == static_cast<int64_t>(DType::float32)) {
    renamed_[operation.outputs[0]] = twins_[first];
    return true;
  }
  // It asks whether the 16 bits overflowed, so it may not see the wider twin.
  if (operation.is("IsInf")) {
    renamed_[operation.outputs[0]] = add_again(operation, {cast(first, DType::float64)})[0];
    return true;
  }
  // A table of embeddings stays in its file.
  const bool looks_up = operation.is("Gather") && program_.values[first].constant;
  if (operation.definition->traits.keeps_halves || looks_up) {
    return false;
  }
  Ids inputs = operation.inputs;
  for (ValueId& input : inputs) {
    input = input == no_value ? no_value : widened(input);
  }
  const Ids results = add_again(operation, std::move(inputs));
  for (size_t slot = 0; slot < results.size(); ++slot) {
    const bool narrows = type(results[slot]).dtype == DType::float32;
    renamed_[operation.outputs[slot]] = narrows ? narrowed(results[slot], dtype) : results[slot];
  }
  return true;
}

// This keeps an attention mask from growing with the square of the sequence.
bool Builder::defer_expansion(const Operation& operation) {
  if (!settings_.defers_expansion || !operation.definition->traits.is_elementwise) {
    return false;
  }
  Ids inputs = operation.inputs;
  Shape whole;
  for (ValueId& input : inputs) {
    if (input == no_value) {
      return false;
    }
    whole = ops::broadcast_shapes(whole, shape(input));
    if (const auto found = repeated_.find(input); found != repeated_.end()) {
      input = found->second;
    } else if (is_uniform_mask(program_.values[input])) {
      const Tensor values = program_.values[input].load();
      input = repeated_[input] = scalar(values.at<double>(0), DType::boolean);
    }
  }
  if (inputs == operation.inputs) {
    return false;
  }
  const ValueId result = add_again(operation, std::move(inputs))[0];
  renamed_[operation.outputs[0]] = expand(result, whole);
  return true;
}

void Builder::note_repetition(const Operation& operation) {
  const ValueId output = operation.outputs[0];
  if (operation.is("Expand")) {
    const auto earlier = repeated_.find(operation.inputs[0]);
    const ValueId source = earlier == repeated_.end() ? operation.inputs[0] : earlier->second;
    repeated_[output] = source;
  }
}

bool Builder::add_expansion(const Operation& operation) {
  Expander* const expander = operation.definition->body.expand;
  const Ids results = expander == nullptr ? Ids() : expander(Call(program_, operation), *this);
  if (results.empty()) {
    return false;
  }
  check_output_count(results.size(), operation);
  for (size_t slot = 0; slot < operation.outputs.size(); ++slot) {
    type(results[slot]);  // Throws for an input that is passed on, and was omitted.
    renamed_[operation.outputs[slot]] = results[slot];
  }
  return true;
}

void Builder::bind(Operation operation) {
  Binding binding = operation.definition->body.bind(Call(program_, operation));
  check_output_count(binding.outputs.size(), operation);
  for (size_t slot = 0; slot < binding.outputs.size(); ++slot) {
    settings_.limits.check(binding.outputs[slot]);
    if (slot == operation.outputs.size()) {
      operation.outputs.push_back(program_.add({}));
    }
    program_.values[operation.outputs[slot]] = {.type = binding.outputs[slot],
                                                .source = operation.node};
  }
  // A kernel's scratch may hold several doubles for each element that the limits allow.
  constexpr size_t scratch_bytes_per_element = 64;
  settings_.limits.check(
      {DType::float64, {static_cast<int64_t>(binding.scratch_bytes / scratch_bytes_per_element)}});
  operation.kernel = std::move(binding.kernel);
  operation.scratch_bytes = binding.scratch_bytes;
  note_repetition(operation);
  if (binding.known) {
    program_.values[operation.outputs[0]] = Value::of(*binding.known);
  } else if (!folder_.fold(operation)) {
    program_.operations.push_back(std::move(operation));
  }
}

Ids Builder::emit_many(std::string_view op_type, Ids inputs, Attributes attributes,
                       size_t outputs) {
  return emit(*find_operator(op_type), std::move(inputs), std::move(attributes), outputs);
}

Ids Builder::emit(const Operator& definition, Ids inputs, Attributes attributes, size_t outputs) {
  return add_again({.definition = &definition,
                    .node = program_.make_node(*serving_, std::move(attributes)),
                    .outputs = Ids(outputs),
                    .opset = newest_opset},
                   std::move(inputs));
}

ValueId Builder::emit(std::string_view op_type, Ids inputs, Attributes attributes) {
  return emit_many(op_type, std::move(inputs), std::move(attributes), 1)[0];
}

const TensorType& Builder::type(ValueId id) const {
  if (id == no_value) {
    throw InputError("an input is missing");
  }
  return program_.values[id].type;
}

ValueId Builder::integers(const Shape& values) {
  return constant(Tensor::of(DType::int64, {std::ssize(values)}, values));
}

ValueId Builder::scalar(double value, DType dtype) {
  return constant(Tensor::of(dtype, {}, std::vector{value}));
}

ValueId Builder::filled(const Shape& shape, double value, DType dtype) {
  return expand(scalar(value, dtype), shape);
}

ValueId Builder::counting(int64_t count) {
  return emit("Range", {integers({0}), integers({count}), integers({1})});
}

ValueId Builder::with_number(std::string_view op_type, ValueId value, double number) {
  return emit(op_type, {value, scalar(number, type(value).dtype)});
}

ValueId Builder::cast(ValueId value, DType dtype) {
  return type(value).dtype == dtype ? value
                                    : emit("Cast", {value}, {{"to", static_cast<int64_t>(dtype)}});
}

ValueId Builder::reshape(ValueId value, const Shape& shape) {
  element_count(shape);  // Throws for a negative size, which Reshape would fill in.
  return type(value).shape == shape
             ? value
             : emit("Reshape", {value, integers(shape)}, {{"allowzero", int64_t{1}}});
}

ValueId Builder::expand(ValueId value, const Shape& shape) {
  ops::broadcast_strides(type(value).shape, shape);  // Throws unless the result has this shape.
  return type(value).shape == shape ? value : emit("Expand", {value, integers(shape)});
}

ValueId Builder::transpose(ValueId value, const Shape& order) {
  return emit("Transpose", {value}, {{"perm", order}});
}

ValueId Builder::slice(ValueId value, int64_t axis, int64_t first, int64_t last, int64_t step) {
  const Shape& sizes = shape(value);
  if (first == 0 && step == 1 && last == sizes[ops::resolve_axis(axis, sizes.size())]) {
    return value;
  }
  return emit("Slice",
              {value, integers({first}), integers({last}), integers({axis}), integers({step})});
}

ValueId Builder::concat(Ids parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : emit("Concat", std::move(parts), {{"axis", axis}});
}

ValueId Builder::reduce(std::string_view op_type, ValueId value, const Shape& axes) {
  return axes.empty() ? value : emit(op_type, {value, integers(axes)});
}

ValueId Builder::widened(ValueId value) {
  if (!is_half(type(value).dtype)) {
    return value;
  }
  if (!twins_.contains(value)) {
    const ValueId twin = cast(value, DType::float32);
    twins_[value] = twin;
  }
  return twins_[value];
}

ValueId Builder::narrowed(ValueId value, DType dtype) {
  const ValueId result = cast(value, dtype);
  if (is_half(dtype) && type(value).dtype == DType::float32) {
    twins_[result] = value;
  }
  return result;
}

}  // namespace runoff::engine
