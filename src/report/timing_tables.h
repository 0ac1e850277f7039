// The tables of times in a result.
#pragma once

#include "report/table.h"
#include "result/result.h"

namespace runoff {

const char* boundary_title(Boundary boundary);

// The rows that were timed, fastest first.
std::vector<const Contestant*> timed_rows(const Result& result, Boundary boundary);

// The name with its version, and the status: how every row of the main tables starts.
std::vector<Cell> leading_cells(const Contestant& row, const Result& result);

// Marked if it has too few samples.
Cell percentile_cell(const Latency& latency, const char* name, double value_ms);

struct TimingTables {
  Table race;
  // The next two if requests were timed, and the third if their shapes differ.
  std::optional<Table> other_boundary;
  std::optional<Table> stages;
  std::optional<Table> shapes;
  Table details;
};

// At least one row must have been timed. Bars of block characters are for a terminal.
TimingTables timing_tables(const Result& result, const Style& style, bool with_bars);

}  // namespace runoff
