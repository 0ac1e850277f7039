#include "os/library.h"

#include <dlfcn.h>

#include "os/environment.h"

namespace runoff::os {

Library::Library(const Path& path) : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW)) {
  if (handle_ == nullptr) {
    throw UnavailableError("cannot load {}", dlerror());
  }
}

void* Library::find(const char* name) const {
  return dlsym(handle_, name);
}

void try_to_load(const Path& path) {
  if (!path.empty()) {
    dlopen(path.c_str(), RTLD_LAZY);
  }
}

bool is_loaded(const std::string& library) {
  return dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

Path find_library_in(const Path& folder, const std::string& name) {
  const std::string stem = "lib" + name + ".so";
  for (const Path& entry : list_folder(folder)) {
    const std::string file = entry.filename().string();
    if ((file == stem || file.starts_with(stem + ".")) && is_file(entry)) {
      return entry;
    }
  }
  return {};
}

std::vector<Path> system_library_folders() {
  std::vector<std::string> lines = split(variable("LD_LIBRARY_PATH"), ':');
  for (const Path& file : list_folder("/etc/ld.so.conf.d")) {
    for (const std::string& line : split(read_text_or_empty(file), '\n')) {
      lines.push_back(trim(line));
    }
  }
  lines.insert(lines.end(), {"/usr/local/lib", "/usr/lib64", "/usr/lib"});
  std::erase_if(lines, [](const std::string& line) { return line.empty() || line[0] == '#'; });
  return {lines.begin(), lines.end()};
}

}  // namespace runoff::os
