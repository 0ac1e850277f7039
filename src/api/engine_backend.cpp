#include "api/engine_backend.h"

#include <algorithm>

#include "api/lanes.h"

namespace runoff::api {

std::optional<std::vector<TensorType>> fixed_types(const Signature& signature) {
  std::vector<TensorType> types;
  for (const ValueInfo& input : signature.inputs) {
    if (!input.dimensions || !std::ranges::all_of(*input.dimensions, &Dimension::known)) {
      return std::nullopt;
    }
    std::ranges::transform(*input.dimensions,
                           std::back_inserter(types.emplace_back(TensorType{input.dtype}).shape),
                           &Dimension::size);
  }
  return types;
}

void load_engine(Model model, const engine::Options& options, Deployment& deployment,
                 std::vector<TensorType> expected) {
  const Signature& signature = deployment.signature;
  std::vector<std::pair<std::string, size_t>> wanted;
  const std::vector<ValueInfo>& all = model.graph.outputs;
  wanted.reserve(signature.outputs.size());
  for (const ValueInfo& output : signature.outputs) {
    wanted.emplace_back(output.name,
                        std::ranges::find(all, output.name, &ValueInfo::name) - all.begin());
  }
  auto first = std::make_unique<engine::Engine>(std::move(model), options);
  if (const auto types = expected.empty() ? fixed_types(signature) : std::move(expected)) {
    first->prepare(*types);
  }
  const auto run = [wanted, lanes = std::make_shared<Lanes<engine::Engine>>(std::move(first))](
                       bool is_on_device, TensorSet inputs) {
    std::vector<Tensor> tensors;
    tensors.reserve(inputs.size());
    for (NamedTensor& input : inputs) {
      tensors.push_back(std::move(input.tensor));
    }
    std::shared_ptr<engine::Engine> lane = lanes->take();
    const std::vector<Tensor>& results =
        is_on_device ? lane->run_on_device(tensors) : lane->run(tensors);
    Answer answer{std::move(lane)};
    for (const auto& [name, position] : wanted) {
      answer.outputs.push_back({name, results[position]});
    }
    return answer;
  };
  deployment.backend = std::bind_front(run, false);
  if (options.device) {
    deployment.device_backend = std::bind_front(run, true);
    std::ranges::copy(options.device->warnings(), std::back_inserter(deployment.warnings));
  }
}

}  // namespace runoff::api
