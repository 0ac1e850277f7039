#include "formats/onnx_tensor.h"

#include <algorithm>
#include <climits>

namespace runoff::onnx {
namespace {

Bytes bytes_of(protozero::data_view view) {
  return as_bytes({view.data(), view.size()});
}

// Joins the values of the typed fields. Every type narrower than 64 bits is held there as the low
// bits of an integer, so cutting each value to the element's size serves them all.
Tensor decode_typed_fields(protozero::data_view bytes, const TensorType& type,
                           const std::string& name) {
  const size_t element_size = dtype_size(type.dtype);
  std::string elements;
  const auto add = [&](auto value) {
    elements.append(reinterpret_cast<const char*>(&value), std::min(element_size, sizeof value));
  };
  try {
    for (Message message(bytes); message.next();) {
      switch (message.tag_and_type()) {
        case bytes_field(float_data):
        case bytes_field(double_data):
          elements += message.get_string();
          break;
        case float_field(float_data):
          add(message.get_float());
          break;
        case double_field(double_data):
          add(message.get_double());
          break;
        case bytes_field(int32_data):
        case bytes_field(int64_data):
        case bytes_field(uint64_data):
          for (const uint64_t value : message.get_packed_uint64()) {
            add(value);
          }
          break;
        case number_field(int32_data):
        case number_field(int64_data):
        case number_field(uint64_data):
          add(message.get_uint64());
          break;
        default:
          message.skip();
      }
    }
  } catch (const protozero::exception&) {
    throw InputError("the values of tensor \"{}\" are damaged", name);
  }
  return Tensor::from_bytes(type, as_bytes(elements), nullptr).clone();
}

// A file holds two or four of the narrowest elements in a byte, the first in its low bits.
TensorType packed_type(const TensorType& type) {
  const int bits = narrow_bits(type.dtype);
  if (bits == 0 || bits == CHAR_BIT) {
    return type;
  }
  return {DType::uint8, {divide_up(element_count(type.shape), CHAR_BIT / bits)}};
}

Tensor unpack(const Tensor& packed, const TensorType& type) {
  if (packed.type() == type) {
    return packed;
  }
  const auto bits = static_cast<unsigned>(narrow_bits(type.dtype));
  const bool is_signed = type.dtype == DType::int4 || type.dtype == DType::int2;
  const unsigned sign = is_signed ? 1U << (bits - 1) : 0;
  Tensor elements(type.dtype, type.shape);
  const auto count = static_cast<size_t>(elements.size());
  for (size_t index = 0; index < count; ++index) {
    const unsigned byte = packed.data<uint8_t>()[index * bits / CHAR_BIT];
    const unsigned code = (byte >> (index * bits % CHAR_BIT)) & ((1U << bits) - 1);
    elements.data<uint8_t>()[index] = static_cast<uint8_t>((code ^ sign) - sign);
  }
  return elements;
}

std::shared_ptr<const os::MappedFile> open_data_file(const std::string& location,
                                                     Storage& storage) {
  const Path relative(location);
  std::string slashes = location;
  std::ranges::replace(slashes, '\\', '/');
  if (location.empty() || slashes[0] == '/' || relative.has_root_name() ||
      contains("/" + slashes + "/", "/../") || location.find('\0') != std::string::npos) {
    throw InputError(
        "its weights are said to be in \"{}\", outside the model's folder; save the model again "
        "with its data file beside it",
        location);
  }
  if (!storage.file) {
    throw InputError("a model in memory cannot have external weights");
  }
  auto& file = storage.data_files[location];
  if (!file.content) {
    Path data = storage.path.parent_path() / relative;
    if (!os::is_file(data)) {
      data = os::resolved(storage.path).parent_path() / relative;
    }
    if (!os::is_file(data)) {
      throw InputError("its weights file \"{}\" is missing; copy it next to the model", location);
    }
    file = {os::resolved(data), std::make_shared<os::MappedFile>(data)};
  }
  return file.content;
}

Bytes external_part(Bytes whole, std::map<std::string, std::string>& place, size_t expected) {
  const auto number = [&](const char* key, size_t fallback) {
    return place.contains(key) ? static_cast<size_t>(parse_integer(place[key]).value_or(-1))
                               : fallback;
  };
  const size_t offset = number("offset", 0);
  const size_t length = number("length", expected);
  if (offset > whole.size() || length > whole.size() - offset) {
    throw InputError("its weights file \"{}\" is shorter than the model says; copy it again",
                     place["location"]);
  }
  return whole.subspan(offset, length);
}

}  // namespace

void append_integers(Message& message, std::vector<int64_t>& values) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    values.push_back(message.get_int64());
    return;
  }
  for (const int64_t value : message.get_packed_int64()) {
    values.push_back(value);
  }
}

