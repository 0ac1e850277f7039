// Durations and sizes as users type them.
#pragma once

#include <optional>
#include <string_view>

namespace runoff {

// Each takes the whole text, and gives nothing unless that is a finite amount of 0 or more.
std::optional<double> parse_amount(std::string_view typed);
// With a unit: ns, us, ms, s or min.
std::optional<double> parse_duration_ms(std::string_view typed);
// With a unit: B, kB, MB or GB, or KiB, MiB or GiB.
std::optional<double> parse_size_bytes(std::string_view typed);

}  // namespace runoff
