// Where a contestant keeps what it has compiled, and how long it took to start without that.
#pragma once

#include "race/live_worker.h"

namespace runoff {

// One for each model, row, set of shapes and CPU. It is made. Empty if that cannot be done.
Path compile_folder(const Entry& entry, const std::string& model_sha256);

void store_compiling_start(const Path& folder, const ColdStart& start);
std::optional<ColdStart> stored_compiling_start(const Path& folder);

}  // namespace runoff
