// The HF_* variables, read as the hub's own client reads them.
#pragma once

#include <string>

#include "os/file.h"

namespace runoff {

struct HubSettings {
  std::string endpoint;  // With no slash at its end.
  Path cache;            // Absolute.
  std::string token;
  bool offline = false;
  long metadata_timeout_s = 0;
  long download_timeout_s = 0;
};

HubSettings read_hub_settings();

}  // namespace runoff
