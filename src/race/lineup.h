// Who races when nobody is named.
#pragma once

#include "runtimes/spec.h"
#include "sources/source.h"

namespace runoff {

// The usual runtimes and the model's own, on the CPU. Those that are missing show as such.
std::vector<RuntimeSpec> default_specs(const ModelFiles& files);
// Those that are found and can take the model, on the first device of each other kind.
std::vector<RuntimeSpec> accelerator_specs(const ModelFiles& files);
// Those that --all adds, because they are slow to compile or build.
std::vector<RuntimeSpec> slow_specs(const ModelFiles& files);

// The environment of the first row that names one, and takes another form than ONNX. A source that
// needs Python is built there.
Path build_environment(const std::vector<RuntimeSpec>& specs);

}  // namespace runoff
