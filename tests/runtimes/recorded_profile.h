// Text in the form in which ONNX Runtime's profiler writes it.
#pragma once

#include "base/text.h"

namespace runoff {

inline std::string profile_record(const std::string& category, const std::string& name,
                                  int64_t start_us, int64_t time_us, const std::string& facts) {
  return text(
      R"({{"cat" : "{}","pid" :7,"tid" :7,"dur" :{},"ts" :{},"ph" : "X","name" :"{}","args" : {{{}}}}})",
      category, time_us, start_us, name, facts);
}

inline std::string call_record(int64_t start_us, int64_t time_us) {
  return profile_record("Session", "model_run", start_us, time_us, "");
}

inline std::string kernel_record(const std::string& name, const std::string& type, int64_t start_us,
                                 int64_t time_us, const std::string& provider = "CPU") {
  return profile_record(
      "Node", name + "_kernel_time", start_us, time_us,
      text(R"("op_name" : "{}","provider" : "{}ExecutionProvider","node_index" : "1")", type,
           provider));
}

inline std::string profile_text(const std::vector<std::string>& records) {
  return "[\n" + join(records, ",\n") + "\n]\n";
}

}  // namespace runoff
