// The operators that run other graphs.
#include <utility>

#include "engine/action.h"
#include "engine/ops/numeric.h"
#include "engine/ops/tensors.h"

namespace runoff::engine::ops {
namespace {

bool is_true(const Datum& condition) {
  return single(condition).at<double>(0) != 0;
}

// What the iterations of a body leave behind: values that the next one takes, and others that
// pile up. Tensors are copied, since the body writes over them.
class Iterations {
 public:
  // The body's first `skipped` outputs are the operator's own business.
  Iterations(const Action& action, Data carried, size_t skipped)
      : action_(action),
        declared_(action.body("body").outputs),
        first_piled_(skipped + carried.size()),
        carried_(std::move(carried)) {
    if (declared_.size() < first_piled_) {
      throw InputError("the body must have at least {}",
                       counted(static_cast<int64_t>(first_piled_), "output"));
    }
    piles_.resize(declared_.size() - first_piled_);
  }

  // Runs the body on these arguments, with the carried values between the two lists.
  Data run(Data before, Data after = {}) {
    std::ranges::move(carried_, std::back_inserter(before));
    std::ranges::move(after, std::back_inserter(before));
    Data results = action_.run_body("body", std::move(before));
    for (size_t index = 0; index < carried_.size(); ++index) {
      Datum& result = results[first_piled_ - carried_.size() + index];
      const auto* tensor = std::get_if<Tensor>(&result);
      carried_[index] = tensor == nullptr ? std::move(result) : tensor->clone();
    }
    for (size_t index = 0; index < piles_.size(); ++index) {
      const Tensor& tensor = tensor_in(results[first_piled_ + index]);
      piled_ += std::max<int64_t>(tensor.size(), 1);
      action_.limits.check_list(++piled_tensors_, tensor.dtype(), piled_);
      piles_[index].push_back(tensor.clone());
    }
    return results;
  }

  std::vector<Sequence>& piles() { return piles_; }

  // The carried values, and then each pile along a new axis: the one listed for it, or the first.
  Data finish(const Shape& axes = {}) {
    for (size_t index = 0; index < piles_.size(); ++index) {
      const int64_t axis = axes.empty() ? 0 : axes[index];
      carried_.emplace_back(piles_[index].empty()
                                ? empty_pile(declared_[first_piled_ + index], axis)
                                : join_tensors(piles_[index], axis, true, action_.limits));
    }
    return std::move(carried_);
  }

 private:
  Tensor empty_pile(const ValueInfo& declared, int64_t axis) const {
    if (declared.dtype == DType::undefined) {
      throw UnsupportedError("the body never ran, and does not declare the type of \"{}\"",
                             declared.name);
    }
    Shape shape;
    for (const Dimension& dimension : declared.dimensions.value_or(std::vector<Dimension>())) {
      shape.push_back(std::max<int64_t>(dimension.size, 0));
    }
    shape.insert(shape.begin() + static_cast<int64_t>(resolve_axis(axis, shape.size() + 1)), 0);
    return action_.make({declared.dtype, shape});
  }

