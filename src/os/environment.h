// The process's surroundings: variables, well-known folders and the terminal.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff::os {

// "" if it is not set.
std::string variable(const char* name);
// The runoff program: this one or, from the library, the one that is installed with it.
Path own_executable();
// Whether this code runs as the shared library, in somebody else's program.
bool is_in_library();
int64_t process_id();
// Empty if no folder of PATH has it.
Path find_on_path(const std::string& program);
// The user's folder for caches, shared by all programs.
Path cache_home();

// A Python environment's interpreter (empty if it has none) and its package folders.
Path python_in(const Path& prefix);
std::vector<Path> site_packages_in(const Path& prefix);

struct Terminal {
  bool interactive = false;
  bool colour = false;
  size_t columns = 100;
};

Terminal terminal_of(std::FILE* stream);

// The present moment, as ISO 8601 in UTC.
std::string utc_timestamp();

}  // namespace runoff::os
