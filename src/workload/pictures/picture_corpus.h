// Picture files as a corpus: each is read, decoded and preprocessed when its sample is opened.
#pragma once

#include "graph/graph.h"
#include "workload/corpus.h"
#include "workload/processing.h"

namespace runoff {

// By its first bytes, or else its extension. True also for the formats that are refused by name.
bool is_picture(const Path& file);

// `inputs` are the model's, with --shape applied. An empty `input_name` leaves the choice of the
// input to their shapes. Reads every header, and throws one InputError that names the broken files.
std::unique_ptr<Corpus> picture_corpus(std::vector<Item> pictures,
                                       const std::vector<ValueInfo>& inputs,
                                       const std::string& input_name, const Processing& processing,
                                       std::vector<std::string>& notes);

}  // namespace runoff
