// What a terminal and a report both say of a result, apart from its tables of times.
#pragma once

#include "report/page.h"
#include "result/profile.h"

namespace runoff {

// "input 1x3x224x224 (synthetic)".
std::string describe_inputs(const WorkloadRecord& workload);
// The model, its inputs and the machine.
std::vector<std::string> heading_fields(const Result& result);
Table parity_table(const Result& result);
std::vector<std::string> race_notes(const Result& result);

// Each adds its tables and notes, if the result has such a part.
void add_agreement(const Result& result, const Style& style, Page& page);
void add_capacity_tables(const Result& result, const Style& style, Page& page);
void add_profile_tables(const Profile& profile, Page& page);

std::vector<std::string> capacity_notes(const Result& result);

}  // namespace runoff
