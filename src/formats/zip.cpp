#include "formats/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

namespace runoff {
namespace {

// Signatures and offsets are from PKWARE's APPNOTE, section 4.3.
constexpr std::string_view local_signature = "PK\x03\x04";
constexpr std::string_view central_signature = "PK\x01\x02";
constexpr std::string_view end_signature = "PK\x05\x06";
constexpr std::string_view end64_signature = "PK\x06\x06";
constexpr std::string_view locator_signature = "PK\x06\x07";
constexpr size_t local_size = 30;
constexpr size_t central_size = 46;
constexpr size_t locator_size = 20;
constexpr uint64_t see_zip64 = 0xFFFFFFFF;
constexpr uint64_t zip64_field = 1;
constexpr uint64_t zip64_version = 45;
constexpr uint64_t method_stored = 0;
constexpr uint64_t method_deflated = 8;
constexpr uint64_t best_deflate_ratio = 1032;

[[noreturn]] void damaged() {
  throw InputError("it is cut off or damaged; save or copy it again");
}

Bytes part_of(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    damaged();
  }
  return bytes.subspan(offset, size);
}

Bytes record_at(Bytes archive, uint64_t offset, std::string_view signature) {
  if (as_text(part_of(archive, offset, signature.size())) != signature) {
    damaged();
  }
  return archive.subspan(offset);
}

uint64_t checksum(uint64_t so_far, Bytes bytes) {
  return bytes.empty()
             ? so_far
             : crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

struct Listing {
  std::string name;
  uint64_t method;
  uint64_t crc;
  uint64_t packed_size;
  uint64_t size;
  uint64_t offset;
};

void apply_zip64(Bytes extra, Listing& listing) {
  while (extra.size() >= 4) {
    const Bytes field = part_of(extra, 4, read_little_endian(extra, 2, 2));
    size_t at = 0;
    for (uint64_t* value : {&listing.size, &listing.packed_size, &listing.offset}) {
      if (read_little_endian(extra, 0, 2) == zip64_field && *value == see_zip64) {
        *value = read_little_endian(field, at, 8);
        at += 8;
      }
    }
    extra = extra.subspan(4 + field.size());
  }
}

std::vector<Listing> read_directory(Bytes archive) {
  const size_t end = as_text(archive).rfind(end_signature);
  const Bytes record = record_at(archive, end, end_signature);
  uint64_t count = read_little_endian(record, 10, 2);
  uint64_t offset = read_little_endian(record, 16, 4);
  if (end >= locator_size &&
      as_text(archive).substr(end - locator_size).starts_with(locator_signature)) {
    const Bytes wide =
        record_at(archive, read_little_endian(archive, end - locator_size + 8, 8), end64_signature);
    count = read_little_endian(wide, 32, 8);
    offset = read_little_endian(wide, 48, 8);
  }
  if (count > max_zip_entries) {
    throw InputError("it holds {} entries; the limit is {}", count, max_zip_entries);
  }
  std::vector<Listing> listings;
  while (listings.size() < count) {
    const Bytes entry = record_at(archive, offset, central_signature);
    const auto number = [&](size_t at, size_t width) {
      return read_little_endian(entry, at, width);
    };
    const Bytes name = part_of(entry, central_size, number(28, 2));
    const Bytes extra = part_of(entry, central_size + name.size(), number(30, 2));
    listings.push_back({std::string(as_text(name)), number(10, 2), number(16, 4), number(20, 4),
                        number(24, 4), number(42, 4)});
    apply_zip64(extra, listings.back());
    offset += central_size + name.size() + extra.size() + number(32, 2);
  }
  return listings;
}

std::shared_ptr<std::byte> inflate_all(Bytes packed, uint64_t size) {
  constexpr uint64_t most_at_once = uint64_t{1} << 30U;
  if (size / best_deflate_ratio > packed.size()) {
    damaged();
  }
  auto memory = allocate_aligned(size);
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.next_out = reinterpret_cast<Bytef*>(memory.get());
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, most_at_once);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, most_at_once);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || stream.total_out != size) {
    damaged();
  }
  return memory;
}

}  // namespace

uint64_t read_little_endian(Bytes bytes, uint64_t offset, size_t width) {
  const Bytes digits = part_of(bytes, offset, width);
  uint64_t value = 0;
  for (size_t at = width; at-- > 0;) {
    value = value << 8U | std::to_integer<uint64_t>(digits[at]);
  }
  return value;
}

