// hf:REPO[/FILE]: chooses among a repository's files, and downloads an ONNX model.
#pragma once

#include <string>

#include "base/progress.h"
#include "sources/hub_processing.h"
#include "sources/origin.h"

namespace runoff {

struct HubModel {
  Origin origin;
  HubProcessing processing;
};

// Gives an ONNX file in the hub's cache, with its external data beside it, or else a transformers
// model at a fixed commit, which is left for Python to download. `prefer_torch` settles a
// repository that holds both. If the hub cannot be reached, the cache stands in for it.
HubModel fetch_from_hub(const std::string& name, bool prefer_torch, Progress& progress);

}  // namespace runoff
