// Encodes ONNX, .npy and zip files byte by byte, apart from the code that reads them.
#pragma once

#include <string>
#include <vector>

#include "base/tensor.h"

namespace runoff::encode {

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return std::string(as_text(std::as_bytes(std::span(values))));
}

inline std::string varint(int64_t number) {
  std::string digits;
  auto rest = static_cast<uint64_t>(number);
  for (; rest >= 0x80; rest >>= 7U) {
    digits += static_cast<char>(rest | 0x80U);
  }
  return digits + static_cast<char>(rest);
}

// Protobuf fields. The numbers below are those of onnx.proto.
inline std::string number(int64_t id, int64_t value) {
  return varint(id * 8) + varint(value);
}
inline std::string real(int64_t id, float value) {
  return varint(id * 8 + 5) + bytes_of<float>({value});
}
inline std::string field(int64_t id, const std::string& content) {
  return varint(id * 8 + 2) + varint(std::ssize(content)) + content;
}

// `data` is the fields that hold or locate the values.
inline std::string tensor(const std::string& name, const TensorType& type,
                          const std::string& data) {
  std::string sizes;
  for (const int64_t size : type.shape) {
    sizes += number(1, size);
  }
  return sizes + number(2, static_cast<int64_t>(type.dtype)) + field(8, name) + data;
}

inline std::string raw_tensor(const std::string& name, const Tensor& values) {
  return tensor(name, values.type(), field(9, std::string(as_text(values.bytes()))));
}

inline std::string external(const std::string& key, const std::string& value) {
  return field(13, field(1, key) + field(2, value)) + number(14, 1);
}

// Each dimension is a size, a name or nothing.
inline std::string value(const std::string& name, DType dtype,
                         const std::vector<std::string>& dimensions) {
  std::string shape;
  for (const std::string& dimension : dimensions) {
    const auto size = parse_integer(dimension);
    shape += field(1, size ? number(1, *size) : dimension.empty() ? "" : field(2, dimension));
  }
  return field(1, name) +
         field(2, field(1, number(1, static_cast<int64_t>(dtype)) + field(2, shape)));
}

inline std::string attribute(const std::string& name, const std::string& content) {
  return field(5, field(1, name) + content);
}

// These four are fields of a graph.
inline std::string node(const std::string& op_type, const std::vector<std::string>& inputs,
                        const std::string& output, const std::string& attributes = "") {
  std::string names;
  for (const std::string& name : inputs) {
    names += field(1, name);
  }
  return field(1, names + field(2, output) + field(4, op_type) + attributes);
}
inline std::string weight(const std::string& encoded_tensor) {
  return field(5, encoded_tensor);
}
inline std::string input(const std::string& encoded_value) {
  return field(11, encoded_value);
}
inline std::string output(const std::string& encoded_value) {
  return field(12, encoded_value);
}

// The graph also gets the output "y".
inline std::string model(const std::string& graph) {
  return number(1, 8) + field(7, graph + output(value("y", DType::float32, {"batch"}))) +
         field(8, field(1, "ai.onnx") + number(2, 17));
}

// Has a little of everything that the reader knows.
inline std::string varied_model() {
  const std::string branch = node("Round", {"rows"}, "inner") + output(field(1, "inner"));
  return model(
      input(value("ids", DType::int64, {"batch", ""})) +
      input(value("image", DType::float32, {"-1", "3", "height", "4"})) +
      weight(raw_tensor("table", Tensor(DType::float32, {2, 2}))) +
      weight(tensor("half", {DType::float16, {2}}, field(5, varint(0x3C00) + varint(0xC000)))) +
      weight(tensor("wide", {DType::float64, {1}}, field(10, bytes_of<double>({2.5})))) +
      field(15, field(1, tensor("sparse", {DType::float32, {1}}, real(4, 1)))) +
      node("Constant", {}, "k", attribute("value_ints", field(8, varint(1)))) +
      node("Gather", {"table", "ids"}, "rows", attribute("axis", number(3, 0))) +
      node("ArgMax", {"image"}, "best") +
      node("Cast", {"best"}, "flag", attribute("to", number(3, 9))) +
      node("If", {"flag"}, "y", attribute("then_branch", field(6, branch))));
}

inline std::string fixed(uint64_t integer, size_t width) {
  return bytes_of<uint64_t>({integer}).substr(0, width);
}

inline std::string npy(const std::string& descr, const std::string& order, const std::string& shape,
                       const std::string& data, uint64_t version = 1) {
  const std::string header =
      text("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, order, shape);
  return "\x93NUMPY" + fixed(version, 2) + fixed(header.size(), version == 1 ? 2 : 4) + header +
         data;
}

inline uint32_t checksum(const std::string& content) {
  uint32_t sum = ~0U;
  for (const unsigned char byte : content) {
    sum ^= byte;
    for (int bit = 0; bit < 8; ++bit) {
      sum = (sum >> 1U) ^ ((sum & 1U) * 0xEDB88320U);
    }
  }
  return ~sum;
}

struct ZipLayout {
  // 8 wraps the content in one literal block of deflate.
  uint64_t method = 0;
  bool zip64 = false;
  // How often the directory lists the one entry.
  uint64_t listings = 1;
  std::optional<uint64_t> claimed_size;
};

inline std::string zip(const std::string& name, const std::string& content,
                       const ZipLayout& layout) {
  const std::string packed =
      layout.method == 8 ? "\x01" + fixed(content.size(), 2) + fixed(~content.size(), 2) + content
                         : content;
  const uint64_t size = layout.claimed_size.value_or(content.size());
  const std::string extra = layout.zip64 ? fixed(1, 2) + fixed(8, 2) + fixed(size, 8) : "";
  const std::string facts = fixed(45, 4) + fixed(layout.method, 6) + fixed(checksum(content), 4) +
                            fixed(packed.size(), 4) + fixed(layout.zip64 ? ~0U : size, 4) +
                            fixed(name.size(), 2) + fixed(extra.size(), 2);
  const std::string body = "PK\x03\x04" + facts + name + extra + packed;
  const std::string listing =
      "PK\x01\x02" + fixed(45, 2) + facts + std::string(14, '\0') + name + extra;
  std::string directory;
  for (uint64_t copy = 0; copy < layout.listings; ++copy) {
    directory += listing;
  }
  const std::string wide_end = "PK\x06\x06" + fixed(44, 8) + std::string(12, '\0') +
                               fixed(layout.listings, 8) + fixed(layout.listings, 8) +
                               fixed(directory.size(), 8) + fixed(body.size(), 8) + "PK\x06\x07" +
                               fixed(0, 4) + fixed(body.size() + directory.size(), 8) + fixed(1, 4);
  return body + directory + (layout.zip64 ? wide_end : "") + "PK\x05\x06" + fixed(0, 4) +
         fixed(layout.listings, 2) + fixed(layout.listings, 2) + fixed(directory.size(), 4) +
         fixed(body.size(), 6);
}

}  // namespace runoff::encode
