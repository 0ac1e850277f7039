// The charts of one result. Each is left out if the result lacks its figures.
#pragma once

#include "report/page.h"
#include "result/profile.h"

namespace runoff::charts {

// Percentiles, and ratios with their intervals.
void add_latency_charts(const Result& result, Page& page);
// Distributions, warm-up and drift.
void add_sample_charts(const Result& result, Page& page);
void add_stages_chart(const Result& result, Page& page);
// Cold start, memory and size.
void add_cost_charts(const Result& result, Page& page);
void add_capacity_chart(const Result& result, Page& page);
void add_profile_chart(const Profile& profile, Page& page);

}  // namespace runoff::charts
