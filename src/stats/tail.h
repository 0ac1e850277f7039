// Evidence that few times lie past a limit.
#pragma once

#include <span>

namespace runoff::stats {

double share_above(std::span<const double> values, double limit);

// The chance of a share past `limit` as small as that in `series`, if the true one were `allowed`.
// In a queue, slow requests come in runs, so the series must be in order: it counts as fewer
// independent values, the more its highest ones cluster.
double tail_p_value(std::span<const double> series, double limit, double allowed);

}  // namespace runoff::stats
