#include "os/file.h"

#include <random>

#include "os/windows/win32.h"

namespace runoff::os {
namespace {

[[noreturn]] void fail_to_write(const Path& path, DWORD code = GetLastError()) {
  const bool is_full = code == ERROR_DISK_FULL || code == ERROR_HANDLE_DISK_FULL;
  const bool is_held = code == ERROR_SHARING_VIOLATION || code == ERROR_USER_MAPPED_FILE;
  throw SystemError("cannot write {}: {}{}", path.string(), error_text(code),
                    is_full   ? "; free some space"
                    : is_held ? "; close the program that has it open"
                              : "");
}

std::pair<uint64_t, uint64_t> identity_of(const BY_HANDLE_FILE_INFORMATION& facts) {
  return {facts.dwVolumeSerialNumber, ticks_of({facts.nFileIndexLow, facts.nFileIndexHigh})};
}

uint64_t size_of(const BY_HANDLE_FILE_INFORMATION& facts) {
  return ticks_of({facts.nFileSizeLow, facts.nFileSizeHigh});
}

int64_t modified_ns(const BY_HANDLE_FILE_INFORMATION& facts) {
  return static_cast<int64_t>(ticks_of(facts.ftLastWriteTime) * 100);
}

Path random_name(const char* prefix, const char* suffix) {
  return text("{}{:08x}{}", prefix, std::random_device()(), suffix);
}

// As on Linux, whoever has the old file open keeps it. It needs NTFS and Windows 10 1607.
bool rename_over_open_file(const Path& source, const Path& target) {
  constexpr auto file_rename_info_ex = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD replace_with_posix_semantics = 3;
  const Handle file = open_file(source, DELETE, OPEN_EXISTING);
  const size_t name_bytes = target.native().size() * sizeof(wchar_t);
  std::vector<char> request(sizeof(FILE_RENAME_INFO) + name_bytes);
  std::memcpy(request.data(), &replace_with_posix_semantics, sizeof(DWORD));
  reinterpret_cast<FILE_RENAME_INFO*>(request.data())->FileNameLength = name_bytes;
  std::memcpy(&request[offsetof(FILE_RENAME_INFO, FileName)], target.c_str(), name_bytes);
  return SetFileInformationByHandle(file.get(), file_rename_info_ex, request.data(),
                                    request.size()) != 0;
}

// Elsewhere an open file can still be renamed, which leaves a moment in which neither has the name.
bool rename_past_open_file(const Path& source, const Path& target) {
  const Path aside = target.parent_path() / random_name(".runoff-", ".old");
  if (MoveFileExW(target.c_str(), aside.c_str(), 0) == 0) {
    return false;
  }
  if (MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_WRITE_THROUGH) == 0) {
    MoveFileExW(aside.c_str(), target.c_str(), 0);
    return false;
  }
  DeleteFileW(aside.c_str());
  return true;
}

void replace_file(const Path& source, const Path& target) {
  // Virus scanners and indexers hold a new file for a moment.
  for (DWORD pause_ms = 1;; pause_ms *= 2) {
    if (MoveFileExW(source.c_str(), target.c_str(),
                    MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0) {
      return;
    }
    const DWORD code = GetLastError();
    if (code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION) {
      fail_to_write(target, code);
    }
    if (rename_over_open_file(source, target) ||
        (pause_ms > 50 && rename_past_open_file(source, target))) {
      return;
    }
    if (pause_ms > 500) {
      fail_to_write(target, ERROR_SHARING_VIOLATION);
    }
    Sleep(pause_ms);
  }
}

}  // namespace

MappedFile::MappedFile(const Path& path) {
  if (is_folder(path)) {
    throw InputError("{} is a folder; give a file", path.string());
  }
  const Handle file = open_file(path, GENERIC_READ, OPEN_EXISTING);
  if (!file) {
    const std::string cause = error_text();
    throw InputError("cannot read {}: {}", path.string(), cause);
  }
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(file.get()) != FILE_TYPE_DISK ||
      GetFileInformationByHandle(file.get(), &facts) == 0) {
    throw InputError("{} is a pipe or a device; give a file", path.string());
  }
  path_ = absolute_path(path);
  identity_ = identity_of(facts);
  modified_ns_ = modified_ns(facts);
  if (size_of(facts) == 0) {
    return;
  }
  const Handle mapping(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  const void* memory =
      mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size_of(facts)) : nullptr;
  if (memory == nullptr) {
    const std::string cause = error_text();
    throw SystemError("cannot map {}: {}", path.string(), cause);
  }
  bytes_ = {static_cast<const std::byte*>(memory), size_of(facts)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) {
    UnmapViewOfFile(bytes_.data());
  }
}

