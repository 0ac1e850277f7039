// Rectangles and captions on an 8-bit RGB picture. Whatever lies outside it is cut off.
#pragma once

#include <array>

#include "formats/image/image.h"

namespace runoff {

using Colour = std::array<uint8_t, 3>;

// The right and bottom are just past it.
struct Rectangle {
  int64_t left = 0;
  int64_t top = 0;
  int64_t right = 0;
  int64_t bottom = 0;
};

class Canvas {
 public:
  // Draws into the picture's own pixels.
  explicit Canvas(Image picture);

  const Image& picture() const { return picture_; }
  // The width of a stroke, which grows with the picture.
  int64_t stroke() const { return stroke_; }

  void fill(const Rectangle& area, Colour colour);
  void outline(const Rectangle& area, Colour colour);

  // With its corner at the origin. `words` are printable ASCII.
  Rectangle caption_size(const std::string& words) const;
  // Black or white words, whichever stand out more, on a ground of that colour.
  void caption(const std::string& words, int64_t left, int64_t top, Colour ground);

 private:
  Image picture_;
  int64_t stroke_;
};

}  // namespace runoff
