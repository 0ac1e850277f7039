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

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Path own_executable() {
  const Path library = own_library();
  if (library.empty()) {
    return std::filesystem::read_symlink("/proc/self/exe");
  }
  // Beside it in a build, and otherwise in the bin of a prefix as far up as a Python package's.
  constexpr int most_levels = 5;
  Path folder = std::filesystem::weakly_canonical(library).parent_path();
  Path program = folder / "runoff";
  for (int level = 0; level < most_levels && !is_file(program); ++level) {
    folder = folder.parent_path();
    program = folder / "bin" / "runoff";
  }
  return is_file(program) ? program : find_on_path("runoff");
}

bool is_in_library() {
  return !own_library().empty();
}

int64_t process_id() {
  return getpid();
}

Path find_on_path(const std::string& program) {
  for (const std::string& folder : split(variable("PATH"), ':')) {
    const Path candidate = Path(folder) / program;
    if (!folder.empty() && is_file(candidate) && access(candidate.c_str(), X_OK) == 0) {
      return std::filesystem::absolute(candidate);
    }
  }
  return {};
}

Path cache_home() {
  if (const std::string folder = variable("XDG_CACHE_HOME"); !folder.empty()) {
    return folder;
  }
  return Path(variable("HOME")) / ".cache";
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

std::string utc_timestamp() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y-%m-%dT%H:%M:%SZ", &parts);
  return stamp.data();
}

}  // namespace runoff::os
