// Finds GELU where an exporter has spelled it out. They order its factors in many ways, so the
// arithmetic around an Erf or a Tanh is multiplied out and compared with the formula.
#include <cmath>
#include <map>
#include <numbers>

#include "engine/passes/links.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace runoff::engine {
namespace {

// By the powers of x and of the gate, which is the result of the Erf or Tanh.
using Polynomial = std::map<std::pair<int, int>, double>;

constexpr int deepest_formula = 5;

Polynomial times(const Polynomial& left, const Polynomial& right) {
  Polynomial product;
  for (const auto& [first, a] : left) {
    for (const auto& [second, b] : right) {
      product[{first.first + second.first, first.second + second.second}] += a * b;
    }
  }
  return product;
}

// Some exporters write the constants with five digits.
bool nearly_equal(const std::optional<Polynomial>& found, const Polynomial& wanted) {
  return found && std::ranges::equal(*found, wanted, [](const auto& left, const auto& right) {
           return left.first == right.first && std::abs(left.second / right.second - 1) < 1e-5;
         });
}

struct Formula {
  const Links& links;
  ValueId x;
  ValueId gate = no_value;

  // Nothing if the value depends on anything else.
  std::optional<Polynomial> of(ValueId id, int depth = 0) const {
    if (id == x || id == gate) {
      return Polynomial{{{id == x ? 1 : 0, id == gate ? 1 : 0}, 1}};
    }
    if (const std::optional<double> number = links.number(id)) {
      return Polynomial{{{0, 0}, *number}};
    }
    const Operation* operation = links.producer(id);
    if (operation == nullptr || operation->inputs.size() != 2 || depth == deepest_formula) {
      return std::nullopt;
    }
    const bool cubes = operation->is("Pow") && links.number(operation->inputs[1]) == 3.0;
    const std::optional<Scaling> scaling = scaling_of(links, *operation);
    if (!cubes && !scaling && !operation->is("Mul") && !operation->is("Add")) {
      return std::nullopt;
    }
    std::optional<Polynomial> left =
        of(scaling ? scaling->operand : operation->inputs[0], depth + 1);
    constexpr size_t most_terms = 2;
    if (!left || left->size() > most_terms) {
      return std::nullopt;
    }
    if (cubes || scaling) {
      return times(*left, scaling ? Polynomial{{{0, 0}, scaling->factor}} : times(*left, *left));
    }
    const std::optional<Polynomial> right = of(operation->inputs[1], depth + 1);
    if (!right || operation->is("Mul")) {
      return right ? std::optional(times(*left, *right)) : std::nullopt;
    }
    for (const auto& [powers, coefficient] : *right) {
      (*left)[powers] += coefficient;
    }
    return left;
  }
};

// The x whose GELU has this gate.
ValueId gated_value(const Links& links, const Operation& gate) {
  const Polynomial wanted =
      gate.is("Erf") ? Polynomial{{{1, 0}, 1 / std::numbers::sqrt2}}
                     : Polynomial{{{1, 0}, gelu_slope}, {{3, 0}, gelu_slope * gelu_cube}};
  ValueId x = gate.inputs[0];
  for (int depth = 0; depth < deepest_formula; ++depth) {
    const Operation* producer = links.producer(x);
    if (producer == nullptr || producer->inputs.size() != 2 || producer->inputs[1] == no_value) {
      break;
    }
    x = producer->inputs[links.value(producer->inputs[0]).constant ? 1 : 0];
    if (nearly_equal(Formula{links, x}.of(gate.inputs[0]), wanted)) {
      return x;
    }
  }
  return no_value;
}

void join_gelu(const Links& links, const Operation& gate) {
  const ValueId x = gated_value(links, gate);
  const Polynomial wanted{{{1, 0}, 0.5}, {{1, 1}, 0.5}};
  Operation* reader = x == no_value ? nullptr : links.sole_reader(gate.outputs[0]);
  for (int depth = 0; reader != nullptr && depth < deepest_formula; ++depth) {
    const ValueId result = reader->outputs[0];
    if (links.value(result).type == links.value(x).type &&
        nearly_equal(Formula{links, x, gate.outputs[0]}.of(result), wanted)) {
      reader->inputs = {x};
      redefine(links.program(), *reader, "Gelu",
               {{"approximate", std::string(gate.is("Erf") ? "none" : "tanh")}});
      return;
    }
    reader = links.sole_reader(result);
  }
}

}  // namespace

void recognize_gelu(Program& program) {
  const Links links(program);
  for (const Operation& operation : program.operations) {
    if ((operation.is("Erf") || operation.is("Tanh")) && links.holds_floats(operation.outputs[0])) {
      join_gelu(links, operation);
    }
  }
  prune(program);
}

}  // namespace runoff::engine
