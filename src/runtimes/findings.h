// What a runtime can do on this machine. docs/protocol.md explains it, under `probe`.
#pragma once

#include <map>
#include <string>

namespace runoff {

struct Ability {
  // "yes", "no" or "untried".
  std::string state;
  std::string detail;
};

struct Findings {
  std::map<std::string, Ability> abilities;
  // Of CUDA and cuDNN, as the runtime was built with them.
  std::map<std::string, std::string> versions;
};

}  // namespace runoff
