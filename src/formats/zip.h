// The part of the zip format that NumPy uses: stored and deflated entries, with zip64.
#pragma once

#include <string>
#include <vector>

#include "os/file.h"

namespace runoff {

inline constexpr uint64_t max_zip_entries = 65535;
inline constexpr uint64_t max_inflated_bytes = uint64_t{8} << 30U;

struct ZipEntry {
  std::string name;
  Bytes content;
  // Holds an inflated entry. A stored one points into the archive.
  std::shared_ptr<const void> owner;
};

// Throws InputError for a damaged archive, or one that inflates past the limit.
std::vector<ZipEntry> parse_zip(Bytes archive);

// Writes entries uncompressed. Each is the concatenation of its parts.
class ZipWriter {
 public:
  explicit ZipWriter(const Path& path) : file_(path) {}

  void add(const std::string& name, const std::vector<Bytes>& parts);
  void commit();

 private:
  os::AtomicFile file_;
  std::string directory_;
  uint64_t offset_ = 0;
  uint64_t entries_ = 0;
};

// The little-endian number of `width` bytes at `offset`. Throws InputError past the end.
uint64_t read_little_endian(Bytes bytes, uint64_t offset, size_t width);
std::string little_endian(uint64_t value, size_t width);

}  // namespace runoff
