// Fusion. Each rule tries to move one reader into the operation that produces its operand. The
// producer then takes the reader's place in the order, where all its new operands exist.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/cpu/kernels.h"
#include "engine/ops/axes.h"
#include "engine/ops/ops.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace runoff::engine {
namespace {

// Input `slot` of `reader` is the output of `producer`, and nothing else uses it.
struct Edge {
  Operation& producer;
  const Call& reader;
  size_t slot;

  const Shape& shape() const { return reader.shape(slot); }
  size_t channel_axis() const {
    return ops::resolve_axis(producer.fast->fused_axis.value_or(0), shape().size());
  }
  int64_t channels() const { return shape()[channel_axis()]; }
  bool has_residual() const { return producer.input(residual_slot) != no_value; }
};

// x * scale + shift, for each channel.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;

  explicit Affine(int64_t channels) : scale(channels, 1), shift(channels, 0) {}
};

bool fold_affine(const Edge& edge, const Affine& affine) {
  Fused fused = edge.producer.fused;
  fused.scale.resize(edge.channels(), 1);
  fused.shift.resize(edge.channels(), 0);
  for (int64_t channel = 0; channel < edge.channels(); ++channel) {
    const double scale = affine.scale[channel];
    fused.scale[channel] = static_cast<float>(fused.scale[channel] * scale);
    fused.shift[channel] = static_cast<float>(fused.shift[channel] * scale + affine.shift[channel]);
    // Infinity does not distribute over a sum, and a residual is added after the scale.
    if (!std::isfinite(fused.scale[channel]) || (scale != 1 && edge.has_residual())) {
      return false;
    }
  }
  edge.producer.fused = std::move(fused);
  return true;
}

// Nothing unless it is a BatchNormalization with constant statistics.
std::optional<Affine> normalization_of(const Call& call) {
  if (!call.operation().is("BatchNormalization") || call.dtype(0) != DType::float32) {
    return std::nullopt;
  }
  std::vector<std::vector<double>> operands;
  for (size_t slot = 1; slot <= 4; ++slot) {
    if (!call.input(slot).constant) {
      return std::nullopt;
    }
    operands.push_back(call.input(slot).load().to_vector<double>());
  }
  const auto& [gain, bias, mean, variance] =
      std::tie(operands[0], operands[1], operands[2], operands[3]);
  const double epsilon = ops::normalization_epsilon(call.node());
  Affine affine(std::ssize(gain));
  for (size_t channel = 0; channel < gain.size(); ++channel) {
    affine.scale[channel] = gain[channel] / std::sqrt(variance[channel] + epsilon);
    affine.shift[channel] = bias[channel] - mean[channel] * affine.scale[channel];
  }
  return affine;
}

bool fuse_batch_normalization(const Edge& edge) {
  const std::optional<Affine> affine = normalization_of(edge.reader);
  return affine && edge.slot == 0 && edge.channel_axis() == 1 && fold_affine(edge, *affine);
}

// Add or Mul, by a constant that varies with the channel at most.
bool fuse_channel_constant(const Edge& edge) {
  const bool adds = edge.reader.operation().is("Add");
  if (!adds && !edge.reader.operation().is("Mul")) {
    return false;
  }
  const Value& other = edge.reader.input(1 - edge.slot);
  if (!other.constant) {
    return false;
  }
  const int64_t step = ops::broadcast_strides(other.type.shape, edge.shape())[edge.channel_axis()];
  if (element_count(other.type.shape) != (step == 0 ? 1 : edge.channels())) {
    return false;
  }
  const Tensor values = other.load();
  Affine affine(edge.channels());
  for (int64_t channel = 0; channel < edge.channels(); ++channel) {
    (adds ? affine.shift : affine.scale)[channel] = values.at<double>(channel * step);
  }
  return fold_affine(edge, affine);
}

bool fuse_residual(const Edge& edge) {
  const Operation& reader = edge.reader.operation();
  if (!reader.is("Add") || edge.has_residual() || edge.producer.is("ConvTranspose") ||
      edge.reader.shape(1 - edge.slot) != edge.shape()) {
    return false;
  }
  edge.producer.inputs.resize(residual_slot + 1, no_value);
  edge.producer.inputs[residual_slot] = reader.inputs[1 - edge.slot];
  edge.producer.fused.residual_comes_last = edge.producer.fused.activation.takes_own_pass();
  return true;
}

