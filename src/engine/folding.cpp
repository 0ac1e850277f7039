#include "engine/folding.h"

#include <algorithm>

#include "engine/operator.h"
#include "engine/weight_cache.h"

namespace runoff::engine {
namespace {

// A constant below this is computed at once, and known by its content.
constexpr size_t small_bytes = 1024;
// How many operations one load may have to run.
constexpr int most_deferred = 8;
// A small file could otherwise fill the memory while it loads, by broadcasting. A result may be
// as large as a cast of its inputs, and any result may take this much.
constexpr size_t always_bytes = size_t{64} << 20U;
constexpr size_t widest_cast = 8;
// For all results together, except those that wait and are no more than such a cast.
constexpr size_t budget_bytes = size_t{1} << 30U;

// Holds all that it needs, so it may outlive the program.
struct Evaluation {
  Kernel kernel;
  size_t scratch_bytes;
  std::vector<Value> inputs;
  std::vector<TensorType> outputs;

  std::vector<Tensor> run() const {
    std::vector<Tensor> operands;
    std::vector<const std::byte*> sources;
    for (const Value& input : inputs) {
      sources.push_back(operands.emplace_back(input.constant ? input.load() : Tensor()).data());
    }
    std::vector<Tensor> results;
    std::vector<std::byte*> targets;
    bool is_empty = true;
    for (const TensorType& type : outputs) {
      targets.push_back(results.emplace_back(type.dtype, type.shape).data());
      is_empty = is_empty && results.back().size() == 0;
    }
    if (!is_empty) {
      const auto scratch = allocate_aligned(scratch_bytes);
      kernel({.inputs = sources, .outputs = targets, .shared_memory = scratch.get()});
    }
    return results;
  }
};

// All that a result depends on.
class Recipe {
 public:
  Recipe(const Operation& operation, const std::vector<Value>& inputs) {
    add_list(operation.definition->name);
    add(operation.opset);
    add(operation.node->attributes.size());
    for (const auto& [name, value] : operation.node->attributes) {
      add_list(name);
      add(value.index());
      std::visit([this](const auto& held) { add_attribute(held); }, value);
    }
    for (const Value& input : inputs) {
      add(input.type.dtype);
      add_list(input.type.shape);
      if (input.constant && input.type.byte_size() < small_bytes) {
        add_list(input.load().bytes());
      } else {
        add(reinterpret_cast<uintptr_t>(input.constant.get()));
      }
    }
  }

  const std::string& text() const { return text_; }

 private:
  template <class T>
  void add(T value) {
    text_.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }

  template <class List>
  void add_list(const List& list) {
    add(list.size());
    text_ += as_text(std::as_bytes(std::span(list)));
  }

  // No operator that is folded reads an attribute of the other kinds, except through an Expander.
  template <class T>
  void add_attribute(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      add(value);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      add_list(join(value, ","));
    } else if constexpr (requires { value.size(); }) {
      add_list(value);
    }
  }

  std::string text_;
};

}  // namespace

Folder::Folder(Program& program, WeightCache* weights, size_t* spent_bytes)
    : program_(program),
      weights_(weights),
      spent_bytes_(spent_bytes == nullptr ? own_spent_bytes_ : *spent_bytes) {
  // A weight may be widened, and then scaled and transposed.
  constexpr size_t most_copies = 3 * widest_cast;
  for (const Value& value : program.values) {
    if (value.constant && dtype_size(value.type.dtype) != 0) {
      exempt_bytes_ += most_copies * value.type.byte_size();
    }
  }
}

bool Folder::fold(const Operation& operation) {
  const auto is_constant = [&](ValueId id) {
    return id == no_value || program_.values[id].constant;
  };
  if (!std::ranges::all_of(operation.inputs, is_constant)) {
    return false;
  }
  Value& first = program_.values[operation.outputs[0]];
  if (operation.is_view()) {
    first.constant = program_.values[operation.inputs[0]].constant;
    first.deferred = program_.values[operation.inputs[0]].deferred;
    return true;
  }
  Evaluation evaluation{operation.kernel, operation.scratch_bytes};
  size_t input_bytes = 0;
  int deferred = 1;
  for (const ValueId id : operation.inputs) {
    const Value& input =
        evaluation.inputs.emplace_back(id == no_value ? Value() : program_.values[id]);
    input_bytes += input.type.byte_size();
    deferred += input.deferred;
  }
  size_t bytes = 0;
  for (const ValueId output : operation.outputs) {
    bytes += evaluation.outputs.emplace_back(program_.values[output].type).byte_size();
  }
  const bool waits =
      bytes >= small_bytes && deferred <= most_deferred && operation.outputs.size() == 1;
  const bool grows = bytes > widest_cast * input_bytes;
  // Shapes are small, and must be folded whatever came before.
  const bool is_exempt = waits && !grows && bytes <= exempt_bytes_;
  const size_t charge = bytes < small_bytes || is_exempt ? 0 : bytes;
  if ((grows && bytes > always_bytes) || spent_bytes_ + charge > budget_bytes) {
    return false;
  }
  spent_bytes_ += charge;
  exempt_bytes_ -= is_exempt ? bytes : 0;
  if (!waits) {
    const std::vector<Tensor> results = evaluation.run();
    for (size_t slot = 0; slot < results.size(); ++slot) {
      program_.values[operation.outputs[slot]] = Value::of(results[slot]);
    }
    return true;
  }
  StoredTensor later{first.type, [evaluation] { return evaluation.run()[0]; }};
  first.deferred = deferred;
  first.constant =
      weights_ == nullptr
          ? std::make_shared<StoredTensor>(std::move(later))
          : weights_->shared(Recipe(operation, evaluation.inputs).text(), std::move(later));
  return true;
}

}  // namespace runoff::engine
