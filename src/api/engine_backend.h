// A session on the native engine.
#pragma once

#include "api/deployment.h"
#include "engine/engine.h"

namespace runoff::api {

// Plans at once for the `expected` types if there are any, or else for those that the model fixes.
void load_engine(Model model, const engine::Options& options, Deployment& deployment,
                 std::vector<TensorType> expected = {});

// Nothing if a size is open.
std::optional<std::vector<TensorType>> fixed_types(const Signature& signature);

}  // namespace runoff::api
