#include "formats/onnx_cut.h"

#include <algorithm>
#include <array>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "formats/onnx_tensor.h"
#include "os/interrupt.h"

namespace runoff {
namespace onnx {
namespace {

// The field numbers of onnx.proto.
enum ModelField : uint32_t {
  ir_version = 1,
  producer_name = 2,
  producer_version = 3,
  model_graph = 7,
  opset_import = 8,
  model_function = 25,
};
enum GraphField : uint32_t {
  graph_node = 1,
  graph_name = 2,
  initializer = 5,
  graph_input = 11,
  graph_output = 12,
  value_info = 13,
  sparse_initializer = 15,
};
enum NodeField : uint32_t { node_output = 2, node_attribute = 5, node_doc = 6, node_metadata = 9 };
enum AttributeField : uint32_t { attribute_tensor = 5, attribute_graph = 6 };
constexpr uint32_t function_node = 7;
constexpr uint32_t value_name = 1;
constexpr uint32_t sparse_values = 1;

// Before this version, every initializer is listed among the inputs too.
constexpr int64_t first_ir_with_plain_weights = 4;
// Shape inference reads small tensors, and cannot if they are in another file.
constexpr size_t least_external_bytes = 1024;

// A message being written. Weights stay in their mapping until it is saved.
class Rope {
 public:
  uint64_t size() const { return size_; }

  // `bytes` must outlive the rope.
  Rope& refer(std::string_view bytes) {
    pieces_.push_back({"", bytes});
    size_ += bytes.size();
    return *this;
  }

  Rope& append(const Rope& other) {
    pieces_.insert(pieces_.end(), other.pieces_.begin(), other.pieces_.end());
    size_ += other.size_;
    return *this;
  }

  Rope& add_number(uint32_t field, uint64_t value) {
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, number_field(field));
    protozero::add_varint_to_buffer(&bytes, value);
    return own(std::move(bytes));
  }

  Rope& add_message(uint32_t field, const Rope& content) {
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, bytes_field(field));
    protozero::add_varint_to_buffer(&bytes, content.size());
    return own(std::move(bytes)).append(content);
  }

  Rope& add_text(uint32_t field, std::string words) {
    return add_message(field, Rope().own(std::move(words)));
  }

  std::string joined() const {
    std::string whole;
    for (const Piece& piece : pieces_) {
      whole += piece.bytes();
    }
    return whole;
  }

  void save(const Path& target) const {
    os::AtomicFile file(target);
    for (const Piece& piece : pieces_) {
      os::throw_if_interrupted();
      file.write(piece.bytes());
    }
    file.commit();
  }

 private:
  struct Piece {
    std::string owned;
    std::string_view borrowed;

    std::string_view bytes() const { return owned.empty() ? borrowed : owned; }
  };

  Rope& own(std::string bytes) {
    size_ += bytes.size();
    pieces_.push_back({std::move(bytes), {}});
    return *this;
  }

  std::vector<Piece> pieces_;
  uint64_t size_ = 0;
};

struct Field {
  uint32_t tag_and_type;
  // With its tag, as it is stored.
  std::string_view whole;
  // Of a string or a message.
  std::string_view content;
  int64_t number = 0;

