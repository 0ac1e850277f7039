// Tensors on their way between processes, in files.
#pragma once

#include <map>

#include "os/file.h"

namespace runoff {

struct TensorPlace {
  std::string name;
  TensorType type;
  std::string file;
  uint64_t offset = 0;

  bool operator==(const TensorPlace&) const = default;
};

// The inputs of one call.
using PlacedSample = std::vector<TensorPlace>;

class TensorWriter {
 public:
  explicit TensorWriter(const Path& path) : path_(path), file_(path) {}

  PlacedSample append(const TensorSet& tensors);
  // The next tensor overwrites the first.
  void rewind() { end_ = 0; }

 private:
  Path path_;
  os::WritableFile file_;
  uint64_t end_ = 0;
};

// Maps each file once.
class TensorReader {
 public:
  // Throws Error if a tensor does not lie within its file.
  TensorSet read(const PlacedSample& places);
  void release(const std::string& file) { files_.erase(file); }

 private:
  std::map<std::string, std::shared_ptr<os::MappedFile>> files_;
};

}  // namespace runoff
