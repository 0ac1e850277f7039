// A lock between processes, which goes with its holder however that ends.
#pragma once

#include "os/file.h"

namespace runoff::os {

class FileLock {
 public:
  // Makes the file if need be. Throws SystemError.
  explicit FileLock(const Path& path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  // False while another holds it. On a file system without locks it is always had.
  bool try_take() const;

 private:
  intptr_t handle_;
};

}  // namespace runoff::os
