// The inputs and expected outputs of one of ONNX's node tests.
#pragma once

#include "engine/datum.h"
#include "graph/graph.h"
#include "os/file.h"

namespace runoff::conformance {

// From PREFIX_0.pb, PREFIX_1.pb and so on, one for each declared value.
std::vector<engine::Datum> read_data(const Path& prefix, const std::vector<ValueInfo>& declared);

// Empty if they agree within the tolerances of ONNX's own runner.
std::string difference(const engine::Datum& got, const engine::Datum& want);

}  // namespace runoff::conformance
