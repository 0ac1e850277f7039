// A prediction, drawn into the picture that it is about.
#pragma once

#include "formats/image/image.h"
#include "workload/tasks/prediction.h"

namespace runoff {

// Boxes, a mask or the best class. `picture` is RGB, and may be drawn into. The result has 8 bits.
Image draw_prediction(const Processing& processing, const Prediction& prediction,
                      const Image& picture);

}  // namespace runoff