std::string little_endian(uint64_t value, size_t width) {
  std::string digits;
  for (; digits.size() < width; value >>= 8U) {
    digits += static_cast<char>(value);
  }
  return digits;
}

std::vector<ZipEntry> parse_zip(Bytes archive) {
  const std::vector<Listing> listings = read_directory(archive);
  uint64_t room = max_inflated_bytes;
  uint64_t packed_room = archive.size();
  for (const Listing& listing : listings) {
    // Entries that share their bytes would make a small file take long.
    if (listing.packed_size > packed_room) {
      damaged();
    }
    packed_room -= listing.packed_size;
    if (listing.size > room) {
      throw InputError("it unpacks to more than the limit of 8 GiB; split it into .npy files");
    }
    room -= listing.size;
  }
  std::vector<ZipEntry> entries;
  for (const Listing& listing : listings) {
    const Bytes local = record_at(archive, listing.offset, local_signature);
    const uint64_t start =
        local_size + read_little_endian(local, 26, 2) + read_little_endian(local, 28, 2);
    ZipEntry entry{listing.name, part_of(local, start, listing.packed_size), nullptr};
    if (listing.method == method_deflated) {
      const auto memory = inflate_all(entry.content, listing.size);
      entry = {listing.name, {memory.get(), listing.size}, memory};
    } else if (listing.method != method_stored) {
      throw InputError("it uses compression method {}; save it with numpy.savez", listing.method);
    }
    if (checksum(0, entry.content) != listing.crc) {
      damaged();
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

void ZipWriter::add(const std::string& name, const std::vector<Bytes>& parts) {
  constexpr uint64_t utf8_names = 0x800;
  constexpr uint64_t first_of_1980 = 0x00210000;
  if (name.size() > UINT16_MAX) {
    throw InputError("a name of {} bytes does not fit a zip file", name.size());
  }
  uint64_t size = 0;
  uint64_t crc = 0;
  for (const Bytes part : parts) {
    size += part.size();
    crc = checksum(crc, part);
  }
  const std::string shared = little_endian(zip64_version, 2) + little_endian(utf8_names, 2) +
                             little_endian(method_stored, 2) + little_endian(first_of_1980, 4) +
                             little_endian(crc, 4) + little_endian(see_zip64, 4) +
                             little_endian(see_zip64, 4) + little_endian(name.size(), 2);
  const auto extra = [](const std::string& values) {
    return little_endian(zip64_field, 2) + little_endian(values.size(), 2) + values;
  };
  const std::string sizes = little_endian(size, 8) + little_endian(size, 8);
  const std::string local_extra = extra(sizes);
  const std::string central_extra = extra(sizes + little_endian(offset_, 8));
  const std::string local = std::string(local_signature) + shared +
                            little_endian(local_extra.size(), 2) + name + local_extra;
  directory_ += std::string(central_signature) + little_endian(zip64_version, 2) + shared +
                little_endian(central_extra.size(), 2) + std::string(10, '\0') +
                little_endian(see_zip64, 4) + name + central_extra;
  file_.write(local);
  for (const Bytes part : parts) {
    file_.write(part);
  }
  offset_ += local.size() + size;
  ++entries_;
}

void ZipWriter::commit() {
  constexpr uint64_t end64_rest = 44;
  constexpr size_t end_rest = 18;
  // NumPy recognises an empty archive only by this plain record.
  if (entries_ == 0) {
    file_.write(std::string(end_signature) + std::string(end_rest, '\0'));
    file_.commit();
    return;
  }
  file_.write(directory_);
  file_.write(std::string(end64_signature) + little_endian(end64_rest, 8) +
              little_endian(zip64_version, 2) + little_endian(zip64_version, 2) +
              std::string(8, '\0') + little_endian(entries_, 8) + little_endian(entries_, 8) +
              little_endian(directory_.size(), 8) + little_endian(offset_, 8));
  file_.write(std::string(locator_signature) + std::string(4, '\0') +
              little_endian(offset_ + directory_.size(), 8) + little_endian(1, 4));
  file_.write(std::string(end_signature) + std::string(4, '\0') + std::string(12, '\xFF') +
              std::string(2, '\0'));
  file_.commit();
}

}  // namespace runoff
