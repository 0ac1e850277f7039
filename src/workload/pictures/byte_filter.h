// The two passes of an antialiased resize of 8-bit samples, in Pillow's fixed-point arithmetic.
#pragma once

#include "formats/image/image.h"
#include "workload/pictures/taps.h"

namespace runoff {

// A rectangle of an image.
struct Patch {
  Image image;
  Window columns;
  Window rows;
};

// The taps count from the patch's corner, and so must start at 0. Each gives an image as wide, or
// as high, as there are taps.
Image filter_across(const Patch& patch, const Taps<double>& taps);
Image filter_down(const Patch& patch, const Taps<double>& taps);

}  // namespace runoff
