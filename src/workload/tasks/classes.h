// The names of a model's classes, and which class a user's label means.
#pragma once

#include <set>

#include "workload/processing.h"

namespace runoff {

// Without the WordNet id that an ImageNet class may start with. Its number, if it has no name.
std::string class_name(const Processing& processing, int64_t index);

// Matches labels to classes: by name, WordNet id or number; or, if none is either and there is one
// for each class, in sorted order, as torchvision's ImageFolder numbers them. `class_count` is
// nothing if it is unknown. What is assumed or left out goes into `notes`.
std::map<std::string, int64_t> match_labels(const std::set<std::string>& labels,
                                            const std::vector<std::string>& classes,
                                            std::optional<int64_t> class_count,
                                            std::vector<std::string>& notes);

}  // namespace runoff
