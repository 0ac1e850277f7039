// Finds layer and RMS normalisation where an exporter has spelled them out.
#include "engine/ops/ops.h"
#include "engine/passes/links.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace runoff::engine {
namespace {

// The mean of each run of `size` neighbouring elements, which broadcasts back to the operand.
struct RunMean {
  ValueId operand = no_value;
  int64_t size = 0;
};

RunMean run_mean(const Links& links, ValueId id) {
  const Operation* mean = links.producer(id, "ReduceMean");
  if (mean == nullptr || links.shape(id).size() != links.shape(mean->inputs[0]).size()) {
    return {};
  }
  const std::vector<bool> reduced = ops::reduced_axes(links.call(*mean));
  if (!std::is_sorted(reduced.begin(), reduced.end())) {
    return {};
  }
  const auto kept = static_cast<size_t>(std::count(reduced.begin(), reduced.end(), false));
  return {mean->inputs[0], ops::span_of(links.shape(mean->inputs[0]), kept, reduced.size())};
}

bool is_square_of(const Links& links, ValueId square, ValueId base) {
  const Operation* operation = links.producer(square);
  return operation != nullptr && operation->input(0) == base &&
         links.shape(square) == links.shape(base) &&
         ((operation->is("Mul") && operation->inputs[1] == base) ||
          (operation->is("Pow") && links.number(operation->inputs[1]) == 2.0));
}

// What the operation divides input `slot` by.
ValueId divisor_of(const Links& links, const Operation& operation, size_t slot) {
  if (operation.is("Div")) {
    return slot == 0 ? operation.inputs[1] : no_value;
  }
  const Operation* inverse = links.producer(operation.inputs[1 - slot]);
  if (inverse != nullptr && inverse->is("Div") && links.number(inverse->inputs[0]) == 1.0) {
    return inverse->inputs[1];
  }
  return inverse != nullptr && inverse->is("Reciprocal") ? inverse->inputs[0] : no_value;
}

// x / Sqrt(mean(x * x) + epsilon), where x may be y - mean(y).
bool join_division(const Links& links, Operation& operation, size_t slot) {
  const ValueId x = operation.inputs[slot];
  const Operation* root = links.producer(divisor_of(links, operation, slot), "Sqrt");
  const Operation* sum = root == nullptr ? nullptr : links.producer(root->inputs[0], "Add");
  if (sum == nullptr || links.shape(x) != links.shape(operation.outputs[0])) {
    return false;
  }
  const size_t constant = links.number(sum->inputs[1]) ? 1 : 0;
  const std::optional<double> epsilon = links.number(sum->inputs[constant]);
  const RunMean variance = run_mean(links, sum->inputs[1 - constant]);
  if (!epsilon || !is_square_of(links, variance.operand, x)) {
    return false;
  }
  const Operation* difference = links.producer(x, "Sub");
  const RunMean mean = difference == nullptr ? RunMean() : run_mean(links, difference->inputs[1]);
  const bool centres =
      mean.size == variance.size && difference != nullptr && mean.operand == difference->inputs[0];
  operation.inputs = {centres ? mean.operand : x};
  redefine(links.program(), operation, "Normalize",
           {{"size", variance.size},
            {"centres", int64_t{centres ? 1 : 0}},
            {"epsilon", static_cast<float>(*epsilon)}});
  return true;
}

// A Mul or Add of a Normalize's result, by one value for each element of a run.
bool join_affine(const Links& links, Operation& operation, size_t slot) {
  const ValueId normalized = operation.inputs[slot];
  const Operation* producer = links.producer(normalized, "Normalize");
  const size_t place = operation.is("Mul") ? 1 : 2;
  if (producer == nullptr || links.uses(normalized) != 1 || producer->input(place) != no_value ||
      producer->input(2) != no_value ||
      links.shape(normalized) != links.shape(operation.outputs[0])) {
    return false;
  }
  const ValueId other = operation.inputs[1 - slot];
  Shape own = links.shape(other);
  own.erase(own.begin(), std::ranges::find_if(own, [](int64_t size) { return size != 1; }));
  if (element_count(own) != links.call(*producer).integer("size", 0) ||
      !std::equal(own.rbegin(), own.rend(), links.shape(normalized).rbegin())) {
    return false;
  }
  operation.inputs = producer->inputs;
  operation.inputs.resize(3, no_value);
  operation.inputs[place] = other;
  redefine(links.program(), operation, "Normalize", producer->node->attributes);
  return true;
}

}  // namespace

void recognize_normalization(Program& program) {
  const Links links(program);
  for (Operation& operation : program.operations) {
    for (size_t slot = 0; slot < 2 && links.holds_floats(operation.outputs[0]); ++slot) {
      const bool multiplies = operation.is("Mul");
      if (((multiplies || operation.is("Div")) && join_division(links, operation, slot)) ||
          ((multiplies || operation.is("Add")) && join_affine(links, operation, slot))) {
        break;
      }
    }
  }
  prune(program);
}

}  // namespace runoff::engine
