// --runtime, with one option on each line, and --require.
#include <set>

#include "fuzz/seeded.h"
#include "result/constraints.h"
#include "runtimes/endpoint.h"
#include "runtimes/spec.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  return {"native\nnative\nnative,name=a,threads=2",
          "command,exec=./a,b.py,device=cuda:1",
          "openvino,precision=default,opt.K=1,2,env=~/e/",
          "torch,mode=eager,model=m/int8.onnx",
          "remote,url=https://[::1]:80/a/v2/models/m%20/infer,token_env=T\nnative,via=http",
          "p99.9:1.5ms",
          "memory:2GiB"};
}

void fuzz(Bytes input) {
  if (const std::string typed(as_text(input)); contains(typed, ":") && !contains(typed, ",")) {
    const Requirement requirement = parse_requirement(typed);
    return require(requirement.limit > 0 && std::isfinite(requirement.limit) &&
                   requirement.fraction <= 1);
  }
  std::set<std::string> names;
  for (const RuntimeSpec& spec : parse_runtime_specs(split(as_text(input), '\n'))) {
    require(!spec.name.empty() && names.insert(spec.name).second);
    require(spec.threads.value_or(1) >= 1 && spec.threads.value_or(1) <= max_threads);
    require(spec.exec.empty() != (spec.runtime == "command"));
    require(spec.url.empty() || spec.url.starts_with("http"));
    require(percent_decoded(percent_encoded(spec.name)) == spec.name);
  }
}

}  // namespace runoff
