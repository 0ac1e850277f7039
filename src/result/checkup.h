// What this machine can run, as `runoff doctor` shows it.
#pragma once

#include "os/machine.h"
#include "runtimes/findings.h"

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
  // In words.
  std::string cure_without_python;
  // It may work, but finding out is slow.
  bool untried = false;
  Findings findings;
  // Its devices on which this project has run it for real.
  std::vector<std::string> tested_on;
};

struct Checkup {
  os::Machine machine;
  std::vector<std::string> cpu_features;
  // Of the first NVIDIA GPU, under the names of a row's settings.
  std::map<std::string, std::string> gpu;
  std::vector<Capability> runtimes;
  std::vector<Capability> sources;
  // Code in this build that has never run on the real thing.
  std::vector<std::string> unverified;
  std::vector<std::string> warnings;
};

std::string checkup_json(const Checkup& checkup);

}  // namespace runoff
