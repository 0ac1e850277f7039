// A session on the native engine.
#pragma once

#include "api/deployment.h"
#include "engine/engine.h"

namespace runoff::api {

// Plans at once for the `expected` types if there are any, or else for those that the model fixes.
Backend engine_backend(Model model, const Signature& signature, const engine::Options& options,
                       std::vector<TensorType> expected = {});

// Nothing if a size is open.
std::optional<std::vector<TensorType>> fixed_types(const Signature& signature);

}  // namespace runoff::api
