// A profile for people: operator types and nodes, with the contestants side by side.
#pragma once

#include "report/style.h"
#include "result/profile.h"

namespace runoff {

// Each table shows its `top` slowest lines and sums up the rest. Without a limit, the nodes are in
// the graph's order.
std::string render_profile(const Profile& profile, std::optional<size_t> top, const Style& style);

}  // namespace runoff
