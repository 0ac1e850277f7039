// The kinds of model file that runtimes read.
#pragma once

namespace runoff {

enum class Form { onnx, torch, tensorflow, litert };

}  // namespace runoff
