#include "formats/onnx_writer.h"

#include <protozero/pbf_writer.hpp>
#include <set>

#include "formats/onnx_tensor.h"

namespace runoff {
namespace onnx {
namespace {

using Writer = protozero::pbf_writer;

// An empty message counts too, which a nested writer would drop.
template <class Fill>
void add_message(Writer& parent, uint32_t field, Fill fill) {
  std::string content;
  Writer writer(content);
  fill(writer);
  parent.add_message(field, content);
}

void write_tensor(Writer& parent, uint32_t field, const std::string& name,
                  const StoredTensor& stored) {
  const Tensor tensor = stored.load();
  Writer writer(parent, field);
  for (const int64_t size : stored.type.shape) {
    writer.add_int64(dims, size);
  }
  writer.add_int32(data_type, static_cast<int32_t>(tensor.dtype()));
  writer.add_string(tensor_name, name);
  if (!is_plain(tensor.dtype())) {
    throw UnsupportedError("weight \"{}\" is {}, which cannot be written", name,
                           dtype_name(tensor.dtype()));
  }
  writer.add_bytes(raw_data, as_text(tensor.bytes()).data(), tensor.bytes().size());
}

void write_value(Writer& parent, uint32_t field, const ValueInfo& value) {
  Writer writer(parent, field);
  writer.add_string(1, value.name);
  if (value.kind != "tensor" || value.dtype == DType::undefined) {
    return;
  }
  Writer type(writer, 2);
  Writer tensor(type, 1);
  tensor.add_int32(1, static_cast<int32_t>(value.dtype));
  if (value.dimensions) {
    add_message(tensor, 2, [&](Writer& shape) {
      for (const Dimension& dimension : *value.dimensions) {
        add_message(shape, 1, [&](Writer& size) {
          if (dimension.known()) {
            size.add_int64(1, dimension.size);
          } else if (!dimension.name.empty()) {
            size.add_string(2, dimension.name);
          }
        });
      }
    });
  }
}

void write_opsets(Writer& parent, uint32_t field, const std::map<std::string, int64_t>& opsets) {
  for (const auto& [domain, version] : opsets) {
    Writer writer(parent, field);
    writer.add_string(1, domain);
    writer.add_int64(2, version);
  }
}

class ModelWriter {
 public:
  explicit ModelWriter(const Model& model) : model_(model) {}

  void write(Writer& root) const {
    enum { ir_version = 1, producer = 2, graph = 7, opset = 8, metadata = 14, function = 25 };
    // Before this, every weight had to be an input too.
    constexpr int64_t least_version = 4;
    root.add_int64(ir_version, std::max(model_.ir_version, least_version));
    root.add_string(producer, model_.producer);
    write_graph(root, graph, model_.graph);
    write_opsets(root, opset, model_.opsets);
    for (const auto& [key, value] : model_.metadata) {
      Writer entry(root, metadata);
      entry.add_string(1, key);
      entry.add_string(2, value);
    }
    for (size_t index = 0; index < model_.functions.size(); ++index) {
      Writer writer(root, function);
      write_function(writer, model_.functions[index], model_.signatures[index]);
    }
  }

 private:
  void write_graph(Writer& parent, uint32_t field, const Graph& graph) const {
    enum { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
    Writer writer(parent, field);
    for (const Node& each : graph.nodes) {
      write_node(writer, node, each);
    }
    writer.add_string(name, "graph");
    for (const auto& [label, stored] : graph.weights) {
      write_tensor(writer, initializer, label, stored);
    }
    for (const ValueInfo& value : graph.inputs) {
      write_value(writer, input, value);
    }
    for (const ValueInfo& value : graph.outputs) {
      write_value(writer, output, value);
    }
  }

  void write_function(Writer& writer, const Graph& body, const FunctionSignature& signature) const {
    enum { name = 1, input = 4, output = 5, parameter = 6, node = 7, opset = 9, domain = 10 };
    enum { fallback = 11, overload = 13 };
    writer.add_string(name, signature.name);
    for (const ValueInfo& value : body.inputs) {
      writer.add_string(input, value.name);
    }
    for (const ValueInfo& value : body.outputs) {
      writer.add_string(output, value.name);
    }
    for (const auto& [label, stored] : body.weights) {
      write_node(writer, node, {"Constant", {}, {label}, {{"value", stored}}});
    }
    std::set<std::string> parameters;
    for (const Node& each : body.nodes) {
      write_node(writer, node, each);
      for (const auto& [key, value] : each.attributes) {
        const auto* reference = std::get_if<AttributeReference>(&value);
        if (reference != nullptr && !signature.defaults.contains(reference->name)) {
          parameters.insert(reference->name);
        }
      }
    }
    for (const std::string& each : parameters) {
      writer.add_string(parameter, each);
    }
    write_opsets(writer, opset, signature.opsets);
    writer.add_string(domain, signature.domain);
    for (const auto& [key, value] : signature.defaults) {
      write_attribute(writer, fallback, key, value);
    }
    if (!signature.overload.empty()) {
      writer.add_string(overload, signature.overload);
    }
  }

  void write_node(Writer& parent, uint32_t field, const Node& node) const {
    enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7, overload = 8 };
    Writer writer(parent, field);
    for (const std::string& each : node.inputs) {
      writer.add_string(input, each);
    }
    for (const std::string& each : node.outputs) {
      writer.add_string(output, each);
    }
    writer.add_string(name, node.name);
    writer.add_string(op_type, node.op_type);
    for (const auto& [key, value] : node.attributes) {
      write_attribute(writer, attribute, key, value);
    }
    writer.add_string(domain, node.domain);
    if (!node.overload.empty()) {
      writer.add_string(overload, node.overload);
    }
  }

