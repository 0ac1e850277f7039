// From JSON back to a result's parts. Each throws InputError, which names the field.
#pragma once

#include "result/fields.h"
#include "result/profile.h"

namespace runoff {

inline constexpr double unknown_figure = std::numeric_limits<double>::quiet_NaN();

// `missing` stands for each figure that is null.
std::optional<Latency> read_latency(const Fields& owner, const char* key,
                                    double missing = unknown_figure);
Status read_status(const Fields& row);
// All but its status.
Contestant read_contestant(const Fields& row);

// All that a result and a profile share, without the contestants.
Result read_context(const Fields& document);
Result read_result(const Fields& document);
Profile read_profile(const Fields& document);
// Adds the capacity, and the point that wins.
void read_capacity(const Fields& document, Result& result);

}  // namespace runoff