bool fuse_activation(const Edge& edge) {
  const std::optional<Activation> activation = ops::activation_of(edge.reader);
  if (!activation || edge.slot != 0) {
    return false;
  }
  edge.producer.fused.activation = *activation;
  return true;
}

constexpr std::array rules{fuse_batch_normalization, fuse_channel_constant, fuse_residual,
                           fuse_activation};

bool apply_rules(const Edge& edge) {
  const Activation& activation = edge.producer.fused.activation;
  if (activation.kind != Activation::Kind::none) {
    return activation.takes_own_pass() && fuse_residual(edge);
  }
  return std::ranges::any_of(rules, [&](auto rule) { return rule(edge); });
}

// A matrix product writes the same rows under either shape, and can then take in what follows.
bool regroups_rows(const Edge& edge) {
  const Shape& shape = edge.reader.output().type.shape;
  return edge.producer.fast == &cpu::matrix_product && edge.slot == 0 && !shape.empty() &&
         shape.back() == edge.channels();
}

bool has_epilogue(const Operation& operation) {
  return operation.fast != nullptr && operation.fast->fused_axis;
}

class Fusion {
 public:
  explicit Fusion(Program& program)
      : program_(program), uses_(program.count_uses()), producers_(program.values.size()) {}

  void run() {
    for (Operation& operation : program_.operations) {
      read_before_flattening(operation);
      merge_with_producer(operation);
      normalize_by_convolution(operation);
      producers_[operation.outputs[0]] = &operation;
    }
    std::erase_if(program_.operations,
                  [](const Operation& operation) { return operation.outputs.empty(); });
    prune(program_);
  }

 private:
  // The product's weights are then packed in the image's order, whatever its layout.
  void read_before_flattening(Operation& product) const {
    if (!has_epilogue(product) || !(product.is("Gemm") || product.is("MatMul"))) {
      return;
    }
    const Operation* view = producers_[product.inputs[0]];
    if (view == nullptr || !view->is_view()) {
      return;
    }
    const Shape& image = program_.values[view->inputs[0]].type.shape;
    const Shape& flat = program_.values[view->outputs[0]].type.shape;
    if (flat.size() == 2 && image.size() > 2 && image[0] == flat[0]) {
      product.inputs[0] = view->inputs[0];
    }
  }

  void merge_with_producer(Operation& reader) {
    const Call call(program_, reader);
    for (size_t slot = 0; slot < reader.inputs.size(); ++slot) {
      const ValueId input = reader.inputs[slot];
      Operation* producer = input == no_value ? nullptr : producers_[input];
      if (producer == nullptr || uses_[input] != 1 || !has_epilogue(*producer)) {
        continue;
      }
      const Edge edge{*producer, call, slot};
      if (reader.is_view() ? regroups_rows(edge)
                           : call.output().type == call.type(slot) && apply_rules(edge)) {
        producer->outputs = reader.outputs;
        reader = std::exchange(*producer, {});
        return;
      }
    }
  }

  // As a depthwise convolution of one tap it is fast, and takes in the activation that follows.
  void normalize_by_convolution(Operation& operation) {
    const Call call(program_, operation);
    const std::optional<Affine> affine = normalization_of(call);
    const Shape& shape = call.output().type.shape;
    const auto is_finite = [](double scale) { return std::isfinite(static_cast<float>(scale)); };
    if (!affine || (shape.size() != 3 && shape.size() != 4) || element_count(shape) == 0 ||
        !std::ranges::all_of(affine->scale, is_finite)) {
      return;
    }
    // Its weights are the model's own gains, so that all plans share them once packed.
    const int64_t channels = shape[1];
    Value gains = call.input(1);
    gains.type.shape.resize(shape.size(), 1);
    const double epsilon = ops::normalization_epsilon(call.node());
    for (const double variance : call.input(4).load().to_vector<double>()) {
      operation.fused.scale.push_back(static_cast<float>(1 / std::sqrt(variance + epsilon)));
    }
    operation.fused.shift.assign(affine->shift.begin(), affine->shift.end());
    operation.inputs = {operation.inputs[0], program_.add(std::move(gains))};
    uses_.resize(program_.values.size());
    producers_.resize(program_.values.size());
    redefine(program_, operation, "Conv", {{"group", channels}});
    operation.fast = find_fast_kernel(call);
  }

  Program& program_;
  std::vector<int64_t> uses_;
  std::vector<Operation*> producers_;
};

}  // namespace

void fuse(Program& program) {
  Fusion(program).run();
}

}  // namespace runoff::engine
