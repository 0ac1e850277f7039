#include "formats/kserve.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "formats/kserve_values.h"

namespace runoff::kserve {
namespace {

using nlohmann::json;

constexpr size_t longest_name_shown = 60;

constexpr auto datatypes = std::to_array<std::pair<DType, std::string_view>>({
    {DType::float32, "FP32"},
    {DType::float64, "FP64"},
    {DType::float16, "FP16"},
    {DType::bfloat16, "BF16"},
    {DType::boolean, "BOOL"},
    {DType::int8, "INT8"},
    {DType::int16, "INT16"},
    {DType::int32, "INT32"},
    {DType::int64, "INT64"},
    {DType::uint8, "UINT8"},
    {DType::uint16, "UINT16"},
    {DType::uint32, "UINT32"},
    {DType::uint64, "UINT64"},
});

std::string json_string(const std::string& words) {
  return json(words).dump(-1, ' ', false, json::error_handler_t::replace);
}

// Null if it is absent. Throws unless it is of the kind wanted.
const json* optional_member(const json& object, const char* key, json::value_t kind) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) {
    return nullptr;
  }
  if (found->type() != kind) {
    throw InputError(
        "\"{}\" must be a JSON {}", key,
        kind == json::value_t::number_unsigned ? "integer of 0 or more" : json(kind).type_name());
  }
  return &*found;
}

const json& member(const json& object, const char* key, json::value_t kind) {
  const json* found = optional_member(object, key, kind);
  if (found == nullptr) {
    throw InputError("\"{}\" is missing", key);
  }
  return *found;
}

const json* parameter(const json& object, const char* key, json::value_t kind) {
  const json* parameters = optional_member(object, "parameters", json::value_t::object);
  return parameters == nullptr ? nullptr : optional_member(*parameters, key, kind);
}

bool flag(const json& object, const char* key, bool otherwise) {
  const json* value = parameter(object, key, json::value_t::boolean);
  return value == nullptr ? otherwise : value->get<bool>();
}

// To ignore one of these would be to answer another question than was asked.
void refuse_extensions(const json& tensor) {
  const json* parameters = optional_member(tensor, "parameters", json::value_t::object);
  for (const char* key : {"classification", "shared_memory_region"}) {
    if (parameters != nullptr && parameters->contains(key)) {
      throw InputError("the parameter \"{}\" is not supported; leave it out", key);
    }
  }
}

TensorType type_of(const json& tensor) {
  const auto name = member(tensor, "datatype", json::value_t::string).get<std::string>();
  const auto* found = std::ranges::find(datatypes, name, &decltype(datatypes)::value_type::second);
  if (found == datatypes.end()) {
    throw InputError("\"{}\" is not a numeric datatype, such as FP32 or INT64", one_line(name, 20));
  }
  TensorType type{found->first};
  for (const json& size : member(tensor, "shape", json::value_t::array)) {
    if (!size.is_number_unsigned() || size.get<uint64_t>() > max_elements) {
      throw InputError("its shape must list whole numbers from 0 to {}", max_elements);
    }
    type.shape.push_back(size.get<int64_t>());
  }
  return type;
}

class Decoder {
 public:
  Decoder(BodyView body, bool is_response) : is_response_(is_response) {
    const size_t json_bytes = body.json_bytes.value_or(body.bytes.size());
    if (json_bytes > body.bytes.size()) {
      throw InputError("Inference-Header-Content-Length is {}, but the body has only {}",
                       json_bytes, counted(std::ssize(body.bytes), "byte"));
    }
    outline_ = cut_out_values(body.bytes.substr(0, json_bytes));
    raw_ = body.bytes.substr(json_bytes);
    root_ = json::parse(outline_.json, nullptr, false);
    if (!root_.is_object()) {
      throw InputError("the body is not a JSON object{}",
                       body.json_bytes ? " of the length in Inference-Header-Content-Length" : "");
    }
  }

  const json& root() const { return root_; }

  TensorSet tensors() {
    const char* side = is_response_ ? "output" : "input";
    TensorSet found;
    std::set<std::string> names;
    for (const json& tensor :
         member(root_, is_response_ ? "outputs" : "inputs", json::value_t::array)) {
      std::string where = text("{} {}", side, names.size());
      try {
        const auto name = member(tensor, "name", json::value_t::string).get<std::string>();
        where = text("{} \"{}\"", side, one_line(name, longest_name_shown));
        if (!names.insert(name).second) {
          throw InputError("it is given twice");
        }
        if (std::optional<Tensor> values = values_of(tensor)) {
          found.push_back({name, std::move(*values)});
        }
      } catch (const InputError& error) {
        throw InputError("{}: {}", where, error.what());
      }
    }
    if (!raw_.empty()) {
      throw InputError("the body has {} more than its tensors take",
                       counted(std::ssize(raw_), "byte"));
    }
    return found;
  }

 private:
  std::string_view take_raw(uint64_t size) {
    if (size > raw_.size()) {
      throw InputError("its binary_data_size is {}, but the body has only {} left", size,
                       counted(std::ssize(raw_), "byte"));
    }
    return std::exchange(raw_, raw_.substr(size)).substr(0, size);
  }

