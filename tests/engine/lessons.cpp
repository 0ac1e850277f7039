#include "engine/lessons.h"

#include <set>

namespace runoff::engine {
namespace {

void list_parameters(Lesson& lesson, bool goes_by_batch) {
  std::set<std::string> statistics;
  for (const Node& node : lesson.model.graph.nodes) {
    if (node.op_type == "BatchNormalization") {
      statistics.insert({node.inputs[3], node.inputs[4]});
    }
  }
  for (const auto& [name, stored] : lesson.model.graph.weights) {
    if (statistics.contains(name)) {
      lesson.statistics.insert(lesson.statistics.end(), goes_by_batch ? 1 : 0, name);
    } else if (stored.type.dtype == DType::float32 && !stored.type.shape.empty()) {
      lesson.parameters.push_back(name);
    }
  }
}

}  // namespace

Lesson lesson_of(Network& network, const std::string& value, bool goes_by_batch) {
  const std::string flat = network.node("Reshape", {value, network.integers({1, -1})});
  network.output(network.node("Add", {flat, network.input(Shape{1, 1})}));
  const int64_t width = network.run()[0].size();
  Lesson lesson{.model = network.model,
                .inputs = network.samples[0],
                .targets = network.uniform({1, width}),
                .rows = Tensor(DType::int64, {1}),
                .loss = {.width = width}};
  list_parameters(lesson, goes_by_batch);
  return lesson;
}

TensorSet gradients_of(Lesson lesson, const Options& options) {
  lesson.update.method = Method::accumulate;
  Trainer trainer(lesson, options);
  // The second step finds the arena as the first left it.
  trainer.run(1);
  std::vector<float> first = trainer.parameter_vector();
  trainer.take_gradient(first);
  trainer.run(1);
  const TensorSet state = trainer.state();
  TensorSet gradients;
  for (const std::string& name : lesson.parameters) {
    gradients.push_back({name, *find_tensor(state, "first/" + name)});
  }
  return gradients;
}

Lesson small_classifier() {
  constexpr int64_t count = 50;
  Network network;
  std::string value = network.input(Shape{count, 6});
  value = network.node("Gemm", {value, network.weight({6, 40}), network.weight({40})});
  value = network.node("Relu", {network.batch_normalization(value, 40)});
  value = network.node(
      "Dropout", {value, network.constant(Tensor::of(DType::float32, {}, std::vector{0.25}))});
  network.output(network.node("MatMul", {value, network.weight({40, 3})}));
  Lesson lesson{.model = network.model,
                .inputs = network.samples[0],
                .targets = Tensor(DType::float32, {count, 1}),
                .rows = Tensor(DType::int64, {count}),
                .batch = 8,
                .scoring_batch = 16,
                .loss = {.kind = LossKind::cross_entropy, .width = 3},
                .class_weights = {1, 2, 3},
                .update = {.weight_decay = 0.01,
                           .clip = 2,
                           .decay = Decay::cosine,
                           .warmup_steps = 3,
                           .total_steps = 40},
                .learning_rate = 0.01F};
  for (int64_t row = 0; row < count; ++row) {
    lesson.rows.data<int64_t>()[row] = row;
    lesson.targets.data<float>()[row] = static_cast<float>(row % 3);
  }
  list_parameters(lesson, true);
  // Before a normalisation a bias has no gradient, and Adam would magnify its rounding.
  std::erase(lesson.parameters, network.model.graph.nodes[0].inputs[2]);
  return lesson;
}

std::vector<Options> every_kind_of_kernel() {
  std::vector<Options> all{{.reference_only = true}};
  for (const std::string& name : instruction_sets()) {
    all.push_back({.threads = 2, .instruction_set = name});
  }
  return all;
}

testing::AssertionResult is_relatively_close(const Tensor& got, const Tensor& want, double share) {
  double largest = 0;
  for (const double value : want.to_vector<double>()) {
    largest = std::max(largest, std::abs(value));
  }
  return is_close(got, want, share * std::min(largest, 1.0));
}

}  // namespace runoff::engine
