// --labels: the right class of each picture, line or row, from a CSV table.
#pragma once

#include "graph/graph.h"
#include "workload/combine.h"
#include "workload/sheets/csv.h"

namespace runoff {

// The corpus with the table's labels in place of its own. `inputs` are as the model declares them.
SharedCorpus with_labels(const SharedCorpus& corpus, CsvReader table,
                         const std::vector<ValueInfo>& inputs, std::vector<std::string>& notes);

}  // namespace runoff
