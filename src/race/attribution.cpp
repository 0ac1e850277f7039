#include "race/attribution.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace runoff {
namespace {

using Nodes = std::set<size_t>;
using Types = std::set<std::string, std::less<>>;

// Runtimes turn one into the other.
std::string_view family_of(const std::string& type) {
  if (type == "Gemm" || type == "QGemm" || type == "QLinearMatMul") {
    return "MatMul";
  }
  return type == "QLinearConv" ? std::string_view("Conv") : std::string_view(type);
}

// A step of such a type computes a node of that type, whatever it is named for.
bool is_heavy(const std::string& type) {
  return family_of(type) == "Conv" || type == "ConvTranspose" || family_of(type) == "MatMul";
}

// Fused with lesser nodes, it is still what the step is for.
bool is_major(const std::string& type) {
  return is_heavy(type) || type.ends_with("Normalization") || type.ends_with("Pool") ||
         type == "Softmax" || type == "Gelu";
}

bool measures_its_input(const std::string& type) {
  return type == "LayerNormalization" || type == "InstanceNormalization" ||
         type == "GroupNormalization" || type == "MeanVarianceNormalization";
}

// It may be without a step just because it has nothing to do.
bool may_be_view(const std::string& type) {
  static const Types types = {"Cast",    "Concat", "Dropout", "Expand",  "Flatten",   "Identity",
                              "Reshape", "Slice",  "Split",   "Squeeze", "Transpose", "Unsqueeze"};
  return types.contains(type);
}

bool is_elementwise(const std::string& type) {
  static const Types types = {"Add", "Clip", "HardSigmoid", "HardSwish", "LeakyRelu",
                              "Mul", "Relu", "Sigmoid",     "Sum",       "Tanh"};
  return types.contains(type);
}

// Whether a kernel can do the work of the node before it as it reads its input.
bool is_prologue(const std::string& before, const std::string& kernel) {
  if (kernel == "QGemm" || kernel.starts_with("QLinear")) {
    return before == "DequantizeLinear";
  }
  if (family_of(kernel) == "MatMul") {
    return before == "Transpose";
  }
  return (before == "Pad" && (kernel == "Conv" || kernel.ends_with("Pool"))) ||
         (before == "Resize" && kernel == "Conv");
}

// The values that a node reads, also from inside its own graphs.
std::vector<std::string> operands_of(const Node& node) {
  std::vector<std::string> operands = node.inputs;
  for (const auto& attribute : node.attributes) {
    if (const auto* nested = std::get_if<std::shared_ptr<const Graph>>(&attribute.second)) {
      for_each_graph(**nested, [&](const Graph& graph) {
        for (const Node& inner : graph.nodes) {
          operands.insert(operands.end(), inner.inputs.begin(), inner.inputs.end());
        }
      });
    }
  }
  return operands;
}

// The graph by numbers. Only values that depend on the inputs' data link nodes.
struct Links {
  explicit Links(const Graph& graph)
      : producers(graph.nodes.size()), readers(graph.nodes.size()), varies(graph.nodes.size()) {
    Types inputs;
    for (const ValueInfo& input : graph.inputs) {
      inputs.insert(input.name);
    }
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      if (node.op_type != "Shape" && node.op_type != "Size") {
        link(index, operands_of(node), inputs);
      }
      for (const std::string& output : node.outputs) {
        by_output.emplace(output, index);
      }
      by_name.emplace(node.name, index);
    }
    by_output.erase("");
    by_name.erase("");
  }

  void link(size_t index, const std::vector<std::string>& operands, const Types& inputs) {
    for (const std::string& operand : operands) {
      const auto found = by_output.find(operand);
      if (!operand.empty() && found != by_output.end() && varies[found->second]) {
        producers[index].insert(found->second);
        readers[found->second].insert(index);
      }
      varies[index] = varies[index] || !producers[index].empty() || inputs.contains(operand);
    }
  }

  // Runtimes name a node that has no name for its output, and a part of a node by adding to its
  // name: "conv/WithoutBiases", "matmul/MatMulAddFusion/".
  std::optional<size_t> find_node(std::string name) const {
    constexpr int most_additions = 2;
    for (int cut = 0; cut <= most_additions; ++cut) {
      for (const auto* known : {&by_name, &by_output}) {
        if (const auto found = known->find(name); found != known->end()) {
          return found->second;
        }
      }
      if (name.ends_with('/')) {
        name.pop_back();
      }
      name.resize(std::min(name.size(), name.rfind('/')));
    }
    return std::nullopt;
  }

  std::unordered_map<std::string, size_t> by_name;
  std::unordered_map<std::string, size_t> by_output;
  std::vector<Nodes> producers;
  std::vector<Nodes> readers;
  std::vector<bool> varies;
};

class Attributor {
 public:
  Attributor(const std::vector<RecordedStep>& steps, const Graph& graph)
      : steps_(steps),
        graph_(graph),
        links_(graph),
        covered_(steps.size()),
        inserted_(steps.size()),
        owners_(graph.nodes.size()) {}

