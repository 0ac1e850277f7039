// Recognises the files that people mistake for a model.
#pragma once

#include <string>

#include "base/tensor.h"

namespace runoff {

// What the content seems to be and what to do about it, or "" if it is none of the known kinds.
std::string describe_foreign_content(Bytes content);

}  // namespace runoff
