#include "engine/lowering.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "engine/engine.h"
#include "engine/operator.h"
#include "graph/ordering.h"

namespace runoff::engine {
namespace {

using NestedGraph = std::shared_ptr<const Graph>;

class Functions {
 public:
  explicit Functions(const Model& model) {
    for (size_t index = 0; index < model.signatures.size(); ++index) {
      const FunctionSignature& signature = model.signatures[index];
      indices_.emplace(Key{signature.domain, signature.name, signature.overload}, index);
    }
  }

  // Its position in the model. A standard operator goes before a function of its name.
  std::optional<size_t> called_by(const Node& node) const {
    const auto found = indices_.find({node.domain, node.op_type, node.overload});
    const bool calls = found != indices_.end() && find_operator(node) == nullptr;
    return calls ? std::optional(found->second) : std::nullopt;
  }

 private:
  using Key = std::array<std::string_view, 3>;

  std::map<Key, size_t> indices_;
};

// One call of a function, or the model itself.
struct Frame {
  int64_t opset = 0;
  const Node* caller = nullptr;
  const Attributes* defaults = nullptr;
};

// The names of one graph. That of a function adds its values to the program of its caller.
struct Scope {
  Program& program;
  Frame frame;
  int depth = 0;
  // For the body of an If or a Loop, which sees the names around it.
  Scope* outer = nullptr;
  std::unordered_map<std::string_view, ValueId> ids;
  // The outer values that it reads. They are its program's last inputs.
  std::vector<ValueId> captures;

  void name(const std::string& label, ValueId id) {
    if (!label.empty() && !ids.emplace(label, id).second) {
      throw InputError("value \"{}\" is defined twice", label);
    }
  }

  ValueId define(const std::string& label, Value value) {
    const ValueId id = program.add(std::move(value));
    name(label, id);
    return id;
  }

  // no_value for an input that the caller of a function omits.
  ValueId find(const std::string& label) {
    if (const auto found = ids.find(label); found != ids.end()) {
      return found->second;
    }
    if (outer == nullptr) {
      throw InputError("value \"{}\" is used, but nothing before defines it", label);
    }
    const ValueId captured = outer->find(label);
    if (captured == no_value) {
      return no_value;
    }
    captures.push_back(captured);
    program.inputs.push_back(define(label, {}));
    return program.inputs.back();
  }

  ValueId read(const std::string& label) {
    const ValueId id = find(label);
    if (id != no_value && program.values[id].constant) {
      if (const DType dtype = program.values[id].type.dtype; dtype_size(dtype) == 0) {
        throw UnsupportedError("weight \"{}\" has type {}", label, dtype_name(dtype));
      }
    }
    return id;
  }

  ValueId require(const std::string& label) {
    const ValueId id = read(label);
    if (id == no_value) {
      throw InputError("value \"{}\" is needed, but it is omitted", label);
    }
    return id;
  }
};

void require_held(const ValueInfo& info, std::string_view role) {
  const bool is_held = info.kind == "tensor"
                           ? info.dtype == DType::undefined || dtype_size(info.dtype) != 0
                           : info.kind == "sequence" || info.kind == "optional";
  if (!is_held) {
    throw UnsupportedError("{} \"{}\" is a {}, which native does not support", role, info.name,
                           info.describe());
  }
}

// So that an operator need not compute, or refuse, an optional result that is only named.
void drop_unread_outputs(Program& program) {
  const std::vector<int64_t> uses = program.count_uses();
  for (Operation& operation : program.operations) {
    while (operation.outputs.size() > 1 && uses[operation.outputs.back()] == 0 &&
           !operation.definition->traits.counts_outputs) {
      operation.outputs.pop_back();
    }
  }
}

// Roughly what a copy of it takes.
size_t bytes_of(const Attribute& attribute) {
  const auto measure = []<class T>(const T& value) {
    size_t bytes = sizeof(Attribute);
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      for (const std::string& word : value) {
        bytes += sizeof(std::string) + word.size();
      }
    } else if constexpr (requires { value.size(); }) {
      bytes += value.size() * sizeof(typename T::value_type);
    }
    return bytes;
  };
  return std::visit(measure, attribute);
}

class Lowering {
 public:
  explicit Lowering(const Model& model) : model_(model), functions_(model) {}