  Attribution run() {
    each_step(&Attributor::take_named);
    each_step(&Attributor::give_up_if_helper);
    each_step(&Attributor::take_between);
    extend_open_ends();
    each_step(&Attributor::take_own_kind);
    each_step(&Attributor::take_normalization);
    each_step(&Attributor::note_if_lost);
    each_step(&Attributor::take_sources);
    each_step(&Attributor::take_last_of_kind);
    return conclude();
  }

 private:
  void each_step(void (Attributor::*work)(size_t)) {
    for (size_t step = 0; step < steps_.size(); ++step) {
      if (!steps_[step].inserted && !inserted_[step]) {
        (this->*work)(step);
      }
    }
  }

  const std::string& type_of(size_t node) const { return graph_.nodes[node].op_type; }
  bool is_free(size_t node) const { return owners_[node].empty() && links_.varies[node]; }

  void take(size_t step, size_t node) {
    covered_[step].insert(node);
    owners_[node].insert(step);
  }

  // Those of the step's own type.
  Nodes alike(size_t step, const Nodes& nodes) const {
    Nodes found;
    for (const size_t node : nodes) {
      if (family_of(type_of(node)) == family_of(steps_[step].plain_type())) {
        found.insert(node);
      }
    }
    return found;
  }

  bool has_own_kind(size_t step) const { return !alike(step, covered_[step]).empty(); }

  bool reads_any(size_t node, const Nodes& nodes) const {
    return std::ranges::any_of(links_.producers[node],
                               [&](size_t producer) { return nodes.contains(producer); });
  }

  // The free nodes, from `first` on, that lead into the step; if `only`, and nowhere else.
  Nodes upstream(size_t step, size_t first, bool only) const {
    const Nodes& own = covered_[step];
    Nodes found;
    const auto is_inside = [&](size_t node) { return own.contains(node) || found.contains(node); };
    for (Nodes waiting = own; !waiting.empty();) {
      const size_t node = waiting.extract(std::prev(waiting.end())).value();
      if (!own.contains(node)) {
        if (node < first || !is_free(node) ||
            (only && !std::ranges::all_of(links_.readers[node], is_inside))) {
          continue;
        }
        found.insert(node);
      }
      waiting.insert(links_.producers[node].begin(), links_.producers[node].end());
    }
    return found;
  }

  void take_named(size_t step) {
    for (const std::string& name : steps_[step].nodes) {
      if (const std::optional<size_t> node = links_.find_node(name)) {
        take(step, *node);
      }
    }
    for (const std::string& output : steps_[step].outputs) {
      if (const auto found = links_.by_output.find(output); found != links_.by_output.end()) {
        take(step, found->second);
      }
    }
  }

  // A Transpose or Cast that a runtime puts after a node takes over that node's output.
  void give_up_if_helper(size_t step) {
    const auto is_shared = [&](size_t node) { return owners_[node].size() > 1; };
    if (covered_[step].empty() || !may_be_view(steps_[step].plain_type()) || has_own_kind(step) ||
        !std::ranges::all_of(covered_[step], is_shared)) {
      return;
    }
    for (const size_t node : covered_[step]) {
      owners_[node].erase(step);
    }
    covered_[step].clear();
    inserted_[step] = true;
  }

  void take_between(size_t step) {
    if (covered_[step].size() < 2) {
      return;
    }
    for (const size_t node : upstream(step, *covered_[step].begin(), false)) {
      if (reads_any(node, covered_[step])) {
        take(step, node);
      }
    }
  }

