// Small changes to an ONNX file, made without loading it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/file.h"

namespace runoff {

// Writes a copy of `model` that also returns the tensors named.
void copy_with_outputs(const Path& model, const std::vector<std::string>& names, const Path& copy);

// Writes a copy of `model` with these entries in its metadata. Its other entries stay.
void copy_with_metadata(const Path& model, const std::map<std::string, std::string>& entries,
                        const Path& copy);

}  // namespace runoff
