// What happens before and after the model: the same for every contestant.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace runoff {

enum class Task { none, classify, detect, segment, embed };

const char* task_name(Task task);

struct Processing {
  Task task = Task::none;
  // The user set the task or a step, so it applies to arrays too.
  bool asked_for = false;
  // The names of the classes, by index. May be empty.
  std::vector<std::string> labels;
};

}  // namespace runoff