  // A sum goes to the later of its operands' steps, since only then are both there.
  void extend_open_ends() {
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      if (!is_free(node) || !is_elementwise(type_of(node))) {
        continue;
      }
      Nodes candidates;
      for (const size_t producer : links_.producers[node]) {
        for (const size_t step : owners_[producer]) {
          const auto stays_inside = [&](size_t reader) {
            return is_free(reader) || covered_[step].contains(reader);
          };
          if (steps_[step].open_ended &&
              std::ranges::all_of(links_.readers[producer], stays_inside)) {
            candidates.insert(step);
          }
        }
      }
      if (!candidates.empty()) {
        take(*candidates.rbegin(), node);
      }
    }
  }

  // A convolution that is named for its activation.
  void take_own_kind(size_t step) {
    if (!is_heavy(steps_[step].plain_type()) || has_own_kind(step)) {
      return;
    }
    if (const Nodes found = alike(step, upstream(step, 0, true)); found.size() == 1) {
      take(step, *found.begin());
      take_between(step);
    }
  }

  // OpenVINO makes an MVN of a normalisation, under a name of its own. The node's name goes to a
  // later step that scales and shifts, if there is one. So this takes the one normalisation whose
  // input is there by now, and which no earlier step has begun.
  void take_normalization(size_t step) {
    if (steps_[step].type != "MVN" || !covered_[step].empty()) {
      return;
    }
    const auto is_begun = [&](size_t node) {
      return !owners_[node].empty() && *owners_[node].begin() < step;
    };
    Nodes ready;
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      if (measures_its_input(type_of(node)) && links_.varies[node] && !is_begun(node) &&
          std::ranges::all_of(links_.producers[node], is_begun)) {
        ready.insert(node);
      }
    }
    if (ready.size() > 1 && step + 1 < steps_.size()) {
      std::erase_if(ready, [&](size_t node) { return !covered_[step + 1].contains(node); });
    }
    if (ready.size() == 1) {
      take(step, *ready.begin());
    }
  }

  void note_if_lost(size_t step) {
    const std::string& type = steps_[step].plain_type();
    if (covered_[step].empty() || (is_heavy(type) && !has_own_kind(step))) {
      lost_[std::string(family_of(type))].insert(step);
    }
  }

  void take_sources(size_t step) {
    const std::string& type = steps_[step].plain_type();
    const Nodes sources = upstream(step, 0, true);
    const bool is_plain = is_heavy(type) || has_own_kind(step);
    // A step that could not be traced may be the one that computes them.
    const bool doubtful = std::ranges::any_of(
        sources, [&](size_t node) { return lost_.contains(family_of(type_of(node))); });
    if (!is_plain && !doubtful) {
      for (const size_t node : sources) {
        if (!may_be_view(type_of(node)) || reads_any(node, covered_[step])) {
          take(step, node);
        }
      }
      return;
    }
    for (const size_t node : sources) {
      if (is_prologue(type_of(node), type) && !lost_.contains(type_of(node)) &&
          std::ranges::includes(covered_[step], links_.readers[node])) {
        take(step, node);
      }
    }
  }

  // One step and one node of a type are left over, so they belong together.
  void take_last_of_kind(size_t step) {
    const std::string& type = steps_[step].plain_type();
    const auto lost = lost_.find(family_of(type));
    if (!is_heavy(type) || lost == lost_.end() || lost->second != Nodes{step}) {
      return;
    }
    Nodes left;
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      if (is_free(node)) {
        left.insert(node);
      }
    }
    if (const Nodes found = alike(step, left); found.size() == 1) {
      take(step, *found.begin());
      take_between(step);
    }
  }

  // Its nodes with the leading one first, and the operator type that it counts towards.
  StepTime describe(size_t index) const {
    const RecordedStep& recorded = steps_[index];
    const Nodes& own = covered_[index];
    StepTime step{.name = recorded.name,
                  .type = recorded.type,
                  .op_type = recorded.plain_type(),
                  .device = recorded.device,
                  .nodes = {own.begin(), own.end()}};
    Nodes telling = alike(index, own);
    if (own.empty() || (telling.empty() && is_heavy(step.op_type))) {
      step.kind = recorded.inserted || inserted_[index] ? StepKind::inserted : StepKind::unmatched;
      // The runtime made this quantised kernel of a plain node.
      if (is_heavy(step.op_type) && step.op_type.starts_with('Q') &&
          std::ranges::count(graph_.nodes, step.op_type, &Node::op_type) == 0) {
        step.op_type = step.op_type == "QGemm" ? "Gemm" : std::string(family_of(step.op_type));
      }
      return step;
    }
    Nodes major;
    std::ranges::copy_if(own, std::inserter(major, major.end()),
                         [&](size_t node) { return is_major(type_of(node)); });
    if (telling.empty() && (major.size() == 1 || own.size() == 1)) {
      telling = major.empty() ? own : major;
    }
    const size_t lead =
        telling.empty() ? *(major.empty() ? own : major).rbegin() : *telling.begin();
    if (!telling.empty()) {
      step.op_type = type_of(lead);
    }
    const auto place = std::ranges::find(step.nodes, lead);
    std::rotate(step.nodes.begin(), place, place + 1);
    step.kind = StepKind::node;
    return step;
  }

  Attribution conclude() const {
    Attribution result;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const Node& node = graph_.nodes[index];
      const std::string output = node.outputs.empty() ? "" : node.outputs[0];
      result.nodes.push_back({.name = node.name.empty() ? output : node.name,
                              .op_type = node.op_type,
                              .output = output,
                              .fate = links_.varies[index] ? Fate::no_step : Fate::folded});
    }
    for (size_t index = 0; index < steps_.size(); ++index) {
      const StepTime& step = result.steps.emplace_back(describe(index));
      const bool is_led = step.kind == StepKind::node;
      for (const size_t place : step.nodes) {
        NodeTime& node = result.nodes[place];
        if (is_led && place == step.nodes[0]) {
          node.fate = Fate::timed;
          node.has_fused = node.has_fused || step.nodes.size() > 1;
        } else if (node.fate != Fate::timed) {
          node.fate = Fate::fused;
          node.fused_into = is_led ? result.nodes[step.nodes[0]].name : step.name;
        }
      }
    }
    return result;
  }

  const std::vector<RecordedStep>& steps_;
  const Graph& graph_;
  Links links_;
  // For each step.
  std::vector<Nodes> covered_;
  std::vector<bool> inserted_;
  // For each node, the steps that compute it. A runtime may split one into several.
  std::vector<Nodes> owners_;
  // By type, the steps whose own node has not been found.
  std::map<std::string, Nodes, std::less<>> lost_;
};

}  // namespace

Attribution attribute(const std::vector<RecordedStep>& steps, const Graph& graph) {
  return Attributor(steps, graph).run();
}

}  // namespace runoff
