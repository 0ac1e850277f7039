// A CSV table as a corpus: each row is a sample, or a row of a batch of fixed size.
#pragma once

#include "workload/combine.h"
#include "workload/sheets/csv.h"
#include "workload/text/text_corpus.h"

namespace runoff {

// `inputs` are those that it may feed, with --shape applied. Rows are named "line 7", after
// `name_prefix`.
SharedCorpus table_corpus(CsvReader table, const std::vector<ValueInfo>& inputs,
                          const std::string& name_prefix, std::vector<std::string>& notes);

// Whether no column holds words but that of the labels, so that it is not meant for a tokenizer.
bool holds_only_numbers(CsvReader table);

// The texts of a table with a header, and their labels.
std::vector<TextLine> table_texts(CsvReader table, std::vector<std::string>& notes);

}  // namespace runoff
