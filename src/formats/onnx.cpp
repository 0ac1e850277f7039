#include "formats/onnx.h"

#include "formats/onnx_tensor.h"
#include "formats/sniff.h"

namespace runoff {
namespace onnx {
namespace {

// Visits the fields with one number, as messages. A string is then the message's data().
template <class Visit>
void each_field(Message message, uint32_t number, Visit visit) {
  while (message.next(number, protozero::pbf_wire_type::length_delimited)) {
    visit(message.get_message());
  }
}

std::string standard_as_empty(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// TensorShapeProto.Dimension: dim_value = 1, dim_param = 2.
Dimension parse_dimension(Message message) {
  Dimension dimension;
  while (message.next()) {
    if (message.tag_and_type() == number_field(1)) {
      dimension.size = std::max<int64_t>(message.get_int64(), -1);
    } else if (message.tag_and_type() == bytes_field(2)) {
      dimension.name = message.get_string();
    } else {
      message.skip();
    }
  }
  // Some exporters write these for "unknown". They do not tie sizes together.
  if (dimension.name == "?" || dimension.name == "-1" || dimension.name == "None") {
    dimension.name.clear();
  }
  return dimension;
}

// TypeProto.Tensor: elem_type = 1, shape = 2.
void parse_tensor_type(Message message, ValueInfo& value) {
  while (message.next()) {
    if (message.tag_and_type() == number_field(1)) {
      value.dtype = static_cast<DType>(message.get_int32());
    } else if (message.tag_and_type() == bytes_field(2)) {
      value.dimensions.emplace();
      each_field(message.get_message(), 1, [&](Message dimension) {
        if (value.dimensions->size() == max_rank) {
          throw InputError("\"{}\" has more than {} dimensions", value.name, max_rank);
        }
        value.dimensions->push_back(parse_dimension(dimension));
      });
    } else {
      message.skip();
    }
  }
}

// ValueInfoProto: name = 1, type = 2.
ValueInfo parse_value_info(Message message) {
  static const std::map<uint32_t, const char*> other_kinds = {
      {4, "sequence"}, {5, "map"}, {8, "sparse tensor"}, {9, "optional"}};
  ValueInfo value;
  each_field(message, 1, [&](Message name) { value.name = name.data().to_string(); });
  each_field(message, 2, [&](Message type) {
    each_field(type, 1, [&](Message tensor) { parse_tensor_type(tensor, value); });
    for (const auto& other : other_kinds) {
      each_field(type, other.first, [&](Message) { value.kind = other.second; });
    }
  });
  return value;
}

class ModelParser {
 public:
  explicit ModelParser(Storage storage) : storage_(std::move(storage)) {}

  Model parse(Bytes content) {
    enum { ir_version = 1, producer = 2, version = 3, graph = 7, opset = 8, metadata = 14 };
    enum { function = 25 };
    Model model;
    for (Message message(as_text(content).data(), content.size()); next(message);) {
      switch (message.tag_and_type()) {
        case number_field(ir_version):
          model.ir_version = message.get_int64();
          break;
        case bytes_field(producer):
        case bytes_field(version):
          model.producer = trim(model.producer + " " + message.get_string());
          break;
        case bytes_field(graph):
          parse_graph(message.get_message(), model.graph, 0);
          break;
        case bytes_field(opset):
          parse_opset(message.get_message(), model.opsets);
          break;
        case bytes_field(metadata):
          model.metadata.insert(parse_string_entry(message.get_message()));
          break;
        case bytes_field(function):
          parse_function(message.get_message(), model);
          break;
        default:
          message.skip();
      }
    }
    for (const auto& [location, file] : storage_.data_files) {
      model.data_files[location] = file.path;
    }
    return model;
  }

 private:
  void count_item() {
    if (++items_ > max_onnx_items) {
      throw InputError("it has more than {} parts, which is the limit", max_onnx_items);
    }
  }

  bool next(Message& message) {
    count_item();
    return message.next();
  }

  // OperatorSetIdProto: domain = 1, version = 2.
  static void parse_opset(Message message, std::map<std::string, int64_t>& opsets) {
    const std::string domain = standard_as_empty(parse_string_entry(message).first);
    if (message.next(2, protozero::pbf_wire_type::varint)) {
      opsets[domain] = message.get_int64();
    }
  }

  void parse_function(Message message, Model& model) {
    enum { name = 1, input = 4, output = 5, node = 7, opset = 9, domain = 10, fallback = 11 };
    enum { overload = 13 };
    Graph& body = model.functions.emplace_back();
    FunctionSignature& signature = model.signatures.emplace_back();
    while (next(message)) {
      switch (message.tag_and_type()) {
        case bytes_field(name):
          signature.name = message.get_string();
          break;
        case bytes_field(input):
          body.inputs.push_back({.name = message.get_string()});
          break;
        case bytes_field(output):
          body.outputs.push_back({.name = message.get_string()});
          break;
        case bytes_field(node):
          parse_node(message.get_message(), body, 0);
          break;
        case bytes_field(opset):
          parse_opset(message.get_message(), signature.opsets);
          break;
        case bytes_field(domain):
          signature.domain = standard_as_empty(message.get_string());
          break;
        case bytes_field(fallback):
          parse_attribute(message.get_message(), signature.defaults, 0);
          break;
        case bytes_field(overload):
          signature.overload = message.get_string();
          break;
        default:
          message.skip();
      }
    }
  }

  StoredTensor parse_weight(protozero::data_view bytes, std::string& name) {
    auto parsed = parse_tensor(bytes, storage_);
    name = parsed.first;
    // Reading a tensor's header maps the pages around it, which add up over a large file.
    if (storage_.file && bytes.size() > large_tensor_bytes) {
      storage_.file->release(as_bytes({bytes.data(), bytes.size()}));
    }
    return std::move(parsed.second);
  }

  void parse_graph(Message message, Graph& graph, int depth) {
    enum { node = 1, initializer = 5, input = 11, output = 12, sparse_initializer = 15 };
    if (depth > max_graph_nesting) {
      throw InputError("its graphs nest more than {} deep, which is the limit", max_graph_nesting);
    }
    std::string name;
    while (next(message)) {
      switch (message.tag_and_type()) {
        case bytes_field(node):
          parse_node(message.get_message(), graph, depth);
          break;
        case bytes_field(initializer): {
          StoredTensor weight = parse_weight(message.get_view(), name);
          graph.weights[name] = std::move(weight);
          break;
        }
        case bytes_field(sparse_initializer):
          each_field(message.get_message(), 1, [&](Message values) {
            const DType dtype = parse_weight(values.data(), name).type.dtype;
            graph.weights[name] = {{dtype, {0}}, [name]() -> Tensor {
                                     throw UnsupportedError("weight \"{}\" is sparse", name);
                                   }};
          });
          break;
        case bytes_field(input):
          graph.inputs.push_back(parse_value_info(message.get_message()));
          break;
        case bytes_field(output):
          graph.outputs.push_back(parse_value_info(message.get_message()));
          break;
        default:
          message.skip();
      }
    }
    std::erase_if(graph.inputs,
                  [&](const ValueInfo& value) { return graph.weights.contains(value.name); });
  }

  void parse_node(Message message, Graph& graph, int depth) {
    enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7, overload = 8 };
    Node node;
    while (next(message)) {
      switch (message.tag_and_type()) {
        case bytes_field(input):
          node.inputs.push_back(message.get_string());
          break;
        case bytes_field(output):
          node.outputs.push_back(message.get_string());
          break;
        case bytes_field(name):
          node.name = message.get_string();
          break;
        case bytes_field(op_type):
          node.op_type = message.get_string();
          break;
        case bytes_field(domain):
          node.domain = standard_as_empty(message.get_string());
          break;
        case bytes_field(attribute):
          parse_attribute(message.get_message(), node.attributes, depth);
          break;
        case bytes_field(overload):
          node.overload = message.get_string();
          break;
        default:
          message.skip();
      }
    }
    if (node.op_type.empty()) {
      throw InputError("a node has no operator; export the model again");
    }
    if (auto value = constant_value(node)) {
      graph.weights[node.outputs[0]] = std::move(*value);
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }

  void parse_attribute(Message message, Attributes& attributes, int depth) {
    enum { name = 1, real = 2, integer = 3, string = 4, tensor = 5, graph = 6, reals = 7 };
    enum { integers = 8, strings = 9, type = 20, reference = 21 };
    std::string key;
    Attribute value;
    while (next(message)) {
      switch (message.tag_and_type()) {
        case bytes_field(name):
          key = message.get_string();
          break;
        case float_field(real):
          value = message.get_float();
          break;
        case number_field(integer):
          value = message.get_int64();
          break;
        case bytes_field(string):
          value = message.get_string();
          break;
        case bytes_field(tensor): {
          std::string unused;
          value = parse_weight(message.get_view(), unused);
          break;
        }
        case bytes_field(graph): {
          auto nested = std::make_shared<Graph>();
          parse_graph(message.get_message(), *nested, depth + 1);
          value = std::move(nested);
          break;
        }
        case float_field(reals):
        case bytes_field(reals):
          append_floats(message, held<std::vector<float>>(value));
          break;
        case number_field(integers):
        case bytes_field(integers):
          append_integers(message, held<std::vector<int64_t>>(value));
          break;
        case bytes_field(strings):
          held<std::vector<std::string>>(value).push_back(message.get_string());
          break;
        case bytes_field(reference):
          if (const std::string referred = message.get_string(); !referred.empty()) {
            value = AttributeReference{referred};
          }
          break;
        case number_field(type):
          default_by_type(message.get_int32(), value);
          break;
        default:
          message.skip();
      }
    }
    attributes[key] = std::move(value);
  }

  template <class T>
  static T& held(Attribute& value) {
    return std::holds_alternative<T>(value) ? std::get<T>(value) : value.emplace<T>();
  }

  // Writers may leave out a zero or an empty list, and state only the type.
  static void default_by_type(int32_t type, Attribute& value) {
    static const std::map<int32_t, Attribute> zeros = {{1, 0.0F},
                                                       {2, int64_t{0}},
                                                       {3, std::string()},
                                                       {6, std::vector<float>()},
                                                       {7, std::vector<int64_t>()},
                                                       {8, std::vector<std::string>()}};
    if (std::holds_alternative<std::monostate>(value) && zeros.contains(type)) {
      value = zeros.at(type);
    }
  }

  static constexpr size_t large_tensor_bytes = 32768;

  Storage storage_;
  int64_t items_ = 0;
};

Model parse_model(Bytes content, Storage storage) {
  const std::string seems = describe_foreign_content(content);
  if (!seems.empty()) {
    throw InputError("it is not an ONNX model: {}", seems);
  }
  // Every ONNX writer starts with the IR version.
  const bool starts_well = content[0] == std::byte{number_field(1)};
  try {
    Model model = ModelParser(std::move(storage)).parse(content);
    if (model.ir_version > 0 && !model.graph.outputs.empty() &&
        (!model.opsets.empty() || model.ir_version < 3)) {
      return model;
    }
  } catch (const protozero::exception&) {
    // Told apart below, like a file that ends between two fields.
  }
  throw InputError(starts_well ? "it starts like an ONNX model but is cut off (truncated) or "
                                 "damaged; download or export it again"
                               : "it is not an ONNX model, nor any other format that runoff knows");
}

}  // namespace
}  // namespace onnx

Model read_onnx(const Path& file) {
  const auto mapping = std::make_shared<os::MappedFile>(file);
  try {
    return onnx::parse_model(mapping->bytes(), {mapping, file});
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  }
}

Model parse_onnx(Bytes content) {
  return onnx::parse_model(content, {});
}

NamedTensor read_onnx_tensor(const Path& file) {
  onnx::Storage storage{std::make_shared<os::MappedFile>(file), file};
  const std::string_view content = as_text(storage.file->bytes());
  try {
    const auto [name, stored] = onnx::parse_tensor({content.data(), content.size()}, storage);
    return {name, stored.load()};
  } catch (const std::exception& error) {
    throw InputError("{} is not a usable ONNX tensor ({}); save the array as .npy", file.string(),
                     error.what());
  }
}

}  // namespace runoff
