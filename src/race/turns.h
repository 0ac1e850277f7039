// Suspended workers keep their memory on a device. Where they do not all fit, they take turns.
#pragma once

#include "result/result.h"
#include "runtimes/device.h"

namespace runoff {

// Whether this failure may be for want of the memory that other workers hold. If so, every row on
// its device is marked to take turns. That happens once.
inline bool start_taking_turns(std::vector<Contestant>& rows, size_t failed, const Error& error) {
  const std::string device = rows[failed].device;
  const auto competes = [&](const Contestant& row) {
    return is_accelerator(device) && device_kind(row.device) == device_kind(device) &&
           device_ordinal(row.device) == device_ordinal(device) &&
           row.status != Status::unavailable && row.status != Status::failed;
  };
  if (rows[failed].takes_turns || !competes(rows[failed]) ||
      std::ranges::count_if(rows, competes) < 2 || !speaks_of_full_memory(error.what())) {
    return false;
  }
  for (Contestant& row : rows) {
    row.takes_turns = row.takes_turns || competes(row);
  }
  return true;
}

}  // namespace runoff
