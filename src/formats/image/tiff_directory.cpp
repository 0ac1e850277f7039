#include "formats/image/tiff_directory.h"

namespace runoff::image {
namespace {

constexpr uint16_t orientation_tag = 274;
constexpr uint64_t entry_bytes = 12;

// Of BYTE, SHORT and LONG.
size_t integer_bytes(uint32_t type) {
  return type == 1 ? 1 : type == 3 ? 2 : type == 4 ? 4 : 0;
}

}  // namespace

TiffDirectory::TiffDirectory(Bytes file) : reader_{file, "TIFF", as_text(file).starts_with("MM")} {
  const uint64_t start = reader_.number(4, 4);
  const uint32_t entries = reader_.number(start, 2);
  for (uint64_t index = 0; index < entries; ++index) {
    const uint64_t entry = start + 2 + index * entry_bytes;
    Field field{reader_.number(entry + 4, 4), integer_bytes(reader_.number(entry + 2, 2)),
                entry + 8};
    // Values that fit take the place of their offset.
    if (field.count * uint64_t{field.value_bytes} > 4) {
      field.offset = reader_.number(field.offset, 4);
    }
    if (field.value_bytes != 0) {
      fields_.emplace(reader_.number(entry, 2), field);
    }
  }
}

uint32_t TiffDirectory::count(uint16_t tag) const {
  const auto found = fields_.find(tag);
  return found == fields_.end() ? 0 : found->second.count;
}

uint32_t TiffDirectory::value(uint16_t tag, uint64_t index) const {
  if (index >= count(tag)) {
    fail_damaged("TIFF", text("tag {} lacks a value", tag));
  }
  const Field& field = fields_.at(tag);
  return reader_.number(field.offset + index * field.value_bytes, field.value_bytes);
}

uint32_t TiffDirectory::value_or(uint16_t tag, uint32_t fallback) const {
  return count(tag) == 0 ? fallback : value(tag);
}

int TiffDirectory::orientation() const {
  const uint32_t stated = value_or(orientation_tag, 1);
  return stated >= 1 && stated <= 8 ? static_cast<int>(stated) : 1;
}

int exif_orientation(Bytes block) {
  try {
    return TiffDirectory(block).orientation();
  } catch (const InputError&) {
    return 1;
  }
}

}  // namespace runoff::image
