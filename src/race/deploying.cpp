#include "race/deploying.h"

#include <algorithm>

#include "race/winner.h"
#include "result/json.h"
#include "runtimes/catalog.h"

namespace runoff {
namespace {

std::string spec_text(const Contestant& row) {
  const RuntimeFacts& runtime = find_runtime(row.runtime);
  std::vector<std::string> parts{row.runtime, text("threads={}", row.threads)};
  if (runtime.converts_precision && row.precision != "fp32") {
    parts.push_back("precision=" + row.precision);
  }
  if (runtime.host == Host::program) {
    parts.push_back("exec=" + row.location);
  }
  for (const auto& [key, value] : row.options) {
    parts.push_back(text("opt.{}={}", key, value));
  }
  return join(parts, ",");
}

// Python and C++ read a JSON string alike.
std::string literal(const std::string& words) {
  return compact_json(Document(words));
}

}  // namespace

std::vector<std::string> deploying_lines(const Result& result, const std::string& file) {
  const auto row = std::ranges::find(result.contestants, result.verdict.winner, &Contestant::name);
  if (!result.timed || row == result.contestants.end() || !row->runs_here()) {
    return {};
  }
  if (!lower(file).ends_with(".json")) {
    const std::string& model = row->model.empty() ? result.workload.model : row->model;
    const std::string spec = spec_text(*row);
    return {text("runoff serve {} -r {}", shell_word(model), shell_word(spec)),
            text("session = runoff.Session({}, {})  # Python", literal(model), literal(spec)),
            text("runoff::Session session({}, {{{}}});  // C++", literal(model), literal(spec))};
  }
  const bool trusts = !risk_of_running(row->runtime, row->options).empty();
  return {
      text("runoff serve {}{}", shell_word(file), trusts ? " --trust" : ""),
      text("session = runoff.Session({}{})  # Python", literal(file), trusts ? ", trust=True" : ""),
      text("runoff::Session session({}{});  // C++", literal(file),
           trusts ? ", {.trust = true}" : "")};
}

}  // namespace runoff
