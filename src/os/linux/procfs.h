// Reading the kernel's text files under /proc and /sys.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "os/file.h"

namespace runoff::os {

// The rest of the first line that starts with `key` and then a colon, a blank or an equals sign.
std::string keyed_value(const std::string& content, std::string_view key);
std::vector<std::string> words_of(const std::string& line);
// The number that the text starts with, or 0.
double leading_number(const std::string& content);

// A process and all its descendants.
std::vector<pid_t> process_tree(pid_t root);
uint64_t peak_memory_of(pid_t process);
double cpu_time_of(pid_t process);
// The files that it has mapped as code, without the system's C and C++ runtimes.
std::vector<Path> loaded_code_of(pid_t process);

}  // namespace runoff::os
