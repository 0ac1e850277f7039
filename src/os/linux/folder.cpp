#include "os/folder.h"

namespace runoff::os {

std::error_code rename_folder(const Path& source, const Path& target) {
  std::error_code error;
  std::filesystem::rename(source, target, error);
  return error;
}

void touch_folder(const Path& folder) {
  std::error_code ignored;
  std::filesystem::last_write_time(folder, std::filesystem::file_time_type::clock::now(), ignored);
}

}  // namespace runoff::os
