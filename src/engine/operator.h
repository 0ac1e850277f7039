// An operator's contract: given its operands' types, it checks them and states the types of its
// outputs and the reference kernel that computes them.
#pragma once

#include <limits>
#include <optional>
#include <string_view>

#include "engine/datum.h"
#include "engine/program.h"

namespace runoff::engine {

// The last version of ONNX's operator set whose changes the operators follow.
inline constexpr int64_t newest_opset = 29;

// One use of an operator.
class Call {
 public:
  Call(const Program& program, const Operation& operation)
      : program_(program), operation_(operation) {}

  const Operation& operation() const { return operation_; }
  // Another operation on the same values.
  Call of(const Operation& other) const { return {program_, other}; }
  const Node& node() const { return *operation_.node; }
  int64_t opset() const { return operation_.opset; }

  size_t input_count() const { return operation_.inputs.size(); }
  bool has(size_t slot) const { return operation_.input(slot) != no_value; }
  // Throws InputError if the input is omitted, as do those below.
  const Value& input(size_t slot) const;
  const TensorType& type(size_t slot) const { return input(slot).type; }
  const Shape& shape(size_t slot) const { return type(slot).shape; }
  DType dtype(size_t slot) const { return type(slot).dtype; }
  // no_value if it is omitted.
  ValueId id(size_t slot) const { return operation_.input(slot); }
  // Known only after binding.
  const Value& output(size_t slot = 0) const { return program_.values[operation_.outputs[slot]]; }
  size_t output_count() const { return operation_.outputs.size(); }

  int64_t integer(std::string_view attribute, int64_t fallback) const;
  // Throws InputError unless it is from 1 to 2^30. Without a fallback it is required.
  int64_t count(std::string_view attribute, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view attribute, float fallback) const;
  bool flag(std::string_view attribute) const { return integer(attribute, 0) != 0; }
  // The position of a text attribute among those implemented, of which the first is the default.
  size_t choice(std::string_view attribute, std::initializer_list<std::string_view> names) const;
  // An input that decides a shape. The operator must list its slot as decisive.
  Tensor known(size_t slot) const;
  // The same for an input of one element.
  Tensor known_number(size_t slot) const;
  std::vector<int64_t> integers(size_t slot) const;
  // A list that was an attribute before opset `moved_in`, and is an input from then on.
  std::optional<std::vector<int64_t>> integers(std::string_view attribute, size_t slot,
                                               int64_t moved_in) const;

  // The element type of all the inputs from `first` on. Throws InputError if they differ.
  DType common_dtype(size_t first = 0) const;
  // These throw InputError unless the input has it.
  void require_rank(size_t slot, size_t rank) const;
  void require_shape(size_t slot, const Shape& shape) const;

 private:
  const Program& program_;
  const Operation& operation_;
};

struct Binding {
  std::vector<TensorType> outputs;
  // If empty, the output is a view: the first input's elements under another shape.
  Kernel kernel;
  // The output itself, if the inputs' types alone decide it.
  std::optional<Tensor> known;
  size_t scratch_bytes = 0;
};

class Builder;
struct Action;

// An operator is defined in one of three ways. Most have a kernel.
using Binder = Binding(const Call&);
// Some are written in terms of others, and return their outputs. One that has a Binder too returns
// none for the uses that it leaves to that.
using Expander = Ids(const Call&, Builder&);
// The rest are eager: see Action.
using Performer = std::vector<Datum>(Action&);

// NOLINTBEGIN(google-explicit-constructor): tables name the functions alone.
struct Body {
  constexpr Body(Binder* binder) : bind(binder) {}
  constexpr Body(Expander* expander, Binder* binder = nullptr) : bind(binder), expand(expander) {}
  constexpr Body(Performer* performer) : perform(performer) {}

  Binder* bind = nullptr;
  Expander* expand = nullptr;
  Performer* perform = nullptr;
};
// NOLINTEND(google-explicit-constructor)

// Some of an operator's first inputs.
class Slots {
 public:
  constexpr Slots() = default;
  constexpr Slots(std::initializer_list<size_t> slots) {
    for (const size_t slot : slots) {
      bits_ |= 1U << slot;
    }
  }

  bool has(size_t slot) const { return slot < 32 && ((bits_ >> slot) & 1U) != 0; }

 private:
  uint32_t bits_ = 0;
};

struct Traits {
  // The inputs whose values it must know to be bound, and those of which it reads only the type.
  Slots decisive;
  Slots type_only;
  // Otherwise it sees float32 in place of float16 and bfloat16, and its results are cast back.
  bool keeps_halves = false;
  // Whether it broadcasts all its inputs, and each result depends on one element of each.
  bool is_elementwise = false;
  // Whether outputs that nothing reads still matter to the others.
  bool counts_outputs = false;
  // Only expansions and passes may use it.
  bool is_internal = false;
  // For the docs: what the standard allows and the engine refuses.
  std::string_view refuses;
};

inline constexpr size_t variadic = std::numeric_limits<size_t>::max();

struct Operator {
  std::string_view name;
  // Models of an earlier opset are refused: the operator was missing there, or meant another thing.
  int64_t first_opset;
  size_t max_inputs;
  Body body;
  Traits traits;
};

// Null if the engine lacks it.
const Operator* find_operator(const Node& node);
// Finds the internal ones too.
const Operator* find_operator(std::string_view name);
// The standard operators that the engine has, by name.
std::vector<const Operator*> list_operators();

void check_signature(const Operator& definition, const Node& node, int64_t opset);
// Throws UnsupportedError if the operation wants more outputs than the operator gives.
void check_output_count(size_t given, const Operation& operation);

}  // namespace runoff::engine
