// What std::filesystem cannot do to a folder on every system.
#pragma once

#include "os/file.h"

namespace runoff::os {

// Within one file system. The target may be an empty folder.
std::error_code rename_folder(const Path& source, const Path& target);
// Sets its time to now, if it may.
void touch_folder(const Path& folder);

}  // namespace runoff::os
