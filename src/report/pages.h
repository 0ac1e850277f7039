// What a report says, in the order in which it says it.
#pragma once

#include "report/page.h"
#include "result/regression.h"
#include "result/stored.h"

namespace runoff {

enum class Statistic { mean, percentiles, p50, p95, p99 };

// Throws InputError, listing the names.
Statistic parse_statistic(const std::string& name);

// A race, a capacity run and a profile of one model on one machine share a page. Any other set of
// results gets the overview.
Page report_page(const std::vector<StoredResult>& results, Statistic statistic);

// A table and a chart for each model, with a row for each device. If it is `brief`, the machines'
// details and each race's verdict and command are left out.
Page overview_page(const std::vector<StoredResult>& results, Statistic statistic, bool brief);

Page regression_page(const Regression& regression);

// The arguments as a shell takes them, without those that would overwrite this run's files.
std::string repeat_command(const std::vector<std::string>& command);
// The tables and charts of a capacity run or a profile; of anything else, the parity table.
void add_own_section(const StoredResult& stored, Page& page);

}  // namespace runoff
