// --input: tells pictures, text, tables and arrays apart, and makes one corpus of them all.
#pragma once

#include "workload/combine.h"
#include "workload/workload.h"

namespace runoff {

// `inputs` are the model's, with --shape applied.
SharedCorpus read_inputs(const WorkloadRequest& request, const std::vector<ValueInfo>& inputs,
                         std::vector<std::string>& notes);

// Whether --input would read `file` as one of the pictures under `folder`.
bool is_picture_under(const Path& file, const Path& folder);

}  // namespace runoff