  std::optional<Tensor> values_of(const json& tensor) {
    refuse_extensions(tensor);
    const json* size = parameter(tensor, "binary_data_size", json::value_t::number_unsigned);
    const std::string_view raw = size == nullptr ? "" : take_raw(size->get<uint64_t>());
    if (is_response_ && member(tensor, "datatype", json::value_t::string) == "BYTES") {
      return std::nullopt;
    }
    const TensorType type = type_of(tensor);
    if (size == nullptr) {
      return parse_values(list_of(tensor), type, is_response_);
    }
    if (optional_member(tensor, "data", json::value_t::array) != nullptr) {
      throw InputError("it has both data and binary_data_size; give one");
    }
    if (raw.size() != type.byte_size()) {
      throw InputError("{} takes {}, but its binary_data_size is {}", type.describe(),
                       counted(static_cast<int64_t>(type.byte_size()), "byte"), raw.size());
    }
    const Tensor view = Tensor::view(type, raw.data());
    return is_response_ ? view.clone() : view;
  }

  // A key written with escapes keeps its list, which must not be taken for an index.
  std::string_view list_of(const json& tensor) const {
    const json& mark = member(tensor, "data", json::value_t::array);
    if (mark.size() != 1 || !mark[0].is_object() || !mark[0].contains(list_mark) ||
        !mark[0][list_mark].is_number_unsigned() ||
        mark[0][list_mark].get<uint64_t>() >= outline_.lists.size()) {
      throw InputError("write the key \"data\" without escapes");
    }
    return outline_.lists[mark[0][list_mark].get<size_t>()];
  }

  bool is_response_;
  Outline outline_;
  std::string_view raw_;
  json root_;
};

// `opening` runs up to the list of tensors.
Body encode(std::string opening, const std::vector<Output>& tensors) {
  Body body{std::move(opening)};
  std::string& out = body.bytes;
  size_t raw_bytes = 0;
  out += '[';
  for (const auto& [value, binary] : tensors) {
    const Tensor& tensor = value.tensor;
    out +=
        text(R"({}{{"name":{},"datatype":"{}","shape":{},)", out.ends_with('[') ? "" : ",",
             json_string(value.name), datatype_name(tensor.dtype()), json(tensor.shape()).dump());
    if (binary) {
      out += text(R"("parameters":{{"binary_data_size":{}}})", tensor.bytes().size());
      raw_bytes += tensor.bytes().size();
    } else {
      out += "\"data\":";
      append_values(tensor, out);
    }
    out += '}';
  }
  out += "]}";
  if (std::ranges::any_of(tensors, &Output::binary)) {
    body.json_bytes = out.size();
    out.reserve(out.size() + raw_bytes);
    for (const auto& [value, binary] : tensors) {
      out += binary ? as_text(value.tensor.bytes()) : "";
    }
  }
  return body;
}

}  // namespace

std::string_view datatype_name(DType dtype) {
  const auto* found = std::ranges::find(datatypes, dtype, &decltype(datatypes)::value_type::first);
  return found == datatypes.end() ? "" : found->second;
}

BodyView view_body(std::string_view bytes, const std::string& json_length) {
  if (json_length.empty()) {
    return {bytes};
  }
  const int64_t length = parse_integer(json_length).value_or(0);
  if (length < 1) {
    throw InputError("Inference-Header-Content-Length must give the length of the JSON, not \"{}\"",
                     one_line(json_length, 20));
  }
  return {bytes, length};
}

Body encode_request(const TensorSet& inputs, bool binary) {
  std::vector<Output> tensors;
  for (const NamedTensor& input : inputs) {
    tensors.push_back({input, binary});
  }
  return encode(binary ? R"({"parameters":{"binary_data_output":true},"inputs":)" : R"({"inputs":)",
                tensors);
}

Request decode_request(BodyView body) {
  Decoder decoder(body, false);
  const json& root = decoder.root();
  Request request{.binary_outputs = flag(root, "binary_data_output", false)};
  if (const json* id = optional_member(root, "id", json::value_t::string)) {
    request.id = id->get<std::string>();
  }
  if (const json* outputs = optional_member(root, "outputs", json::value_t::array)) {
    for (const json& output : *outputs) {
      refuse_extensions(output);
      request.outputs.push_back({member(output, "name", json::value_t::string).get<std::string>(),
                                 flag(output, "binary_data", request.binary_outputs)});
    }
  }
  request.inputs = decoder.tensors();
  return request;
}

Body encode_response(const std::string& model, const std::optional<std::string>& id,
                     const std::vector<Output>& outputs) {
  return encode(text(R"({{"model_name":{},"model_version":"1",{}"outputs":)", json_string(model),
                     id ? text("\"id\":{},", json_string(*id)) : ""),
                outputs);
}

TensorSet decode_response(BodyView body) {
  return Decoder(body, true).tensors();
}

std::string encode_error(const std::string& message) {
  return text("{{\"error\":{}}}", json_string(message));
}

}  // namespace runoff::kserve
