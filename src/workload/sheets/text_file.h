// A text file of any size, in the encodings that spreadsheets save.
#pragma once

#include "os/file.h"

namespace runoff {

class TextFile {
 public:
  explicit TextFile(const Path& path);
  // For text in memory, which must outlive it.
  TextFile(std::string_view content, std::string name);
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  const std::string& name() const { return name_; }
  // Without a byte order mark. UTF-16 has become UTF-8.
  std::string_view content() const { return content_; }
  // Gives back the memory of all but the last `unread` bytes, if that is worth it.
  void forget_before(size_t unread);
  // At least as many as it has rows.
  int64_t count_lines();

 private:
  void decode();

  std::string name_;
  std::unique_ptr<os::MappedFile> mapped_;
  std::string decoded_;
  std::string_view content_;
  size_t forgotten_ = 0;
};

// Text that is not UTF-8 is taken for Windows-1252, in which Excel saves in western Europe.
std::string as_utf8(std::string_view cell);

}  // namespace runoff
