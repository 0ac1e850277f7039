// Cuts an excerpt out of an ONNX file. Nodes and weights are copied field by field, so that what
// the reader does not know arrives intact.
#pragma once

#include "graph/excerpt.h"
#include "os/file.h"

namespace runoff {

// Protobuf stops at 2 GiB.
inline constexpr uint64_t most_embedded_bytes = uint64_t{3} << 29U;

// `excerpt` must come from that model's graph. External weights are referred to as before, so
// their files must be beside `target` too.
void write_excerpt(const Path& model, const Excerpt& excerpt, const Path& target);
// Takes the external weights along: inside, or past `most_bytes` in one file `target`.data.
void write_standalone_excerpt(const Path& model, const Excerpt& excerpt, const Path& target,
                              uint64_t most_bytes = most_embedded_bytes);
// For a model in memory.
std::string encode_excerpt(Bytes model, const Excerpt& excerpt);

// A TensorProto, as in ONNX's test data.
void write_onnx_tensor(const NamedTensor& named, const Path& target);

}  // namespace runoff
