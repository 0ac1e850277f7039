// Finds the files that an ONNX model keeps its weights in, before those files are there.
#pragma once

#include <set>
#include <string>

#include "os/file.h"

namespace runoff {

// The locations as the model states them. A damaged model gives those found before the damage,
// and is left for the ONNX reader to describe.
std::set<std::string> external_data_locations(const Path& model);

}  // namespace runoff
