#include "formats/npy.h"

#include <algorithm>
#include <array>

#include "base/strided.h"
#include "formats/zip.h"

namespace runoff {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t max_header_bytes = size_t{1} << 20U;

struct TypeCode {
  std::string_view code;
  DType dtype;
};

constexpr auto type_codes = std::to_array<TypeCode>({
    {"f2", DType::float16},
    {"f4", DType::float32},
    {"f8", DType::float64},
    {"b1", DType::boolean},
    {"i1", DType::int8},
    {"i2", DType::int16},
    {"i4", DType::int32},
    {"i8", DType::int64},
    {"u1", DType::uint8},
    {"u2", DType::uint16},
    {"u4", DType::uint32},
    {"u8", DType::uint64},
});

[[noreturn]] void bad_header() {
  throw InputError("its header is damaged; save the array again with numpy.save");
}

// The header is a Python dict. This gives what follows one key, with blanks gone and one kind of
// quote.
std::string value_after(std::string header, std::string_view key) {
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  const std::string label = text("'{}':", key);
  const size_t at = header.find(label);
  if (at == std::string::npos) {
    bad_header();
  }
  return header.substr(at + label.size());
}

Shape parse_shape(const std::string& rest) {
  const size_t close = rest.find(')');
  if (!rest.starts_with('(') || close == std::string::npos) {
    bad_header();
  }
  std::vector<std::string> parts = split(rest.substr(1, close - 1), ',');
  if (parts.back().empty()) {
    parts.pop_back();
  }
  Shape shape;
  for (const std::string& part : parts) {
    // Python 2 wrote long integers with an L.
    const auto size = parse_integer(part.substr(0, part.size() - (part.ends_with('L') ? 1 : 0)));
    if (!size) {
      bad_header();
    }
    shape.push_back(*size);
  }
  return shape;
}

// `descriptor` is such as "<f4".
DType parse_dtype(const std::string& descriptor) {
  const std::string code = descriptor.substr(std::min<size_t>(1, descriptor.size()));
  if (code.starts_with('O')) {
    throw InputError("it holds pickled Python objects, which could run code; save a numeric array");
  }
  const auto* known = std::ranges::find(type_codes, code, &TypeCode::code);
  if (known == type_codes.end()) {
    throw InputError("its type {} is not a plain number; convert it with astype()", descriptor);
  }
  return known->dtype;
}

Tensor swap_bytes(const Tensor& stored) {
  Tensor swapped = stored.clone();
  const size_t width = dtype_size(swapped.dtype());
  for (size_t at = 0; at < stored.bytes().size(); at += width) {
    std::reverse(swapped.data() + at, swapped.data() + at + width);
  }
  return swapped;
}

Tensor from_column_major(const Tensor& stored) {
  Shape strides = strides_of({stored.shape().rbegin(), stored.shape().rend()});
  std::ranges::reverse(strides);
  Tensor tensor(stored.dtype(), stored.shape());
  gather_strided({stored.shape(), {strides}}, dtype_size(stored.dtype()), stored.data(),
                 tensor.data());
  return tensor;
}

Tensor storable(const Tensor& tensor) {
  return tensor.dtype() == DType::bfloat16 ? tensor.cast(DType::float32) : tensor;
}

std::string header_of(const Tensor& tensor) {
  std::string sizes;
  for (const int64_t size : tensor.shape()) {
    sizes += text("{},", size);
  }
  std::string header =
      text("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
           std::ranges::find(type_codes, tensor.dtype(), &TypeCode::dtype)->code, sizes);
  const size_t prefix = magic.size() + 4;
  header.resize(round_up(prefix + header.size() + 1, tensor_alignment) - prefix - 1, ' ');
  return std::string(magic) + little_endian(1, 2) + little_endian(header.size() + 1, 2) + header +
         "\n";
}

}  // namespace

Tensor parse_npy(Bytes content, std::shared_ptr<const void> owner) {
  if (!as_text(content).starts_with(magic)) {
    throw InputError("it is not a NumPy array; save it with numpy.save or numpy.savez");
  }
  const uint64_t version = read_little_endian(content, magic.size(), 1);
  const size_t width = version == 1 ? 2 : 4;
  const size_t start = magic.size() + 2 + width;
  const uint64_t length = read_little_endian(content, start - width, width);
  if (version < 1 || version > 3 || length > std::min(max_header_bytes, content.size() - start)) {
    bad_header();
  }
  const std::string header(as_text(content).substr(start, length));
  const std::string described = value_after(header, "descr");
  if (!described.starts_with('\'')) {
    throw InputError("it is a structured array; save one plain array for each field");
  }
  const std::string descriptor = split(described, '\'')[1];
  const TensorType type{parse_dtype(descriptor), parse_shape(value_after(header, "shape"))};
  const std::string order = value_after(header, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    bad_header();
  }
  const Bytes data = content.subspan(start + length);
  if (data.size() < type.byte_size()) {
    throw InputError("it is cut off: {} needs {} bytes, and {} are there; copy it again",
                     type.describe(), type.byte_size(), data.size());
  }
  Tensor tensor = Tensor::from_bytes(type, data.first(type.byte_size()), std::move(owner));
  if (descriptor[0] == '>') {
    tensor = swap_bytes(tensor);
  }
  return order.starts_with("True") ? from_column_major(tensor) : tensor;
}

TensorSet parse_npz(Bytes content, const std::shared_ptr<const void>& owner) {
  constexpr std::string_view suffix = ".npy";
  TensorSet arrays;
  for (const ZipEntry& entry : parse_zip(content)) {
    if (!entry.name.ends_with(suffix)) {
      throw InputError("it is a zip file that holds \"{}\", not arrays from numpy.savez",
                       entry.name);
    }
    const std::string name = entry.name.substr(0, entry.name.size() - suffix.size());
    try {
      arrays.push_back({name, parse_npy(entry.content, entry.owner ? entry.owner : owner)});
    } catch (const InputError& error) {
      throw InputError("array \"{}\": {}", name, error.what());
    }
  }
  return arrays;
}

TensorSet read_arrays(const Path& file) {
  const auto mapping = std::make_shared<os::MappedFile>(file);
  try {
    if (as_text(mapping->bytes()).starts_with("PK")) {
      return parse_npz(mapping->bytes(), mapping);
    }
    return {{"", parse_npy(mapping->bytes(), mapping)}};
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  }
}

void write_npy(const Path& file, const Tensor& tensor) {
  const Tensor stored = storable(tensor);
  os::AtomicFile out(file);
  out.write(header_of(stored));
  out.write(stored.bytes());
  out.commit();
}

void write_npz(const Path& file, const TensorSet& tensors) {
  ZipWriter zip(file);
  for (const auto& [name, tensor] : tensors) {
    const Tensor stored = storable(tensor);
    zip.add(name + ".npy", {as_bytes(header_of(stored)), stored.bytes()});
  }
  zip.commit();
}

}  // namespace runoff
