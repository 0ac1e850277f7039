// What `check --locate` prints after the result.
#pragma once

#include "report/style.h"
#include "result/location.h"

namespace runoff {

std::string render_locations(const std::vector<Location>& locations, const Style& style);

}  // namespace runoff
