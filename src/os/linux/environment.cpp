#include "os/environment.h"

#include <link.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

namespace runoff::os {

namespace {

// Of the shared library that holds this code. Empty if the program itself does.
Path own_library() {
  const char* name = "";
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* found) {
        const auto address = reinterpret_cast<uintptr_t>(&own_library);
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD &&
              address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
            *static_cast<const char**>(found) = object->dlpi_name;
            return 1;
          }
        }
        return 0;
      },
      static_cast<void*>(&name));
  return name;
}

}  // namespace

std::vector<std::string> start_program(int count, char** arguments) {
  return {arguments, arguments + count};
}

std::vector<std::string> expand_wildcards(const std::string& argument) {
  return {argument};
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Path own_file() {
  const Path library = own_library();
  return library.empty() ? std::filesystem::read_symlink("/proc/self/exe") : resolved(library);
}

bool is_in_library() {
  return !own_library().empty();
}

int64_t process_id() {
  return getpid();
}

std::vector<Path> path_folders() {
  std::vector<std::string> folders = split(variable("PATH"), ':');
  std::erase(folders, "");
  return {folders.begin(), folders.end()};
}

Path find_program_in(const Path& folder, const std::string& program) {
  const Path file = folder / program;
  return is_file(file) && access(file.c_str(), X_OK) == 0 ? absolute_path(file) : Path();
}

Path home_folder() {
  return variable("HOME");
}

Path cache_home() {
  if (const std::string folder = variable("XDG_CACHE_HOME"); !folder.empty()) {
    return folder;
  }
  return home_folder() / ".cache";
}

Path python_in(const Path& prefix) {
  for (const char* name : {"python3", "python"}) {
    if (is_file(prefix / "bin" / name)) {
      return prefix / "bin" / name;
    }
  }
  return {};
}

std::vector<Path> site_packages_in(const Path& prefix) {
  std::vector<Path> folders;
  for (const char* libraries : {"lib", "lib64"}) {
    for (const Path& version : list_folder(prefix / libraries)) {
      for (const char* packages : {"site-packages", "dist-packages"}) {
        if (version.filename().string().starts_with("python") && is_folder(version / packages)) {
          folders.push_back(version / packages);
        }
      }
    }
  }
  return folders;
}

Terminal terminal_of(std::FILE* stream) {
  Terminal terminal;
  terminal.interactive = isatty(fileno(stream)) != 0 && variable("TERM") != "dumb";
  terminal.colour = terminal.interactive && variable("NO_COLOR").empty();
  winsize size{};
  if (terminal.interactive && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.columns = size.ws_col;
  }
  return terminal;
}

bool write_text(std::FILE* stream, std::string_view content) {
  return std::fwrite(content.data(), 1, content.size(), stream) == content.size() &&
         std::fflush(stream) == 0;
}

std::string utc_timestamp() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y-%m-%dT%H:%M:%SZ", &parts);
  return stamp.data();
}

}  // namespace runoff::os
