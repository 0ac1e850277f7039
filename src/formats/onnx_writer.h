// Writes a model in memory as an ONNX file.
#pragma once

#include "graph/graph.h"
#include "os/file.h"

namespace runoff {

// With all its weights inside. Throws InputError past protobuf's limit of 2 GiB.
std::string encode_onnx(const Model& model);

}  // namespace runoff