  bool holds(uint32_t field) const { return tag_and_type == bytes_field(field); }
};

std::vector<Field> fields_of(std::string_view bytes) {
  std::vector<Field> fields;
  Message message(bytes.data(), bytes.size());
  for (size_t start = 0; message.next(); start = bytes.size() - message.length()) {
    Field field{message.tag_and_type()};
    if (message.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = message.get_view();
      field.content = {view.data(), view.size()};
    } else if (message.wire_type() == protozero::pbf_wire_type::varint) {
      field.number = message.get_int64();
    } else {
      message.skip();
    }
    field.whole = bytes.substr(start, bytes.size() - message.length() - start);
    fields.push_back(field);
  }
  return fields;
}

// The last that is not empty.
std::string_view content_of(std::string_view message, uint32_t number) {
  std::string_view content;
  for (const Field& field : fields_of(message)) {
    content = field.holds(number) && !field.content.empty() ? field.content : content;
  }
  return content;
}

std::string name_in(std::string_view message, uint32_t number) {
  return std::string(content_of(message, number));
}

// A node need have no name, so it goes by its last output.
std::string key_of(const Node& node) {
  std::string key;
  for (const std::string& output : node.outputs) {
    key = output.empty() ? key : output;
  }
  return key;
}

Rope encode_tensor(const NamedTensor& named) {
  Rope tensor;
  for (const int64_t size : named.tensor.shape()) {
    tensor.add_number(dims, size);
  }
  tensor.add_number(data_type, static_cast<uint64_t>(named.tensor.dtype()));
  tensor.add_text(tensor_name, named.name);
  return tensor.add_message(raw_data, Rope().refer(as_text(named.tensor.bytes())));
}

// ValueInfoProto > TypeProto > Tensor > TensorShapeProto > Dimension.
Rope encode_value(const NamedTensor& named, bool with_sizes) {
  enum : uint32_t { type = 2, tensor_type = 1, element_type = 1, shape = 2, axis = 1, size = 1 };
  Rope axes;
  for (const int64_t length : named.tensor.shape()) {
    axes.add_message(axis, with_sizes ? Rope().add_number(size, length) : Rope());
  }
  Rope tensor;
  tensor.add_number(element_type, static_cast<uint64_t>(named.tensor.dtype()));
  tensor.add_message(shape, axes);
  Rope value;
  value.add_text(value_name, named.name);
  return value.add_message(type, Rope().add_message(tensor_type, tensor));
}

enum class Weights { stay, embedded, gathered };

class Cutter {
 public:
  Cutter(const Excerpt& excerpt, Storage storage, Weights weights, std::string data_name = "")
      : excerpt_(excerpt),
        storage_(std::move(storage)),
        weights_(weights),
        data_name_(std::move(data_name)) {}

  // Metadata is left behind: it describes the inputs and outputs of the whole model. The result
  // must not outlive this.
  Rope cut(Bytes content) {
    try {
      Rope model;
      Rope functions;
      std::vector<Field> graph;
      for (const Field& field : fields_of(as_text(content))) {
        if (field.tag_and_type == number_field(ir_version)) {
          lists_weights_ = field.number < first_ir_with_plain_weights;
          model.refer(field.whole);
        } else if (field.holds(producer_name) || field.holds(producer_version) ||
                   field.holds(opset_import)) {
          model.refer(field.whole);
        } else if (field.holds(model_function)) {
          functions.add_message(model_function, copy_function(field.content));
        } else if (field.holds(model_graph)) {
          std::ranges::copy(fields_of(field.content), std::back_inserter(graph));
        }
      }
      return model.add_message(model_graph, cut_graph(graph)).append(functions);
    } catch (const protozero::exception&) {
      throw InputError("the model is damaged; download or export it again");
    }
  }

  // The weights that were gathered.
  const Rope& data() const { return data_; }

 private:
  Rope cut_graph(const std::vector<Field>& fields) {
    std::set<std::string> inner;
    for (const Node* node : excerpt_.nodes) {
      inner.insert(node->outputs.begin(), node->outputs.end());
    }
    for (const NamedTensor& output : excerpt_.outputs) {
      inner.erase(output.name);
    }
    const auto is_weight = [&](std::string_view message, uint32_t number) {
      return excerpt_.weights.contains(name_in(message, number));
    };
    Rope graph;
    std::map<std::string, std::string_view> nodes;
    for (const Field& field : fields) {
      if (field.holds(graph_node) && is_weight(field.content, node_output)) {
        graph.add_message(graph_node, copy_node(field.content));
      } else if (field.holds(graph_node)) {
        nodes[name_in(field.content, node_output)] = field.content;
      } else if (field.holds(initializer) && is_weight(field.content, tensor_name)) {
        graph.add_message(initializer, copy_tensor(field.content));
      } else if ((field.holds(graph_input) && is_weight(field.content, value_name)) ||
                 (field.holds(value_info) && inner.contains(name_in(field.content, value_name))) ||
                 (field.holds(sparse_initializer) &&
                  is_weight(content_of(field.content, sparse_values), tensor_name))) {
        graph.refer(field.whole);
      }
    }
    for (const Node* node : excerpt_.nodes) {
      const auto found = nodes.find(key_of(*node));
      if (found == nodes.end()) {
        throw Error("the model has no {}", node->describe());
      }
      graph.add_message(graph_node, copy_node(found->second));
    }
    return graph.append(encode_ends());
  }

  Rope encode_ends() const {
    Rope graph;
    graph.add_text(graph_name, "excerpt");
    for (const NamedTensor& input : excerpt_.inputs) {
      graph.add_message(graph_input, encode_value(input, true));
    }
    for (const NamedTensor& constant : excerpt_.constants) {
      graph.add_message(initializer, encode_tensor(constant));
      if (lists_weights_) {
        graph.add_message(graph_input, encode_value(constant, true));
      }
    }
    // An output's sizes are left open, since they may be the very thing that goes wrong.
    for (const NamedTensor& output : excerpt_.outputs) {
      graph.add_message(graph_output, encode_value(output, false));
    }
    return graph;
  }