  // AttributeProto's number for its type. A reference has that of a value given under its name.
  int32_t type_of(const Attribute& value) const {
    static constexpr std::array<int32_t, 10> by_alternative{0, 2, 1, 3, 7, 6, 4, 5, 8, 0};
    int32_t type = by_alternative.at(value.index());
    if (const auto* reference = std::get_if<AttributeReference>(&value)) {
      const auto look_in = [&](const Attributes& attributes) {
        const auto found = attributes.find(reference->name);
        type = type == 0 && found != attributes.end() ? by_alternative.at(found->second.index())
                                                      : type;
      };
      for_each_graph(model_, [&](const Graph& graph) {
        for (const Node& node : graph.nodes) {
          look_in(node.domain.empty() ? Attributes() : node.attributes);
        }
      });
      for (const FunctionSignature& signature : model_.signatures) {
        look_in(signature.defaults);
      }
    }
    return type;
  }

  void write_attribute(Writer& parent, uint32_t field, const std::string& key,
                       const Attribute& value) const {
    enum {
      name = 1,
      real = 2,
      integer = 3,
      string = 4,
      tensor = 5,
      graph = 6,
      reals = 7,
      integers = 8,
      strings = 9,
      type = 20,
      reference = 21
    };
    // Such as a reference that no caller fills in.
    if (type_of(value) == 0) {
      return;
    }
    Writer writer(parent, field);
    writer.add_string(name, key);
    const auto write_one = [&]<class T>(const T& held, bool is_listed) {
      if constexpr (std::is_same_v<T, float>) {
        writer.add_float(is_listed ? reals : real, held);
      } else if constexpr (std::is_same_v<T, int64_t>) {
        writer.add_int64(is_listed ? integers : integer, held);
      } else if constexpr (std::is_same_v<T, std::string>) {
        writer.add_string(is_listed ? strings : string, held);
      } else if constexpr (std::is_same_v<T, StoredTensor>) {
        write_tensor(writer, tensor, "", held);
      } else if constexpr (std::is_same_v<T, AttributeReference>) {
        writer.add_string(reference, held.name);
      } else if constexpr (std::is_same_v<T, std::shared_ptr<const Graph>>) {
        write_graph(writer, graph, *held);
      }
    };
    const auto write_all = [&]<class T>(const T& held) {
      if constexpr (!std::is_same_v<T, std::string> && std::ranges::range<T>) {
        for (const auto& each : held) {
          write_one(each, true);
        }
      } else {
        write_one(held, false);
      }
    };
    std::visit(write_all, value);
    writer.add_int32(type, type_of(value));
  }

  const Model& model_;
};

}  // namespace
}  // namespace onnx

std::string encode_onnx(const Model& model) {
  constexpr size_t most_weight_bytes = 2'000'000'000;
  size_t bytes = 0;
  for (const auto& [name, stored] : model.graph.weights) {
    bytes += stored.type.byte_size();
  }
  if (bytes > most_weight_bytes) {
    throw InputError("the weights take {}, and one ONNX file holds 2 GB; use a smaller network",
                     format_bytes(static_cast<double>(bytes)));
  }
  std::string content;
  content.reserve(bytes + bytes / 16);
  protozero::pbf_writer root(content);
  onnx::ModelWriter(model).write(root);
  return content;
}

}  // namespace runoff