void MappedFile::release(Bytes part) const {
  // On pages that are not locked, this takes them out of the working set.
  if (!part.empty() && !bytes_.empty()) {
    VirtualUnlock(const_cast<std::byte*>(part.data()), part.size());
  }
}

void MappedFile::require_unchanged() const {
  const Handle file = open_file(path_, FILE_READ_ATTRIBUTES, OPEN_EXISTING);
  BY_HANDLE_FILE_INFORMATION facts{};
  if (file && GetFileInformationByHandle(file.get(), &facts) != 0 &&
      identity_of(facts) == identity_) {
    require_same(size_of(facts), modified_ns(facts));
  }
}

WritableFile::WritableFile(const Path& path)
    : path_(path), handle_(as_number(open_file(path, GENERIC_WRITE, OPEN_ALWAYS).release())) {
  if (handle_ == 0) {
    fail_to_write(path_);
  }
}

WritableFile::~WritableFile() {
  CloseHandle(as_handle(handle_));
}

void WritableFile::write_at(uint64_t offset, Bytes data) {
  const LARGE_INTEGER place{.QuadPart = static_cast<int64_t>(offset)};
  if (SetFilePointerEx(as_handle(handle_), place, nullptr, FILE_BEGIN) == 0 ||
      !write_all(as_handle(handle_), as_text(data))) {
    fail_to_write(path_);
  }
}

AtomicFile::AtomicFile(const Path& path) : path_(path) {
  Handle file = open_file(path, GENERIC_WRITE, OPEN_EXISTING);
  // So that a name which cannot be made, or a file that Excel holds, fails before the work.
  if (!file && GetLastError() != ERROR_FILE_NOT_FOUND) {
    fail_to_write(path);
  }
  if (!file || GetFileType(file.get()) == FILE_TYPE_DISK) {
    path_ = resolved(path);
    temporary_ = path_.parent_path() / random_name(".runoff-", ".tmp");
    file = open_file(temporary_, GENERIC_WRITE, CREATE_NEW);
  }
  if (!file) {
    fail_to_write(path);
  }
  handle_ = as_number(file.release());
}

AtomicFile::~AtomicFile() {
  Handle(as_handle(handle_)).close();
  if (!temporary_.empty()) {
    DeleteFileW(temporary_.c_str());
  }
}

void AtomicFile::write(Bytes data) {
  if (!write_all(as_handle(handle_), as_text(data))) {
    fail_to_write(path_);
  }
}

void AtomicFile::commit() {
  if (temporary_.empty()) {
    return;
  }
  if (FlushFileBuffers(as_handle(handle_)) == 0) {
    fail_to_write(path_);
  }
  CloseHandle(as_handle(std::exchange(handle_, 0)));
  replace_file(temporary_, path_);
  temporary_.clear();
}

Path temporary_root() {
  return wide_answer([](wchar_t* buffer, DWORD room) { return GetTempPathW(room, buffer); });
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  do {
    path_ = absolute_path(parent / random_name("runoff-", ""));
    if (CreateDirectoryW(path_.c_str(), nullptr) != 0) {
      return;
    }
  } while (GetLastError() == ERROR_ALREADY_EXISTS);
  const std::string cause = error_text();
  throw SystemError(
      "cannot make a temporary folder in {}: {}{}", parent.string(), cause,
      parent == temporary_root() ? "; set TMP to a folder that you can write to" : "");
}

Path absolute_path(const Path& path) {
  return wide_answer([&](wchar_t* buffer, DWORD room) {
    return GetFullPathNameW(path.c_str(), room, buffer, nullptr);
  });
}

Path tidied(const Path& path) {
  return absolute_path(path);
}

Path resolved(const Path& path) {
  Path whole = absolute_path(path);
  const Handle file = open_file(whole, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!file) {
    return whole.has_filename() ? resolved(whole.parent_path()) / whole.filename() : whole;
  }
  const std::wstring name = wide_answer([&](wchar_t* buffer, DWORD room) {
    return GetFinalPathNameByHandleW(file.get(), buffer, room, 0);
  });
  // A share keeps the name or the letter by which it was reached.
  return name.size() > 6 && name[5] == L':' ? Path(name.substr(4)) : whole;
}

}  // namespace runoff::os
