// The tables of times in a result.
#pragma once

#include "report/table.h"
#include "result/result.h"

namespace runoff {

// The line on the model, its inputs and the machine.
std::string render_heading(const Result& result, const Style& style);

// The rows that were timed, fastest first.
std::vector<const Contestant*> timed_rows(const Result& result, Boundary boundary);

// The name with its version, and the status: how every row of the main tables starts.
std::vector<Cell> leading_cells(const Contestant& row, const Result& result);

// Marked if it has too few samples.
Cell percentile_cell(const Latency& latency, const char* name, double value_ms);

// Each followed by an empty line. At least one row must have been timed.
std::string render_times(const Result& result, const Style& style);

}  // namespace runoff
