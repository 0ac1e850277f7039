// TensorProto: checks what a tensor declares against what is stored, and decodes it on demand.
#pragma once

#include <protozero/pbf_reader.hpp>

#include "graph/graph.h"
#include "os/file.h"

namespace runoff::onnx {

using Message = protozero::pbf_reader;

enum TensorField : uint32_t {
  dims = 1,
  data_type = 2,
  float_data = 4,
  int32_data = 5,
  int64_data = 7,
  tensor_name = 8,
  raw_data = 9,
  double_data = 10,
  uint64_data = 11,
  external_data = 13,
  data_location = 14,
};

// A field's number with its wire type. Switching on both keeps a damaged file from making the
// reader take one type for another.
constexpr uint32_t number_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr uint32_t float_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::fixed32);
}
constexpr uint32_t double_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::fixed64);
}
constexpr uint32_t bytes_field(uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

// Appends the current field's values, whether packed or single.
void append_integers(Message& message, std::vector<int64_t>& values);
void append_floats(Message& message, std::vector<float>& values);

struct DataFile {
  Path path;
  std::shared_ptr<const os::MappedFile> content;
};

// The files that a model's tensors lie in.
struct Storage {
  std::shared_ptr<const os::MappedFile> file;  // Null for a model in memory.
  Path path;
  std::map<std::string, DataFile> data_files;  // By the location that the model states.
};

std::pair<std::string, StoredTensor> parse_tensor(protozero::data_view bytes, Storage& storage);
std::pair<std::string, std::string> parse_string_entry(Message message);

}  // namespace runoff::onnx
