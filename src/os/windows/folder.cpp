#include "os/folder.h"

#include "os/windows/win32.h"

namespace runoff::os {

std::error_code rename_folder(const Path& source, const Path& target) {
  // Windows replaces no folder, not even an empty one.
  if (is_folder(target)) {
    RemoveDirectoryW(target.c_str());
  }
  // Nor does it rename one while a virus scanner has a file in it open.
  constexpr DWORD longest_pause_ms = 2000;
  for (DWORD pause_ms = 1; MoveFileExW(source.c_str(), target.c_str(), 0) == 0; pause_ms *= 2) {
    const DWORD code = GetLastError();
    const bool may_be_held = code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION;
    if (!may_be_held || pause_ms > longest_pause_ms || is_folder(target)) {
      return {static_cast<int>(code), std::system_category()};
    }
    Sleep(pause_ms);
  }
  return {};
}

// The C runtime cannot open a folder, and so cannot set its time.
void touch_folder(const Path& folder) {
  const Handle handle =
      open_file(folder, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  SetFileTime(handle.get(), nullptr, nullptr, &now);
}

}  // namespace runoff::os
