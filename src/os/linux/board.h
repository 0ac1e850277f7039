// What an ARM board says of itself. `root` stands for "/".
#pragma once

#include "os/machine.h"

namespace runoff::os {

// From /proc/cpuinfo, as in "4x Cortex-A76 + 4x Cortex-A55". Empty for another architecture.
std::string arm_core_names(const std::string& cpuinfo);
// Its model, and a Jetson's GPU and power mode.
void describe_board(const Path& root, Machine& machine);

}  // namespace runoff::os
