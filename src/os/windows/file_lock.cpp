#include "os/file_lock.h"

#include "os/windows/win32.h"

namespace runoff::os {

FileLock::FileLock(const Path& path)
    : handle_(as_number(open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS).release())) {
  if (handle_ == 0) {
    const std::string cause = error_text();
    throw SystemError("cannot open {}: {}", path.string(), cause);
  }
}

FileLock::~FileLock() {
  UnlockFile(as_handle(handle_), 0, 0, 1, 0);
  CloseHandle(as_handle(handle_));
}

bool FileLock::try_take() const {
  // A second lock fails even for its own holder.
  UnlockFile(as_handle(handle_), 0, 0, 1, 0);
  return LockFile(as_handle(handle_), 0, 0, 1, 0) != 0 || GetLastError() != ERROR_LOCK_VIOLATION;
}

}  // namespace runoff::os