  // Exporters fill a node's notes with stack traces, which name the user's files.
  Rope copy_node(std::string_view bytes) {
    Rope node;
    for (const Field& field : fields_of(bytes)) {
      if (field.holds(node_attribute)) {
        node.add_message(node_attribute,
                         copy_parts(field.content, {{attribute_tensor, &Cutter::copy_tensor},
                                                    {attribute_graph, &Cutter::copy_graph}}));
      } else if (!field.holds(node_doc) && !field.holds(node_metadata)) {
        node.refer(field.whole);
      }
    }
    return node;
  }

  // The reader has bounded how deep these nest.
  Rope copy_graph(std::string_view bytes) {
    return copy_parts(bytes,
                      {{graph_node, &Cutter::copy_node}, {initializer, &Cutter::copy_tensor}});
  }

  Rope copy_function(std::string_view bytes) {
    return copy_parts(bytes, {{function_node, &Cutter::copy_node}});
  }

  using Copiers = std::map<uint32_t, Rope (Cutter::*)(std::string_view)>;

  Rope copy_parts(std::string_view bytes, const Copiers& copiers) {
    Rope message;
    for (const Field& field : fields_of(bytes)) {
      const auto copier = std::ranges::find_if(
          copiers, [&](const Copiers::value_type& entry) { return field.holds(entry.first); });
      if (copier == copiers.end()) {
        message.refer(field.whole);
      } else {
        message.add_message(copier->first, (this->*copier->second)(field.content));
      }
    }
    return message;
  }

  Rope copy_tensor(std::string_view bytes) {
    Rope tensor;
    bool external = false;
    for (const Field& field : fields_of(bytes)) {
      if (field.tag_and_type == number_field(data_location)) {
        external = field.number == 1;
      } else if (!field.holds(external_data)) {
        tensor.refer(field.whole);
      }
    }
    if (!external || weights_ == Weights::stay) {
      return Rope().refer(bytes);
    }
    const std::string_view values =
        as_text(parse_tensor({bytes.data(), bytes.size()}, storage_).second.raw);
    if (weights_ == Weights::embedded || values.size() < least_external_bytes) {
      return tensor.add_message(raw_data, Rope().refer(values));
    }
    const auto state = [&](const std::string& key, const std::string& value) {
      tensor.add_message(external_data, Rope().add_text(1, key).add_text(2, value));
    };
    state("location", data_name_);
    state("offset", std::to_string(data_.size()));
    state("length", std::to_string(values.size()));
    static constexpr std::array<char, tensor_alignment> padding{};
    data_.refer(values);
    data_.refer({padding.data(), round_up(values.size(), padding.size()) - values.size()});
    return tensor.add_number(data_location, 1);
  }

  const Excerpt& excerpt_;
  Storage storage_;
  Weights weights_;
  std::string data_name_;
  Rope data_;
  bool lists_weights_ = false;
};

}  // namespace
}  // namespace onnx

void write_excerpt(const Path& model, const Excerpt& excerpt, const Path& target) {
  const os::MappedFile file(model);
  onnx::Cutter(excerpt, {}, onnx::Weights::stay).cut(file.bytes()).save(target);
}

void write_standalone_excerpt(const Path& model, const Excerpt& excerpt, const Path& target,
                              uint64_t most_bytes) {
  const onnx::Storage storage{std::make_shared<os::MappedFile>(model), model};
  onnx::Cutter embedding(excerpt, storage, onnx::Weights::embedded);
  if (const onnx::Rope whole = embedding.cut(storage.file->bytes()); whole.size() <= most_bytes) {
    return whole.save(target);
  }
  const std::string data_name = target.filename().string() + ".data";
  onnx::Cutter gathering(excerpt, storage, onnx::Weights::gathered, data_name);
  const onnx::Rope graph = gathering.cut(storage.file->bytes());
  if (gathering.data().size() > 0) {
    gathering.data().save(target.parent_path() / data_name);
  }
  graph.save(target);
}

std::string encode_excerpt(Bytes model, const Excerpt& excerpt) {
  return onnx::Cutter(excerpt, {}, onnx::Weights::stay).cut(model).joined();
}

void write_onnx_tensor(const NamedTensor& named, const Path& target) {
  onnx::encode_tensor(named).save(target);
}

}  // namespace runoff
