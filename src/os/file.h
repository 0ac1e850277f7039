// Files: mapped for reading, written atomically, and temporary.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/tensor.h"

namespace runoff {

using Path = std::filesystem::path;

namespace os {

// A whole file, read-only. Pages cost memory only once they are touched.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  Bytes bytes() const { return bytes_; }
  // Gives back the memory of a part that was read. It stays readable.
  void release(Bytes part) const;
  // Throws InputError if the file has been overwritten. One that was replaced by a rename, or
  // deleted, still reads as it did.
  void require_unchanged() const;

 private:
  void require_same(uint64_t size, int64_t modified_ns) const;

  Bytes bytes_;
  Path path_;
  std::pair<uint64_t, uint64_t> identity_;
  int64_t modified_ns_ = 0;
};

// A file open for writing at any offset.
class WritableFile {
 public:
  explicit WritableFile(const Path& path);
  ~WritableFile();
  WritableFile(const WritableFile&) = delete;
  WritableFile& operator=(const WritableFile&) = delete;

  void write_at(uint64_t offset, Bytes data);

 private:
  Path path_;
  intptr_t handle_;
};

// Replaces a file all at once on commit(). Until then, and on any error, the old file stands.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(Bytes data);
  void write(std::string_view data) { write(as_bytes(data)); }
  void append_file(const Path& source);
  void commit();

 private:
  Path path_;
  Path temporary_;  // Empty when the target is a device or a pipe, which is written directly.
  intptr_t handle_ = -1;
};

// Where the system keeps temporary files. It need not exist.
Path temporary_root();

// A private folder that goes, with its contents, when the object does.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const Path& parent = temporary_root());
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// Reads a file in pieces, in constant memory.
void read_chunks(const Path& path, const std::function<void(std::string_view)>& consume);
// A small text file, or "" if it cannot be read.
std::string read_text_or_empty(const Path& path);
std::string file_sha256(const Path& path);
void write_atomically(const Path& path, std::string_view content);
// Throws InputError now if the file could not be written later.
void require_writable(const Path& path);
// For std::filesystem's functions, which under MinGW lose the \\server of a share. The second also
// drops "." and "..", without a look at the disk.
Path absolute_path(const Path& path);
Path tidied(const Path& path);
// Absolute and without links, so that two names of a file compare equal. It need not exist.
Path resolved(const Path& path);
// A folder's entries by name; none if it cannot be read.
std::vector<Path> list_folder(const Path& folder);
// Unlike std::filesystem's, these answer false where access is denied.
bool is_file(const Path& path);
bool is_folder(const Path& path);

}  // namespace os
}  // namespace runoff
