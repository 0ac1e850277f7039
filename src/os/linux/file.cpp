#include "os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <random>

#include "os/environment.h"
#include "os/linux/descriptor.h"

namespace runoff::os {
namespace {

constexpr mode_t ordinary_mode = 0666;

[[noreturn]] void fail_to_write(const Path& path) {
  const bool full = errno == ENOSPC || errno == EDQUOT;
  throw SystemError("cannot write {}: {}{}", path.string(), errno_text(),
                    full ? "; free some space" : "");
}

int64_t modified_ns(const struct stat& facts) {
  return facts.st_mtim.tv_sec * std::nano::den + facts.st_mtim.tv_nsec;
}

}  // namespace

MappedFile::MappedFile(const Path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts {};
  if (file.get() < 0 || fstat(file.get(), &facts) != 0) {
    throw InputError("cannot read {}: {}", path.string(), errno_text());
  }
  if (!S_ISREG(facts.st_mode)) {
    throw InputError("{} is {}; give a file", path.string(),
                     S_ISDIR(facts.st_mode) ? "a folder" : "a pipe or a device");
  }
  path_ = std::filesystem::absolute(path);
  identity_ = {facts.st_dev, facts.st_ino};
  modified_ns_ = modified_ns(facts);
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) {
    return;
  }
  const void* memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) {
    throw SystemError("cannot map {}: {}", path.string(), errno_text());
  }
  bytes_ = {static_cast<const std::byte*>(memory), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) {
    munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
  }
}

void MappedFile::release(Bytes part) const {
  if (part.empty()) {
    return;
  }
  // One fault maps its neighbours too, up to a huge page's worth.
  constexpr size_t reach = size_t{2} << 20U;
  const auto offset = static_cast<size_t>(part.data() - bytes_.data());
  const size_t first = offset < reach ? 0 : (offset / reach - 1) * reach;
  const size_t end = std::min(bytes_.size(), offset + part.size() + reach);
  madvise(const_cast<std::byte*>(bytes_.data()) + first, end - first, MADV_DONTNEED);
}

void MappedFile::require_unchanged() const {
  struct stat facts {};
  if (stat(path_.c_str(), &facts) == 0 &&
      identity_ == std::pair<uint64_t, uint64_t>(facts.st_dev, facts.st_ino)) {
    require_same(facts.st_size, modified_ns(facts));
  }
}

WritableFile::WritableFile(const Path& path)
    : path_(path), handle_(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, ordinary_mode)) {
  if (handle_ < 0) {
    fail_to_write(path_);
  }
}

WritableFile::~WritableFile() {
  close(static_cast<int>(handle_));
}

void WritableFile::write_at(uint64_t offset, Bytes data) {
  const int file = static_cast<int>(handle_);
  if (lseek(file, static_cast<off_t>(offset), SEEK_SET) < 0 || !write_all(file, as_text(data))) {
    fail_to_write(path_);
  }
}

AtomicFile::AtomicFile(const Path& path) : path_(path) {
  struct stat facts {};
  const bool exists = stat(path.c_str(), &facts) == 0;
  // A name that cannot be made would otherwise fail only at the rename.
  if (!exists && (errno != ENOENT || path.empty())) {
    fail_to_write(path);
  }
  if (exists && !S_ISREG(facts.st_mode)) {
    handle_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // A link keeps pointing where it did.
    path_ = exists ? std::filesystem::canonical(path) : path;
    temporary_ = path_.parent_path() / text(".runoff-{:08x}.tmp", std::random_device()());
    handle_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                   exists ? facts.st_mode & ALLPERMS : ordinary_mode);
    if (exists && handle_ >= 0) {
      fchmod(static_cast<int>(handle_), facts.st_mode & ALLPERMS);  // Undoes the umask.
    }
  }
  if (handle_ < 0) {
    fail_to_write(path);
  }
}

AtomicFile::~AtomicFile() {
  close(static_cast<int>(handle_));
  if (!temporary_.empty()) {
    unlink(temporary_.c_str());
  }
}

void AtomicFile::write(Bytes data) {
  if (!write_all(static_cast<int>(handle_), as_text(data))) {
    fail_to_write(path_);
  }
}

void AtomicFile::commit() {
  if (temporary_.empty()) {
    return;
  }
  if (fsync(static_cast<int>(handle_)) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_to_write(path_);
  }
  temporary_.clear();
}

Path absolute_path(const Path& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

Path tidied(const Path& path) {
  return absolute_path(path).lexically_normal();
}

Path resolved(const Path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(absolute_path(path), ignored);
}

Path temporary_root() {
  const std::string folder = variable("TMPDIR");
  return folder.empty() ? "/tmp" : folder;
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  std::string pattern = std::filesystem::absolute(parent / "runoff-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) {
    throw SystemError(
        "cannot make a temporary folder in {}: {}{}", parent.string(), errno_text(),
        parent == temporary_root() ? "; set TMPDIR to a folder that you can write to" : "");
  }
  path_ = pattern;
}

}  // namespace runoff::os
