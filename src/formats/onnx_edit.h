// Small changes to an ONNX file, made without loading it.
#pragma once

#include <string>
#include <vector>

#include "os/file.h"

namespace runoff {

// Writes a copy of `model` that also returns the tensors named.
void copy_with_outputs(const Path& model, const std::vector<std::string>& names, const Path& copy);

// A path by which every runtime can load `model`. ONNX Runtime and OpenVINO refuse external weights
// that a link leads to, as in a hub's cache. Such a model is brought together under `scratch`,
// once, by hard links or else by copies. Any other is returned as it is.
Path gather_onnx_files(const Path& model, const Path& scratch);

}  // namespace runoff
