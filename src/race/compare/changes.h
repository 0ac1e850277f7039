// What differs between the circumstances of two results.
#pragma once

#include "result/regression.h"

namespace runoff {

// Nothing if the result has no row of that name.
const Contestant* find_contestant(const Result& result, const std::string& name);

std::vector<Change> list_changes(const Result& before, const Result& after);

bool has_same_hardware(const Result& before, const Result& after);
// Whether all that is known to decide this row's time is the same in both. Both must have the row.
bool is_unchanged(const Result& before, const Result& after, const std::string& name);

}  // namespace runoff
