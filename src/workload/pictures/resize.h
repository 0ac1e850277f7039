// Resizes a picture, computing only the part that the model's input keeps.
#pragma once

#include "workload/pictures/byte_filter.h"

namespace runoff {

// For 8-bit samples, the bytes are Pillow's with `antialias`, and otherwise OpenCV's (within 1 for
// bicubic and lanczos). Alpha is a band like any other.
Patch resize(const Image& picture, const PicturePlacement& placement, Filter filter,
             bool antialias);

}  // namespace runoff
