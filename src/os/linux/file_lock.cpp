#include "os/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include "os/linux/descriptor.h"

namespace runoff::os {

FileLock::FileLock(const Path& path)
    : handle_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (handle_ < 0) {
    throw SystemError("cannot open {}: {}", path.string(), errno_text());
  }
}

FileLock::~FileLock() {
  close(static_cast<int>(handle_));
}

bool FileLock::try_take() const {
  return flock(static_cast<int>(handle_), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace runoff::os
