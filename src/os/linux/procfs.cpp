#include "os/linux/procfs.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <iterator>
#include <sstream>

namespace runoff::os {
namespace {

Path folder_of(pid_t process) {
  return Path("/proc") / std::to_string(process);
}

bool is_system_runtime(const Path& library) {
  static constexpr auto prefixes =
      std::to_array<std::string_view>({"ld-", "libc.", "libc-", "libm.", "libm-", "libdl", "librt",
                                       "libpthread", "libutil", "libgcc_s", "libstdc++"});
  const std::string name = library.filename().string();
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

std::string keyed_value(const std::string& content, std::string_view key) {
  for (const std::string& line : split(content, '\n')) {
    const size_t value = line.find_first_not_of(":= \t", key.size());
    if (line.starts_with(key) && value > key.size() && value != std::string::npos) {
      return trim(line.substr(value));
    }
  }
  return {};
}

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

double leading_number(const std::string& content) {
  return std::strtod(content.c_str(), nullptr);
}

std::vector<pid_t> process_tree(pid_t root) {
  std::vector<pid_t> tree{root};
  for (size_t next = 0; next < tree.size(); ++next) {
    for (const Path& thread : list_folder(folder_of(tree[next]) / "task")) {
      for (const std::string& child : words_of(read_text_or_empty(thread / "children"))) {
        tree.push_back(static_cast<pid_t>(leading_number(child)));
      }
    }
  }
  return tree;
}

// ru_maxrss would not do: a child inherits its parent's.
uint64_t peak_memory_of(pid_t process) {
  const std::string status = read_text_or_empty(folder_of(process) / "status");
  return static_cast<uint64_t>(leading_number(keyed_value(status, "VmHWM"))) * 1024;
}

double cpu_time_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    return 0;
  }
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

std::vector<Path> loaded_code_of(pid_t process) {
  std::vector<Path> files;
  for (const std::string& line : split(read_text_or_empty(folder_of(process) / "maps"), '\n')) {
    const size_t path = line.find('/');
    if (path != std::string::npos && contains(line.substr(0, path), " r-x") &&
        !is_system_runtime(line.substr(path))) {
      files.emplace_back(line.substr(path));
    }
  }
  return files;
}

}  // namespace runoff::os
