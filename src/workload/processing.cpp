#include "workload/processing.h"

#include <array>

namespace runoff {

const char* task_name(Task task) {
  static constexpr std::array names{"none", "classify", "detect", "segment", "embed"};
  return names.at(static_cast<size_t>(task));
}

}  // namespace runoff