void append_floats(Message& message, std::vector<float>& values) {
  if (message.wire_type() == protozero::pbf_wire_type::fixed32) {
    values.push_back(message.get_float());
    return;
  }
  const protozero::data_view packed = message.get_view();
  for (size_t at = 0; at + sizeof(float) <= packed.size(); at += sizeof(float)) {
    std::memcpy(&values.emplace_back(), packed.data() + at, sizeof(float));
  }
}

std::pair<std::string, std::string> parse_string_entry(Message message) {
  std::pair<std::string, std::string> entry;
  while (message.next()) {
    if (message.tag_and_type() == bytes_field(1)) {
      entry.first = message.get_string();
    } else if (message.tag_and_type() == bytes_field(2)) {
      entry.second = message.get_string();
    } else {
      message.skip();
    }
  }
  return entry;
}

std::pair<std::string, StoredTensor> parse_tensor(protozero::data_view bytes, Storage& storage) {
  std::string name;
  TensorType type;
  std::optional<Bytes> raw;
  Bytes packed_floats;
  std::map<std::string, std::string> place;
  bool external = false;
  for (Message message(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case number_field(dims):
      case bytes_field(dims):
        append_integers(message, type.shape);
        break;
      case number_field(data_type):
        type.dtype = static_cast<DType>(message.get_int32());
        break;
      case bytes_field(tensor_name):
        name = message.get_string();
        break;
      case bytes_field(raw_data):
        raw = bytes_of(message.get_view());
        break;
      case bytes_field(float_data):
        packed_floats = bytes_of(message.get_view());
        break;
      case bytes_field(external_data):
        place.insert(parse_string_entry(message.get_message()));
        break;
      case number_field(data_location):
        external = message.get_int32() == 1;
        break;
      default:
        message.skip();
    }
  }

  const TensorType packed = packed_type(type);
  const size_t byte_size = packed.byte_size();
  std::shared_ptr<const os::MappedFile> file = storage.file;
  if (external) {
    file = open_data_file(place["location"], storage);
    raw = external_part(file->bytes(), place, byte_size);
  } else if (!raw && type.dtype == DType::float32 && packed_floats.size() == byte_size) {
    raw = packed_floats;
  }
  const bool is_held = dtype_size(type.dtype) != 0;
  // A typed field takes at least a byte for each element.
  if (is_held && (raw ? raw->size() != byte_size
                      : static_cast<size_t>(element_count(packed.shape)) > bytes.size())) {
    throw InputError(
        "tensor \"{}\" is declared as {}, which is not what is stored; export the "
        "model again",
        name, type.describe());
  }

  StoredTensor stored{.type = type, .raw = raw.value_or(Bytes())};
  stored.load = [=] {
    if (!is_held) {
      throw UnsupportedError("tensor \"{}\" has type {}", name, dtype_name(type.dtype));
    }
    if (file) {
      file->require_unchanged();
    }
    return unpack(
        raw ? Tensor::from_bytes(packed, *raw, file) : decode_typed_fields(bytes, packed, name),
        type);
  };
  if (file) {
    stored.release = [file](Bytes part) { file->release(part); };
    stored.require_unchanged = [file] { file->require_unchanged(); };
  }
  return {name, std::move(stored)};
}

}  // namespace runoff::onnx
