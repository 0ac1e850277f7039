#include "os/environment.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

namespace runoff::os {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Path own_executable() {
  return std::filesystem::read_symlink("/proc/self/exe");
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
