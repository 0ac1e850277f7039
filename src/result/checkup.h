// What this machine can run, as `runoff doctor` shows it.
#pragma once

#include "os/machine.h"

namespace runoff {

// A runtime, or a kind of model source.
struct Capability {
  std::string name;
  bool ready = false;
  std::string version;
  std::vector<std::string> devices;
  // Where it was found, if it is ready; else what is wrong.
  std::string detail;
  // The command that closes the gap.
  std::string cure;
};

struct Checkup {
  os::Machine machine;
  std::vector<std::string> cpu_features;
  std::vector<Capability> runtimes;
  std::vector<Capability> sources;
  // Code in this build that has never run on the real thing.
  std::vector<std::string> unverified;
  std::vector<std::string> warnings;
};

std::string checkup_json(const Checkup& checkup);

}  // namespace runoff