  const Action& action_;
  const std::vector<ValueInfo>& declared_;
  size_t first_piled_;
  Data carried_;
  std::vector<Sequence> piles_;
  int64_t piled_ = 0;
  int64_t piled_tensors_ = 0;
};

Data branch(Action& action) {
  return action.run_body(is_true(action.tensor(0)) ? "then_branch" : "else_branch", {});
}

Data loop(Action& action) {
  action.inputs.resize(std::max<size_t>(action.inputs.size(), 2));
  const int64_t trips =
      action.has(0) ? single(action.inputs[0]).at<int64_t>(0) : std::numeric_limits<int64_t>::max();
  // ONNX's text has a loop without a condition ignore the body's, but runtimes heed it.
  Tensor condition = action.has(1) ? action.tensor(1) : Tensor::of(DType::boolean, {}, Shape{1});
  Iterations iterations(action, {action.inputs.begin() + 2, action.inputs.end()}, 1);
  const std::vector<ValueInfo>& formal = action.body("body").inputs;
  const bool counts_in_list =
      !formal.empty() && formal[0].dimensions.value_or(std::vector<Dimension>()).size() == 1;
  for (int64_t trip = 0; trip < trips && is_true(condition); ++trip) {
    const Tensor count = integer_list({trip}).reshaped(counts_in_list ? Shape{1} : Shape());
    condition = single(iterations.run({count, condition})[0]).clone();
  }
  return iterations.finish();
}

// An attribute with a value for each of `count` inputs or outputs.
Shape scan_setting(const Node& node, std::string_view name, size_t count) {
  Shape values = node.get(name, Shape(count));
  if (values.size() != count) {
    throw InputError("{} has {} values instead of {}", name, values.size(), count);
  }
  return values;
}

Data scan_once(const Action& action, const Data& inputs, std::string_view directions_name) {
  const Node& node = action.node();
  const auto count = static_cast<size_t>(node.require<int64_t>("num_scan_inputs"));
  if (count < 1 || count > inputs.size()) {
    throw InputError("num_scan_inputs must be from 1 to {}", inputs.size());
  }
  const auto scanned = std::span(inputs).last(count);
  const Shape directions = scan_setting(node, directions_name, count);
  Shape axes = scan_setting(node, "scan_input_axes", count);
  int64_t length = 0;
  for (size_t slot = 0; slot < count; ++slot) {
    const Shape& shape = tensor_in(scanned[slot]).shape();
    axes[slot] = static_cast<int64_t>(resolve_axis(axes[slot], shape.size()));
    if (std::exchange(length, shape[axes[slot]]) != shape[axes[slot]] && slot > 0) {
      throw InputError("the scanned inputs differ in length");
    }
  }
  Iterations iterations(action, {inputs.begin(), inputs.end() - static_cast<int64_t>(count)}, 0);
  for (int64_t step = 0; step < length; ++step) {
    Data slices;
    for (size_t slot = 0; slot < count; ++slot) {
      const int64_t index = directions[slot] == 0 ? step : length - 1 - step;
      slices.emplace_back(
          without_axis(take_range(tensor_in(scanned[slot]), axes[slot], index, 1), axes[slot]));
    }
    iterations.run({}, std::move(slices));
  }
  std::vector<Sequence>& piles = iterations.piles();
  const Shape backwards = scan_setting(node, "scan_output_directions", piles.size());
  for (size_t index = 0; index < piles.size(); ++index) {
    if (backwards[index] != 0) {
      std::ranges::reverse(piles[index].edit());
    }
  }
  return iterations.finish(scan_setting(node, "scan_output_axes", piles.size()));
}

Data scan(Action& action) {
  constexpr int64_t first_without_batch = 9;
  if (action.operation.opset >= first_without_batch) {
    return scan_once(action, action.inputs, "scan_input_directions");
  }
  const Shape& first = action.tensor(1).shape();
  const int64_t batch = first[resolve_axis(0, first.size())];
  if (action.has(0) || batch == 0) {
    throw UnsupportedError("sequence_lens and an empty batch are not implemented");
  }
  std::vector<Sequence> items;
  for (int64_t item = 0; item < batch; ++item) {
    Data inputs;
    for (size_t slot = 1; slot < action.inputs.size(); ++slot) {
      const Tensor& input = action.tensor(slot);
      if (input.shape().empty() || input.shape()[0] != batch) {
        throw InputError("the inputs differ in their batch size");
      }
      inputs.emplace_back(without_axis(input.rows(item, 1), 0));
    }
    const Data results = scan_once(action, inputs, "directions");
    items.resize(results.size());
    for (size_t slot = 0; slot < results.size(); ++slot) {
      items[slot].push_back(tensor_in(results[slot]));
    }
  }
  Data outputs;
  for (const Sequence& parts : items) {
    outputs.emplace_back(join_tensors(parts, 0, true, action.limits));
  }
  return outputs;
}

Data sequence_map(Action& action) {
  const size_t length = action.sequence(0).size();
  Iterations iterations(action, {}, 0);
  for (size_t index = 0; index < length; ++index) {
    Data arguments;
    for (const Datum& input : action.inputs) {
      const auto* sequence = std::get_if<Sequence>(&input);
      if (sequence != nullptr && sequence->size() != length) {
        throw InputError("the sequences differ in length");
      }
      arguments.emplace_back(sequence == nullptr ? tensor_in(input) : (*sequence)[index]);
    }
    iterations.run(std::move(arguments));
  }
  return {iterations.piles().begin(), iterations.piles().end()};
}

}  // namespace

Operators control_operators() {
  return {
      {"If", 1, 1, branch},
      {"Loop",
       1,
       variadic,
       loop,
       {.refuses = "no iteration, if a collected output has no declared type"}},
      {"Scan", 8, variadic, scan, {.refuses = "sequence_lens in opset 8"}},
      {"SequenceMap", 17, variadic, sequence_map},
  };
}

}  // namespace runoff::engine::ops
