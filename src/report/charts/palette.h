// The colour of each runtime, which is the same in every chart of every report.
#pragma once

#include "report/charts/svg.h"

namespace runoff::charts {

// `variant` counts the earlier rows of the same runtime; a later one is lighter, and dashed.
Pen runtime_pen(const std::string& runtime, size_t variant);

// For `row`, which is one of `rows`. Each has a `runtime`.
template <class Row>
Pen pen_among(const std::vector<Row>& rows, const Row& row) {
  size_t variant = 0;
  for (const Row* other = rows.data(); other != &row; ++other) {
    variant += other->runtime == row.runtime ? 1 : 0;
  }
  return runtime_pen(row.runtime, variant);
}

}  // namespace runoff::charts
