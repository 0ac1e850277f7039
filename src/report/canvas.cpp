#include "report/canvas.h"

#include <stb/stb_easy_font.h>

#include <algorithm>

namespace runoff {
namespace {

// In strokes: capitals are 7 high, and descenders 2 more.
constexpr int64_t text_height = 9;
constexpr int64_t text_margin = 2;

// As stb_easy_font writes them, four to a stroke of a letter.
struct Corner {
  float x;
  float y;
  float z;
  uint32_t colour;
};

std::vector<Corner> corners_of(std::string words) {
  constexpr size_t most_corners_in_letter = 64;
  std::vector<Corner> corners(words.size() * most_corners_in_letter);
  const int strokes = stb_easy_font_print(0, 0, words.data(), nullptr, corners.data(),
                                          static_cast<int>(corners.size() * sizeof(Corner)));
  corners.resize(4 * static_cast<size_t>(strokes));
  return corners;
}

Colour ink_for(Colour ground) {
  const bool is_light = 299 * ground[0] + 587 * ground[1] + 114 * ground[2] > 100'000;
  return is_light ? Colour{0, 0, 0} : Colour{255, 255, 255};
}

// Text stays legible when the whole picture is fitted to a screen.
int64_t stroke_for(const Image& picture) {
  constexpr int64_t side_for_each_stroke = 560;
  constexpr int64_t least_side_for_each_stroke = 100;
  const auto [shorter, longer] = std::minmax(picture.width, picture.height);
  return std::max<int64_t>(
      std::min(divide_up(longer, side_for_each_stroke), shorter / least_side_for_each_stroke), 1);
}

}  // namespace

Canvas::Canvas(Image picture) : picture_(std::move(picture)), stroke_(stroke_for(picture_)) {}

void Canvas::fill(const Rectangle& area, Colour colour) {
  const int64_t bottom = std::min(area.bottom, picture_.height);
  const int64_t right = std::min(area.right, picture_.width);
  for (int64_t y = std::max<int64_t>(area.top, 0); y < bottom; ++y) {
    for (int64_t x = std::max<int64_t>(area.left, 0); x < right; ++x) {
      std::ranges::copy(colour, picture_.row(y) + 3 * x);
    }
  }
}

// Inwards, so that a box at the picture's edge shows whole.
void Canvas::outline(const Rectangle& area, Colour colour) {
  const int64_t width = stroke_ + 1;
  fill({area.left, area.top, area.right, area.top + width}, colour);
  fill({area.left, area.bottom - width, area.right, area.bottom}, colour);
  fill({area.left, area.top, area.left + width, area.bottom}, colour);
  fill({area.right - width, area.top, area.right, area.bottom}, colour);
}

Rectangle Canvas::caption_size(const std::string& words) const {
  std::string writable = words;
  return {0, 0, (stb_easy_font_width(writable.data()) + 2 * text_margin - 1) * stroke_,
          (text_height + text_margin + 1) * stroke_};
}

void Canvas::caption(const std::string& words, int64_t left, int64_t top, Colour ground) {
  const Rectangle size = caption_size(words);
  fill({left, top, left + size.right, top + size.bottom}, ground);
  const auto scaled = [&](float at) { return (static_cast<int64_t>(at) + text_margin) * stroke_; };
  const std::vector<Corner> corners = corners_of(words);
  for (size_t at = 0; at < corners.size(); at += 4) {
    const Corner& first = corners[at];
    const Corner& opposite = corners[at + 2];
    fill({left + scaled(first.x), top + scaled(first.y), left + scaled(opposite.x),
          top + scaled(opposite.y)},
         ink_for(ground));
  }
}

}  // namespace runoff
