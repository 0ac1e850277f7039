// The process's surroundings: variables, well-known folders and the terminal.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff::os {

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

// The first call of main, with its arguments. Returns them in UTF-8.
std::vector<std::string> start_program(int count, char** arguments);
// What a Unix shell would have made of an argument with * or ?, where the shell leaves that to the
// program.
std::vector<std::string> expand_wildcards(const std::string& argument);

// "" if it is not set.
std::string variable(const char* name);
// The runoff program: this one or, from the library, the one that is installed with it.
Path own_executable();
// Whether this code runs as the shared library, in somebody else's program.
bool is_in_library();
// The program or the shared library that holds this code.
Path own_file();
int64_t process_id();
std::vector<Path> path_folders();
// Absolute, or empty if it is not there. The name needs no ".exe".
Path find_program_in(const Path& folder, const std::string& program);
// Empty if no folder of PATH has it.
Path find_on_path(const std::string& program);
Path home_folder();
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
// Of UTF-8, at once. False on an error.
bool write_text(std::FILE* stream, std::string_view content);

// The present moment, as ISO 8601 in UTC.
std::string utc_timestamp();

}  // namespace runoff::os
