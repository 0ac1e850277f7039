// Where a runtime put a model's nodes.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace runoff {

struct Placement {
  // By device, and then by operator type. The nodes are the runtime's own, after its rewriting.
  std::map<std::string, std::map<std::string, int64_t>> nodes;

  int64_t count_on(const std::string& device) const {
    int64_t count = 0;
    if (const auto found = nodes.find(device); found != nodes.end()) {
      for (const auto& type : found->second) {
        count += type.second;
      }
    }
    return count;
  }

  int64_t count() const {
    int64_t all = 0;
    for (const auto& device : nodes) {
      all += count_on(device.first);
    }
    return all;
  }
};

}  // namespace runoff
