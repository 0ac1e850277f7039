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
  // With the mode among them, unless that is the default.
  std::map<std::string, std::string> options;
  // Behind a server that is started for this row.
  bool via_http = false;
  // Through the C# binding, in the .NET worker.
  bool via_dotnet = false;
  bool is_named = false;
  // For `remote`, whose `model=` is a name on the server, and so ends up in here.
  std::string url;
  std::string token_variable;

  bool is_service() const { return via_http || !url.empty(); }
  // Whether its worker keeps what it compiles in a cache.
  bool compiles() const;
};

// Whether a row can compute in another precision than its model is stored in.
bool converts_precision(const std::string& runtime, const std::string& device);
// As a spec has it: "mode=compile", "opt.key=value".
std::string option_text(const std::string& runtime, const std::string& key,
                        const std::string& value);

// Without `name=`, the name is the runtime plus whatever sets the row apart.
RuntimeSpec parse_runtime_spec(const std::string& spec);
// Also makes the names unique.
std::vector<RuntimeSpec> parse_runtime_specs(const std::vector<std::string>& specs);

}  // namespace runoff