  Program run() {
    Program program;
    Scope scope{program, {.opset = model_.opset()}};
    add_graph(model_.graph, scope);
    return program;
  }

 private:
  // A small file of functions that call each other twice could otherwise fill the memory.
  void charge(size_t operations) {
    spent_ += operations;
    if (spent_ > static_cast<size_t>(max_operations)) {
      throw InputError("with its functions inlined, the model is past the limit of {} operations",
                       max_operations);
    }
  }

  void add_graph(const Graph& graph, Scope& scope) {
    for (const ValueInfo& input : graph.inputs) {
      require_held(input, "input");
      scope.program.inputs.push_back(scope.define(input.name, {}));
    }
    add_nodes(graph, scope);
    for (const ValueInfo& output : graph.outputs) {
      require_held(output, "output");
      scope.program.outputs.push_back(scope.require(output.name));
    }
    drop_unread_outputs(scope.program);
  }

  void add_nodes(const Graph& graph, Scope& scope) {
    if (scope.depth > max_call_depth) {
      throw InputError("functions and subgraphs nest past the limit of {}", max_call_depth);
    }
    charge(graph.inputs.size() + graph.outputs.size() + graph.weights.size());
    for (const auto& [name, stored] : graph.weights) {
      scope.define(name, Value::of(stored));
    }
    for (const Node* node : running_order(graph)) {
      blaming(*node, [&] { add_node(*node, scope); });
    }
  }

  static const Attribute* argument(const Frame& frame, const std::string& name) {
    for (const Attributes* attributes : {&frame.caller->attributes, frame.defaults}) {
      if (const auto found = attributes->find(name); found != attributes->end()) {
        return &found->second;
      }
    }
    return nullptr;
  }

  // A function's node as this call means it. Profiles know it by the caller's output.
  const Node& instantiate(const Node& node, Scope& scope) {
    constexpr size_t operation_bytes = 1024;
    constexpr size_t longest_name = 200;
    const Node& caller = *scope.frame.caller;
    auto made = std::make_shared<Node>(Node{.op_type = node.op_type, .domain = node.domain});
    made->name = (caller.name.empty() ? caller.op_type : caller.name).substr(0, longest_name);
    made->outputs = {caller.outputs.empty() ? "" : caller.outputs[0]};
    size_t bytes = made->outputs[0].size() + node.op_type.size() + node.domain.size();
    for (const auto& [name, stated] : node.attributes) {
      const auto* reference = std::get_if<AttributeReference>(&stated);
      if (const Attribute* value = reference ? argument(scope.frame, reference->name) : &stated) {
        bytes += name.size() + bytes_of(*value);
        charge(bytes / operation_bytes);
        bytes %= operation_bytes;
        made->attributes[name] = *value;
      }
    }
    charge(bytes / operation_bytes);
    scope.program.made_nodes.push_back(made);
    return *made;
  }

  void add_node(const Node& stated, Scope& scope) {
    constexpr size_t usual_operands = 8;
    constexpr size_t usual_name_bytes = 1024;
    charge(1 + (stated.inputs.size() + stated.outputs.size()) / usual_operands);
    for (const auto* names : {&stated.inputs, &stated.outputs}) {
      for (const std::string& name : *names) {
        charge(name.size() / usual_name_bytes);
      }
    }
    const Node& node = scope.frame.caller == nullptr ? stated : instantiate(stated, scope);
    std::vector<ValueId> inputs;
    inputs.reserve(stated.inputs.size());
    for (const std::string& name : stated.inputs) {
      inputs.push_back(name.empty() ? no_value : scope.read(name));
    }
    if (const auto function = functions_.called_by(stated)) {
      const std::vector<ValueId> results = inline_call(*function, node, inputs, scope);
      if (results.size() < stated.outputs.size()) {
        throw InputError("the function has {}", counted(std::ssize(results), "output"));
      }
      for (size_t slot = 0; slot < stated.outputs.size(); ++slot) {
        scope.name(stated.outputs[slot], results[slot]);
      }
    } else if (node.qualified_type() == "Constant") {
      const std::optional<StoredTensor> value = constant_value(node);
      if (!value || stated.outputs.empty()) {
        throw UnsupportedError("only one dense tensor of numbers is implemented");
      }
      scope.define(stated.outputs[0], Value::of(*value));
    } else {
      add_operation({.node = &node, .inputs = std::move(inputs)}, stated, scope);
    }
  }

