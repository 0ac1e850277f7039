#include "os/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "os/linux/descriptor.h"

namespace runoff::os {
namespace {

// Unlike a file in /dev/shm, this has no size limit in a container and cannot be left behind.
Descriptor open_in_memory(const Path& path) {
  Descriptor memory(memfd_create("runoff", MFD_CLOEXEC));
  const std::string target = text("/proc/{}/fd/{}", getpid(), memory.get());
  const bool reachable = Descriptor(open(target.c_str(), O_RDONLY | O_CLOEXEC)).get() >= 0;
  return reachable && symlink(target.c_str(), path.c_str()) == 0 ? std::move(memory) : Descriptor();
}

}  // namespace

SharedMemory::SharedMemory(Path path, size_t size) : path_(std::move(path)) {
  Descriptor file = open_in_memory(path_);
  if (file.get() < 0) {
    file =
        Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  }
  void* memory = MAP_FAILED;
  // Reserved now, since a mapping that finds no room later raises SIGBUS.
  errno = file.get() < 0 ? errno : posix_fallocate(file.get(), 0, static_cast<off_t>(size));
  if (errno == 0) {
    memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  }
  if (memory == MAP_FAILED) {
    const std::string cause = errno_text();
    unlink(path_.c_str());
    throw SystemError("cannot share {} of memory with a worker: {}",
                      format_bytes(static_cast<double>(size)), cause);
  }
  bytes_ = {static_cast<std::byte*>(memory), size};
  handle_ = file.release();
}

SharedMemory::~SharedMemory() {
  munmap(bytes_.data(), bytes_.size());
  unlink(path_.c_str());
  close(static_cast<int>(handle_));
}

}  // namespace runoff::os
