// Reads ONNX files in place from a mapping. Weights are not touched until they are loaded.
#pragma once

#include "graph/graph.h"
#include "os/file.h"

namespace runoff {

inline constexpr int max_graph_nesting = 32;
// Nodes, weights, attributes and names, all counted together.
inline constexpr int64_t max_onnx_items = 20'000'000;

// Throws InputError that says what the file seems to be, if it is not a whole ONNX model.
Model read_onnx(const Path& file);
// For bytes that outlive the model and have no external weights.
Model parse_onnx(Bytes content);

// A serialised TensorProto, as in ONNX's test data.
NamedTensor read_onnx_tensor(const Path& file);

}  // namespace runoff
