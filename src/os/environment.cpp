// The parts of environment.h that are the same on every system.
#include "os/environment.h"

namespace runoff::os {

Path own_executable() {
  if (!is_in_library()) {
    return own_file();
  }
  // Beside it in a build, and otherwise in the bin of a prefix as far up as a Python package's.
  constexpr int most_levels = 5;
  Path folder = own_file().parent_path();
  Path program = find_program_in(folder, "runoff");
  for (int level = 0; level < most_levels && program.empty(); ++level) {
    folder = folder.parent_path();
    program = find_program_in(folder / (is_windows ? "Scripts" : "bin"), "runoff");
  }
  return program.empty() ? find_on_path("runoff") : program;
}

Path find_on_path(const std::string& program) {
  for (const Path& folder : path_folders()) {
    if (Path found = find_program_in(folder, program); !found.empty()) {
      return found;
    }
  }
  return {};
}

}  // namespace runoff::os
