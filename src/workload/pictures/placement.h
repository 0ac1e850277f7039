// How large a picture becomes, and where it lies in the model's input. The rounding is that of the
// library which each way of resizing comes from, since one pixel's shift changes every value.
#pragma once

#include "workload/processing.h"
#include "workload/sample.h"

namespace runoff {

// A part of an axis.
struct Window {
  int64_t first = 0;
  int64_t count = 0;
};

// Along one axis, in pixels.
struct Stretch {
  int64_t picture = 0;
  int64_t resized = 0;
  int64_t input = 0;
  // Of the resized picture in the input: negative in a crop, and positive in a letterbox.
  int64_t offset = 0;

  // The part of the resized picture that the input shows.
  Window kept() const;
  // Where that part starts in the input.
  int64_t margin() const;
};

struct PicturePlacement {
  Stretch x;
  Stretch y;

  Framing framing() const;
};

// `size` is the input's; or for `shortest`, that of the picture's shorter side. There one side may
// be 0, and then the other is fixed and this one keeps the proportions.
PicturePlacement place(ImageSize picture, ImageSize size, const ImageSteps& steps);

}  // namespace runoff
