// Memory that another process opens as a file.
#pragma once

#include "os/file.h"

namespace runoff::os {

// It stays off the disk where the system allows that. The name goes when the object does.
class SharedMemory {
 public:
  // Throws SystemError if there is no room.
  SharedMemory(Path path, size_t size);
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  const Path& path() const { return path_; }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  Path path_;
  intptr_t handle_ = -1;
  std::span<std::byte> bytes_;
};

}  // namespace runoff::os
