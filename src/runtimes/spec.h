// The --runtime option: `runtime[,key=value...]`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace runoff {

inline constexpr int max_threads = 4096;
inline constexpr size_t max_contestants = 64;
// The device of a `remote` row, which the protocol does not tell.
inline constexpr const char* remote_device = "remote";

struct RuntimeSpec {
  std::string runtime;
  std::string name;
  std::string device = "cpu";
  std::string precision;  // Empty for the model's own.
  std::optional<int> threads;
  std::string model;
  std::string env;
  std::string exec;
  std::map<std::string, std::string> options;
  // Behind a server that is started for this row.
  bool via_http = false;
  // For `remote`, whose `model=` is a name on the server, and so ends up in here.
  std::string url;
  std::string token_variable;

  bool is_service() const { return via_http || !url.empty(); }
};

// Without `name=`, the name is the runtime plus whatever sets the row apart.
RuntimeSpec parse_runtime_spec(const std::string& spec);
// Also makes the names unique.
std::vector<RuntimeSpec> parse_runtime_specs(const std::vector<std::string>& specs);

}  // namespace runoff
