// The races of one model on many machines, as devices against runtimes. No time is ever pooled.
#pragma once

#include "result/stored.h"

namespace runoff {

struct GridColumn {
  std::string name;
  std::string runtime;
};

// One device in one race.
struct GridRow {
  std::string name;
  const Result* result;
  std::string device;
  // By column name.
  std::map<std::string, const Contestant*> cells;
};

struct Grid {
  std::string model;
  std::string shapes;
  // End to end only if that decided every race.
  Boundary boundary = Boundary::end_to_end;
  std::vector<const Result*> races;
  std::vector<GridColumn> columns;
  std::vector<GridRow> rows;
  // "cuda on pi", for each device on which nothing could run.
  std::vector<std::string> absent_devices;
  std::vector<std::string> warnings;
};

// One for each model and shape among the races. They point into `results`.
std::vector<Grid> arrange_grids(const std::vector<StoredResult>& results);

// A sentence for each pair of runtimes whose order depends on the device.
std::vector<std::string> ranking_changes(const Grid& grid);

}  // namespace runoff
