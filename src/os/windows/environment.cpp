#include "os/environment.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>

#include "os/windows/win32.h"

// The C runtime's own parser, on the command line in UTF-16.
extern "C" int __wgetmainargs(int* count, wchar_t*** arguments, wchar_t*** variables, int expands,
                              int* allocation_mode);

namespace runoff::os {
namespace {

HMODULE own_module() {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<const wchar_t*>(&own_module), &module);
  return module;
}

HANDLE handle_of(std::FILE* stream) {
  return as_handle(_get_osfhandle(_fileno(stream)));
}

}  // namespace

std::vector<std::string> start_program(int /*count*/, char** /*arguments*/) {
  // A worker that crashes must not wait for a click.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  for (std::FILE* stream : {stdin, stdout, stderr}) {
    _setmode(_fileno(stream), _O_BINARY);
  }
  int count = 0;
  int mode = 0;
  wchar_t** wide = nullptr;
  wchar_t** variables = nullptr;
  __wgetmainargs(&count, &wide, &variables, 0, &mode);
  std::vector<std::string> arguments(count);
  std::transform(wide, wide + count, arguments.begin(), narrow);
  return arguments;
}

std::vector<std::string> expand_wildcards(const std::string& argument) {
  WIN32_FIND_DATAW found;
  const HANDLE search = argument.find_first_of("*?") == std::string::npos
                            ? INVALID_HANDLE_VALUE
                            : FindFirstFileW(widen(argument).c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) {
    return {argument};
  }
  std::vector<std::string> files;
  do {
    if (found.cFileName[0] != L'.') {
      files.push_back(Path(argument).replace_filename(found.cFileName).string());
    }
  } while (FindNextFileW(search, &found) != 0);
  FindClose(search);
  std::ranges::sort(files);
  return files.empty() ? std::vector{argument} : files;
}

std::string variable(const char* name) {
  return narrow(wide_answer([key = widen(name)](wchar_t* buffer, DWORD room) {
    return GetEnvironmentVariableW(key.c_str(), buffer, room);
  }));
}

Path own_file() {
  return wide_answer(
      [](wchar_t* buffer, DWORD room) { return GetModuleFileNameW(own_module(), buffer, room); });
}

bool is_in_library() {
  return own_module() != GetModuleHandleW(nullptr);
}

int64_t process_id() {
  return GetCurrentProcessId();
}

std::vector<Path> path_folders() {
  std::vector<Path> folders;
  for (std::string folder : split(variable("PATH"), ';')) {
    std::erase(folder, '"');
    folders.insert(folders.end(), folder.empty() ? 0 : 1, folder);
  }
  return folders;
}

Path find_program_in(const Path& folder, const std::string& program) {
  const Path file = folder / (lower(program).ends_with(".exe") ? program : program + ".exe");
  return is_file(file) ? absolute_path(file) : Path();
}

Path home_folder() {
  return variable("USERPROFILE");
}

Path cache_home() {
  const std::string folder = variable("LOCALAPPDATA");
  return folder.empty() ? home_folder() / "AppData" / "Local" : Path(folder);
}

// Conda's and the system's stand at the top.
Path python_in(const Path& prefix) {
  const Path isolated = find_program_in(prefix / "Scripts", "python");
  return isolated.empty() ? find_program_in(prefix, "python") : isolated;
}

std::vector<Path> site_packages_in(const Path& prefix) {
  const Path folder = prefix / "Lib" / "site-packages";
  return std::vector(is_folder(folder) ? 1 : 0, folder);
}

Terminal terminal_of(std::FILE* stream) {
  const HANDLE console = handle_of(stream);
  Terminal terminal;
  DWORD mode = 0;
  terminal.interactive = GetConsoleMode(console, &mode) != 0 &&
                         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0 &&
                         // Its console accepts that, and prints the sequences all the same.
                         wine_version().empty();
  terminal.colour = terminal.interactive && variable("NO_COLOR").empty();
  if (CONSOLE_SCREEN_BUFFER_INFO screen{}; GetConsoleScreenBufferInfo(console, &screen) != 0) {
    terminal.columns = screen.srWindow.Right - screen.srWindow.Left + 1;
  }
  return terminal;
}

bool write_text(std::FILE* stream, std::string_view content) {
  const HANDLE file = handle_of(stream);
  if (DWORD mode = 0; GetConsoleMode(file, &mode) == 0) {
    return std::fwrite(content.data(), 1, content.size(), stream) == content.size() &&
           std::fflush(stream) == 0;
  }
  // Bytes would go through the console's code page.
  const std::wstring wide = widen(content);
  DWORD written = 0;
  return WriteConsoleW(file, wide.data(), wide.size(), &written, nullptr) != 0;
}

std::string utc_timestamp() {
  SYSTEMTIME now;
  GetSystemTime(&now);
  return text("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z", now.wYear, now.wMonth, now.wDay, now.wHour,
              now.wMinute, now.wSecond);
}

}  // namespace runoff::os
