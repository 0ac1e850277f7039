// Which of a picture's pixels make each resized pixel along one axis, and by what weights.
#pragma once

#include "workload/pictures/placement.h"

namespace runoff {

// For the pixels that the input keeps.
template <class Weight>
struct Taps {
  std::vector<Window> sources;
  // `stride` for each pixel, of which its window's count are used.
  std::vector<Weight> weights;
  int64_t stride = 0;

  int64_t size() const { return std::ssize(sources); }
  const Weight* weights_of(int64_t pixel) const { return weights.data() + pixel * stride; }
  // All that are read.
  Window reach() const {
    const Window& last = sources.back();
    return {sources.front().first, last.first + last.count - sources.front().first};
  }
};

// Pillow's: the filter widens as the picture shrinks, and is cut off at the edges.
Taps<double> antialiased_taps(const Stretch& stretch, Filter filter);
// OpenCV's: the filter keeps its width, and the edge pixels repeat.
Taps<double> plain_taps(const Stretch& stretch, Filter filter);
// The one source of each pixel, as either library picks it.
std::vector<int64_t> nearest_sources(const Stretch& stretch, bool as_pillow);

// Where OpenCV takes a resized pixel's centre to lie in the picture. It has only a float for that.
float plain_position(const Stretch& stretch, int64_t pixel);

}  // namespace runoff
