// Every operator that the engine has.
#include <map>

#include "engine/ops/families.h"

namespace runoff::engine {
namespace {

const std::map<std::string_view, Operator>& registry() {
  static const auto all = [] {
    using namespace ops;
    std::map<std::string_view, Operator> found;
    for (const auto family :
         {activation_operators,    attention_operators,   casting_operators,
          control_operators,       convolution_operators, detection_operators,
          einsum_operators,        elementwise_operators, gathering_operators,
          generation_operators,    indexing_operators,    linear_attention_operators,
          logic_operators,         loss_operators,        matrix_operators,
          normalization_operators, padding_operators,     pooling_operators,
          quantization_operators,  rearranging_operators, recurrent_operators,
          reduction_operators,     reshaping_operators,   resize_operators,
          sampling_operators,      scattering_operators,  searching_operators,
          sequence_operators,      signal_operators,      softmax_operators,
          unary_operators}) {
      for (const Operator& definition : family()) {
        found.emplace(definition.name, definition);
      }
    }
    return found;
  }();
  return all;
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  const auto found = registry().find(name);
  return found == registry().end() ? nullptr : &found->second;
}

const Operator* find_operator(const Node& node) {
  const Operator* found = node.domain.empty() ? find_operator(node.op_type) : nullptr;
  return found == nullptr || found->traits.is_internal ? nullptr : found;
}

std::vector<const Operator*> list_operators() {
  std::vector<const Operator*> listed;
  for (const auto& [name, definition] : registry()) {
    if (!definition.traits.is_internal) {
      listed.push_back(&definition);
    }
  }
  return listed;
}

}  // namespace runoff::engine
