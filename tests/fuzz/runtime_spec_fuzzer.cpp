// --runtime: one option on each line.
#include <set>

#include "fuzz/seeded.h"
#include "runtimes/spec.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  return {"native\nnative\nnative,name=a,threads=2", "command,exec=./a,b.py,device=cuda:1",
          "openvino,precision=default,opt.K=1,2,env=~/e/", "torch,mode=eager,model=m/int8.onnx"};
}

void fuzz(Bytes input) {
  std::set<std::string> names;
  for (const RuntimeSpec& spec : parse_runtime_specs(split(as_text(input), '\n'))) {
    require(!spec.name.empty() && names.insert(spec.name).second);
    require(spec.threads.value_or(1) >= 1 && spec.threads.value_or(1) <= max_threads);
    require(spec.exec.empty() != (spec.runtime == "command"));
  }
}

}  // namespace runoff
