#include "graph/survey.h"

#include <algorithm>
#include <array>

namespace runoff {
namespace {

constexpr auto random_types =
    std::to_array<std::string_view>({"RandomNormal", "RandomNormalLike", "RandomUniform",
                                     "RandomUniformLike", "Bernoulli", "Multinomial"});

bool computes_on_integers(const std::string& op_type) {
  return contains(op_type, "Quantize") || contains(op_type, "QLinear") ||
         contains(op_type, "Integer") || contains(op_type, "NBits");
}

std::string precision_of(const std::map<DType, int64_t>& float_counts) {
  const auto most = std::ranges::max_element(
      float_counts, [](const auto& a, const auto& b) { return a.second < b.second; });
  switch (most == float_counts.end() ? DType::float32 : most->first) {
    case DType::float16:
      return "fp16";
    case DType::bfloat16:
      return "bf16";
    case DType::float64:
      return "fp64";
    default:
      return "fp32";
  }
}

int64_t count_denormals(Bytes floats) {
  int64_t count = 0;
  for (size_t at = 0; at + sizeof(uint32_t) <= floats.size(); at += sizeof(uint32_t)) {
    uint32_t bits = 0;
    std::memcpy(&bits, &floats[at], sizeof bits);
    count += (bits & 0x7F800000U) == 0 && (bits & 0x007FFFFFU) != 0 ? 1 : 0;
  }
  return count;
}

}  // namespace

Survey survey_model(const Model& model) {
  Survey survey;
  std::map<DType, int64_t> float_counts;
  int64_t small_weights = 0;
  for (const ValueInfo& input : model.graph.inputs) {
    if (is_floating(input.dtype)) {
      ++float_counts[input.dtype];
    }
  }
  for_each_graph(model, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      ++survey.operators[node.qualified_type()];
    }
    for (const auto& [name, weight] : graph.weights) {
      const int64_t count = element_count(weight.type.shape);
      survey.parameters += count;
      survey.weight_bytes += weight.raw.empty() ? weight.type.byte_size() : weight.raw.size();
      if (is_floating(weight.type.dtype)) {
        float_counts[weight.type.dtype] += count;
      } else if (weight.type.byte_size() <= static_cast<size_t>(count)) {
        small_weights += count;
      }
    }
  });
  survey.precision = precision_of(float_counts);
  // A quantised bias alone does not make an int8 model, whose parity limit is wide.
  const bool many_small_weights = 10 * small_weights >= survey.parameters;
  for (const auto& [op_type, count] : survey.operators) {
    if (computes_on_integers(op_type) || (contains(op_type, "Dequantize") && many_small_weights)) {
      survey.precision = "int8";
    }
    if (std::ranges::count(random_types, op_type) != 0) {
      survey.random_operators.push_back(op_type);
    }
  }
  return survey;
}

int64_t count_denormal_weights(const Model& model) {
  constexpr size_t piece_bytes = size_t{1} << 20U;
  int64_t count = 0;
  for_each_graph(model, [&](const Graph& graph) {
    for (const auto& [name, weight] : graph.weights) {
      Bytes rest = weight.type.dtype == DType::float32 ? weight.raw : Bytes();
      while (!rest.empty()) {
        const Bytes piece = rest.first(std::min(rest.size(), piece_bytes));
        count += count_denormals(piece);
        weight.release(piece);
        rest = rest.subspan(piece.size());
      }
    }
  });
  return count;
}

}  // namespace runoff
