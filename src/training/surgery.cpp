#include "training/surgery.h"

#include <algorithm>

#include "engine/engine.h"
#include "graph/wiring.h"
#include "training/design.h"

namespace runoff::training {
namespace {

bool is_among(const Node& node, std::initializer_list<std::string_view> op_types) {
  return node.domain.empty() && std::ranges::count(op_types, node.op_type) != 0;
}

bool only_rearranges(const Node& node) {
  return is_among(node, {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast"});
}

const Node* producer_of(const Wiring& wiring, const std::string& value) {
  const std::optional<size_t> index = wiring.producer(value);
  return index && !wiring.node(*index).inputs.empty() ? &wiring.node(*index) : nullptr;
}

// The weight of floats that a constant is a plain form of, or "".
std::string weight_behind(const Wiring& wiring, std::string value) {
  for (const Node* node = nullptr; (node = producer_of(wiring, value)) != nullptr;) {
    if (!only_rearranges(*node) && !is_among(*node, {"Transpose", "Split", "Slice", "Expand"})) {
      return "";
    }
    value = node->inputs[0];
  }
  const auto found = wiring.graph().weights.find(value);
  return found != wiring.graph().weights.end() && is_floating(found->second.type.dtype) ? value
                                                                                        : "";
}

// A class token, or a vector for each position. A mask may have that shape, but not such values.
bool holds_tokens(const StoredTensor& weight) {
  constexpr double least_mask = 100;
  const Shape& shape = weight.type.shape;
  return shape.size() == 3 && shape[0] == 1 &&
         std::ranges::all_of(weight.load().to_vector<double>(),
                             [](double value) { return std::abs(value) < least_mask; });
}

Tensor random_batch(const TensorType& example, int64_t copies) {
  Shape shape = example.shape;
  shape[0] *= copies;
  Random random(0);
  std::vector<double> values(element_count(shape));
  // Whole numbers may index a table.
  std::ranges::generate(values, [&] {
    return is_floating(example.dtype) ? random.uniform()
                                      : static_cast<double>(random.between(0, 1));
  });
  return Tensor::of(example.dtype, shape, values);
}

Tensor run_once(Model model, const Tensor& input) {
  model.graph.inputs[0].dimensions.reset();
  return engine::Engine(std::move(model), {}).run(std::span(&input, 1))[0].clone();
}

// Exporters write the batch into the shapes of Reshape.
void loosen_reshapes(Model& model, int64_t batch) {
  Draft draft(model, 0, names_in(model.graph));
  for (Node& node : model.graph.nodes) {
    const auto found = is_among(node, {"Reshape"}) && node.inputs.size() == 2
                           ? model.graph.weights.find(node.inputs[1])
                           : model.graph.weights.end();
    if (found == model.graph.weights.end()) {
      continue;
    }
    Shape sizes = found->second.load().to_vector<int64_t>();
    if (!sizes.empty() && sizes[0] == batch && std::ranges::count(sizes, 0) == 0) {
      sizes[0] = std::ranges::count(sizes, -1) == 0 ? -1 : 0;
      node.inputs[1] = draft.integers(sizes);
      node.attributes.erase("allowzero");
    }
  }
}

}  // namespace

std::string find_scores(const Model& model, bool has_classes) {
  if (const auto own = model.metadata.find(scores_metadata_key); own != model.metadata.end()) {
    return own->second;
  }
  const auto output = std::ranges::find_if(
      model.graph.outputs, [](const ValueInfo& value) { return is_floating(value.dtype); });
  if (output == model.graph.outputs.end()) {
    throw InputError("the model has no output of floats; name a tensor with --features");
  }
  const Wiring wiring(model.graph);
  std::string value = output->name;
  for (const Node* node = nullptr; has_classes && (node = producer_of(wiring, value)) != nullptr;) {
    value = node->inputs[0];
    if (is_among(*node, {"Softmax", "LogSoftmax", "Sigmoid"})) {
      return value;
    }
    if (!only_rearranges(*node)) {
      break;
    }
  }
  return output->name;
}

std::vector<TableSchema::Target> target_scaling(const Model& model) {
  if (!model.metadata.contains(scores_metadata_key) || model.graph.outputs.empty()) {
    return {};
  }
  const Wiring wiring(model.graph);
  const auto constant_of = [&](const Node* node, std::string_view op_type) {
    const bool fits = node != nullptr && is_among(*node, {op_type}) &&
                      model.graph.weights.contains(node->inputs.back());
    return fits ? model.graph.weights.at(node->inputs.back()).load().to_vector<double>()
                : std::vector<double>();
  };
  const Node* shift = producer_of(wiring, model.graph.outputs[0].name);
  const std::vector<double> mean = constant_of(shift, "Add");
  const std::vector<double> scale =
      mean.empty() ? mean : constant_of(producer_of(wiring, shift->inputs[0]), "Mul");
  std::vector<TableSchema::Target> targets;
  for (size_t index = 0; index < std::min(mean.size(), scale.size()); ++index) {
    targets.push_back({.mean = mean[index], .scale = scale[index]});
  }
  return targets;
}

std::string find_features(const Model& model) {
  const Wiring wiring(model.graph);
  const auto is_weight = [&](const std::string& name) {
    return !weight_behind(wiring, name).empty();
  };
  std::string scores = find_scores(model, true);
  std::string value = scores;
  for (const Node* node = nullptr; (node = producer_of(wiring, value)) != nullptr;) {
    const bool has_weights = node->inputs.size() > 1 && is_weight(node->inputs[1]);
    if (has_weights && is_among(*node, {"Gemm", "MatMul", "Conv"})) {
      return node->inputs[0];
    }
    const bool is_bias = is_among(*node, {"Add"}) && (has_weights || is_weight(node->inputs[0]));
    if (!is_bias && !only_rearranges(*node)) {
      break;
    }
    value = node->inputs[is_bias && !has_weights ? 1 : 0];
  }
  return scores;
}

void cut_at(Model& model, const std::string& value) {
  Graph& graph = model.graph;
  const Wiring wiring(graph);
  if (!wiring.producer(value) && std::ranges::count(graph.inputs, value, &ValueInfo::name) == 0) {
    throw InputError("the model computes no tensor \"{}\"; `runoff inspect` lists its outputs",
                     one_line(value, 80));
  }
  std::vector<Node> nodes;
  std::set<std::string> read{value};
  for (const size_t index : wiring.upstream({value})) {
    nodes.push_back(wiring.node(index));
    read.insert(wiring.reads(index).begin(), wiring.reads(index).end());
  }
  graph.nodes = std::move(nodes);
  graph.outputs = {{.name = value}};
  std::erase_if(graph.weights, [&](const auto& entry) { return !read.contains(entry.first); });
  std::erase_if(graph.inputs, [&](const ValueInfo& input) { return !read.contains(input.name); });
  if (graph.inputs.size() != 1) {
    throw UnsupportedError("the model takes {}, and training feeds one",
                           counted(std::ssize(graph.inputs), "input"));
  }
}

TensorType output_type(const Model& model, const TensorType& example) {
  return run_once(model, random_batch(example, 1)).type();
}

bool open_batch(Model& model, const TensorType& example) {
  constexpr int64_t copies = 3;
  const int64_t batch = example.shape[0];
  const Tensor whole = random_batch(example, copies);
  const Tensor part = run_once(model, whole.rows(batch, batch));
  const std::vector<double> alone = part.to_vector<double>();
  // A reshape to [1, -1] gives the right values, but in one row.
  Shape expected = part.shape();
  expected[0] *= copies;
  double largest = 0;
  for (const double value : alone) {
    largest = std::max(largest, std::abs(value));
  }
  const auto agrees = [&](const Model& candidate) {
    try {
      const Tensor result = run_once(candidate, whole);
      const std::vector<double> all = result.to_vector<double>();
      return result.shape() == expected &&
             std::equal(alone.begin(), alone.end(), all.begin() + std::ssize(alone),
                        [&](double a, double b) { return std::abs(a - b) <= 1e-3 * largest; });
    } catch (const InputError&) {
      return false;
    }
  };
  if (agrees(model)) {
    return true;
  }
  Model loose = model;
  loosen_reshapes(loose, batch);
  if (!agrees(loose)) {
    return false;
  }
  model = std::move(loose);
  cut_at(model, std::string(model.graph.outputs[0].name));
  return true;
}

std::vector<WeightedLayer> weighted_layers(const Graph& graph) {
  const Wiring wiring(graph);
  std::vector<WeightedLayer> layers;
  std::set<std::string> taken;
  // The values that depend on a layer.
  std::set<std::string> learned;
  for (size_t index = 0; index < wiring.size(); ++index) {
    const Node& node = wiring.node(index);
    bool follows_layer = std::ranges::any_of(
        node.inputs, [&](const std::string& name) { return learned.contains(name); });
    const bool is_layer =
        !node.domain.empty() ||
        is_among(node, {"Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "Gather", "PRelu",
                        "BatchNormalization", "LayerNormalization", "RMSNormalization",
                        "GroupNormalization", "InstanceNormalization"});
    const bool is_affine = follows_layer && is_among(node, {"Add", "Mul", "Concat"});
    WeightedLayer layer;
    for (size_t slot = 0; slot < node.inputs.size() && (is_layer || is_affine); ++slot) {
      const std::string weight = weight_behind(wiring, node.inputs[slot]);
      if (weight.empty() || wiring.role(node.outputs[0]) != Role::data) {
        continue;
      }
      const StoredTensor& stored = graph.weights.find(weight)->second;
      const Shape& shape = stored.type.shape;
      const bool is_vector = std::ranges::count(shape, 1) + 1 == std::ssize(shape);
      const bool is_bias = shape.size() == 1 && node.op_type == "Add";
      const bool is_plain = node.op_type != "Concat" && (is_vector || is_bias);
      if (is_affine && !is_plain && (node.op_type == "Mul" || !holds_tokens(stored))) {
        continue;
      }
      follows_layer = true;
      if (taken.insert(weight).second) {
        const bool is_statistic = node.op_type == "BatchNormalization" && slot >= 3;
        (is_statistic ? layer.statistics : layer.parameters).push_back(weight);
      }
    }
    if (follows_layer) {
      learned.insert(node.outputs.begin(), node.outputs.end());
    }
    // A bias, tokens or a normalisation belong to the layer before it.
    const bool joins = is_affine || node.op_type.ends_with("Normalization");
    if (joins && !layers.empty()) {
      std::ranges::copy(layer.parameters, std::back_inserter(layers.back().parameters));
      std::ranges::copy(layer.statistics, std::back_inserter(layers.back().statistics));
    } else if (!layer.parameters.empty()) {
      layers.push_back(std::move(layer));
    }
  }
  return layers;
}

}  // namespace runoff::training