  void add_operation(Operation operation, const Node& stated, Scope& scope) {
    operation.definition = find_operator(stated);
    operation.opset = scope.frame.opset;
    if (operation.definition == nullptr) {
      throw UnsupportedError("the operator is not implemented");
    }
    check_signature(*operation.definition, stated, operation.opset);
    // See refuse_disputed_scale. PyTorch's meaning has not changed with the opset.
    if (operation.is("Resize") && model_.producer.starts_with("pytorch")) {
      operation.opset = std::min<int64_t>(operation.opset, 18);
    }
    if (operation.is("Identity")) {
      scope.name(stated.outputs[0], operation.input(0));
      return;
    }
    if (operation.definition->body.perform != nullptr) {
      add_bodies(operation, scope);
    }
    for (const std::string& name : stated.outputs) {
      operation.outputs.push_back(scope.define(name, {}));
    }
    scope.program.operations.push_back(std::move(operation));
  }

  void add_bodies(Operation& operation, Scope& scope) {
    for (const auto& [name, attribute] : operation.node->attributes) {
      if (const auto* graph = std::get_if<NestedGraph>(&attribute)) {
        auto body = std::make_shared<Subgraph>(Subgraph{name, graph->get()});
        Scope inner{body->program, scope.frame, scope.depth + 1, &scope};
        add_graph(**graph, inner);
        body->first_capture = operation.inputs.size();
        operation.inputs.insert(operation.inputs.end(), inner.captures.begin(),
                                inner.captures.end());
        operation.bodies.push_back(std::move(body));
      }
    }
  }

  std::vector<ValueId> inline_call(size_t function, const Node& caller,
                                   const std::vector<ValueId>& inputs, Scope& scope) {
    const Graph& body = model_.functions[function];
    const FunctionSignature& signature = model_.signatures[function];
    if (inputs.size() > body.inputs.size()) {
      throw InputError("the function takes {}", counted(std::ssize(body.inputs), "input"));
    }
    const auto own = signature.opsets.find("");
    const int64_t opset = own == signature.opsets.end() ? scope.frame.opset : own->second;
    Scope inner{scope.program, {opset, &caller, &signature.defaults}, scope.depth + 1};
    for (size_t slot = 0; slot < body.inputs.size(); ++slot) {
      inner.name(body.inputs[slot].name, slot < inputs.size() ? inputs[slot] : no_value);
    }
    add_nodes(body, inner);
    std::vector<ValueId> results;
    results.reserve(body.outputs.size());
    for (const ValueInfo& output : body.outputs) {
      results.push_back(inner.find(output.name));
    }
    return results;
  }

  const Model& model_;
  Functions functions_;
  size_t spent_ = 0;
};

}  // namespace

Program lower(const Model& model) {
  return Lowering(model).run();
}

std::vector<std::string> missing_operators(const Model& model) {
  const Functions functions(model);
  std::set<std::string> missing;
  std::set<size_t> reached;
  for (std::vector waiting{&model.graph}; !waiting.empty();) {
    const Graph* next = waiting.back();
    waiting.pop_back();
    for_each_graph(*next, [&](const Graph& graph) {
      for (const Node& node : graph.nodes) {
        if (const auto function = functions.called_by(node)) {
          if (reached.insert(*function).second) {
            waiting.push_back(&model.functions[*function]);
          }
        } else if (find_operator(node) == nullptr) {
          missing.insert(node.qualified_type());
        }
      }
    });
  }
  return {missing.begin(), missing.end()};
}

}  // namespace runoff::engine
