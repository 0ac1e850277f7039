// The parts of file.h that are the same on every system.
#include "os/file.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/sha256.h"
#include "os/interrupt.h"

namespace runoff::os {

void read_chunks(const Path& path, const std::function<void(std::string_view)>& consume) {
  std::ifstream file(path, std::ios::binary);
  std::string buffer(size_t{1} << 18U, '\0');
  while (file) {
    throw_if_interrupted();
    file.read(buffer.data(), std::ssize(buffer));
    consume({buffer.data(), static_cast<size_t>(file.gcount())});
  }
  if (!file.eof()) {
    throw InputError("cannot read {}; check the path and its permissions", path.string());
  }
}

std::string read_text_or_empty(const Path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::string file_sha256(const Path& path) {
  Sha256 hash;
  read_chunks(path, [&](std::string_view chunk) { hash.update(chunk); });
  return hash.finish();
}

void MappedFile::require_same(uint64_t size, int64_t modified_ns) const {
  if (size != bytes_.size() || modified_ns != modified_ns_) {
    throw InputError(
        "{} changed while it was in use; load it again, and replace such a file by renaming "
        "another over it",
        path_.string());
  }
}

void AtomicFile::append_file(const Path& source) {
  read_chunks(source, [&](std::string_view chunk) { write(chunk); });
}

void write_atomically(const Path& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content);
  file.commit();
}

void require_writable(const Path& path) {
  std::error_code ignored;
  // Opening a pipe only to close it would end its reader.
  if (std::filesystem::is_fifo(path, ignored)) {
    return;
  }
  try {
    const AtomicFile trial(path);
  } catch (const SystemError& error) {
    throw InputError("{}; choose a file in a folder that you can write to", error.what());
  }
}

std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace runoff::os
