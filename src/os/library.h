// Shared libraries, loaded at run time.
#pragma once

#include <string>
#include <vector>

#include "os/file.h"

namespace runoff::os {

// Stays loaded until the process ends, because runtimes leave threads and exit handlers behind.
class Library {
 public:
  // Throws UnavailableError with the loader's reason.
  explicit Library(const Path& path);

  template <class Function>
  void bind(Function*& pointer, const char* name) const {
    pointer = reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* find(const char* name) const;
  void* symbol(const char* name) const {
    void* address = find(name);
    if (address == nullptr) {
      throw UnavailableError("{} lacks {}; install a newer release", path_.string(), name);
    }
    return address;
  }

  Path path_;
  void* handle_;
};

// Loads it if it can, so that others find it by its name. An empty path is passed over.
void try_to_load(const Path& path);
// By its file's name, without a folder.
bool is_loaded(const std::string& library);
// The file in `folder` that holds the library called `name` ("onnxruntime"), whatever its version
// suffix; empty if there is none.
Path find_library_in(const Path& folder, const std::string& name);
// The folders that the system's loader searches, in order.
std::vector<Path> system_library_folders();

}  // namespace runoff::os
