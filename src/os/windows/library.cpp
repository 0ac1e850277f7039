#include "os/library.h"

#include "os/environment.h"
#include "os/windows/win32.h"

namespace runoff::os {
namespace {

// A file's own folder serves for what it needs. A bare name is never taken from the current folder.
HMODULE load_module(const Path& path) {
  DWORD usual_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &usual_mode);
  const HMODULE module =
      path.has_parent_path()
          ? LoadLibraryExW(absolute_path(path).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH)
          : LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD code = GetLastError();
  SetThreadErrorMode(usual_mode, nullptr);
  SetLastError(code);
  return module;
}

}  // namespace

Library::Library(const Path& path) : path_(path), handle_(load_module(path)) {
  if (handle_ != nullptr) {
    return;
  }
  const DWORD code = GetLastError();
  if (code == ERROR_BAD_EXE_FORMAT) {
    throw UnavailableError("cannot load {}: it is not a library for x64; get that build of it",
                           path.string());
  }
  throw UnavailableError("cannot load {}: {}{}", path.string(), error_text(code),
                         is_file(path) ? "; it may need the latest Microsoft Visual C++ "
                                         "Redistributable, or another library beside it"
                                       : "");
}

void* Library::find(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

void try_to_load(const Path& path) {
  if (!path.empty()) {
    load_module(path);
  }
}

bool is_loaded(const std::string& library) {
  return GetModuleHandleW(widen(library).c_str()) != nullptr;
}

Path find_library_in(const Path& folder, const std::string& name) {
  const std::string stem = lower(name);
  for (const Path& entry : list_folder(folder)) {
    const std::string file = lower(entry.filename().string());
    // A version follows the name, as in cudnn64_9.dll.
    if (file.starts_with(stem) && file.ends_with(".dll") && is_file(entry) &&
        file.find_first_not_of("0123456789_", stem.size()) == file.size() - 4) {
      return entry;
    }
  }
  return {};
}

// Without Windows' own folders, whose onnxruntime.dll is an old one for its own use.
std::vector<Path> system_library_folders() {
  const std::string system = lower(narrow(
      wide_answer([](wchar_t* buffer, DWORD room) { return GetWindowsDirectoryW(buffer, room); })));
  std::vector<Path> folders = path_folders();
  folders.insert(folders.begin(), own_executable().parent_path());
  std::erase_if(folders, [&](const Path& folder) {
    return folder.empty() || lower(resolved(folder).string() + "\\").starts_with(system + "\\");
  });
  return folders;
}

}  // namespace runoff::os
