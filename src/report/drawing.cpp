#include "report/drawing.h"

#include <algorithm>
#include <cmath>

#include "report/canvas.h"
#include "workload/tasks/classes.h"

namespace runoff {
namespace {

// Okabe and Ito's, which stay apart under each kind of colour blindness. Classes share them, so
// every box and region is named as well.
constexpr auto palette = std::to_array<Colour>({{230, 159, 0},
                                                {86, 180, 233},
                                                {0, 158, 115},
                                                {240, 228, 66},
                                                {0, 114, 178},
                                                {213, 94, 0},
                                                {204, 121, 167}});

Colour colour_of(int64_t class_index) {
  return palette[static_cast<uint64_t>(class_index) % palette.size()];
}

// The font has only ASCII.
std::string caption_name(const Processing& processing, int64_t class_index) {
  constexpr size_t longest = 30;
  const std::string whole = class_name(processing, class_index);
  // ImageNet's names go on with synonyms.
  const std::string name = one_line(whole.substr(0, whole.find(", ")), longest);
  const bool drawable = !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return letter >= ' ' && letter <= '~';
  });
  return drawable ? name : text("class {}", class_index);
}

// Cameras often fill only the lowest 10 or 12 bits, which would look black.
Image in_eight_bits(const Image& picture) {
  if (picture.sample_bytes == 1) {
    return picture;
  }
  const std::span samples(picture.row<uint16_t>(0), picture.width * picture.height * 3);
  const int brightest = std::max<int>(std::ranges::max(samples), 1);
  Image target = Image::allocate({picture.width, picture.height, 3});
  std::ranges::transform(samples, target.row(0), [&](uint16_t sample) {
    return static_cast<uint8_t>(sample * 255 / brightest);
  });
  return target;
}

// Keeps captions inside the picture, and clear of each other where there is room.
class Captions {
 public:
  explicit Captions(Canvas& canvas) : canvas_(canvas) {}

  // The most important first. It goes just above the point, or else below.
  void add(const std::string& words, int64_t x, int64_t y, Colour colour) {
    constexpr int64_t tries = 4;
    const Rectangle size = canvas_.caption_size(words);
    Rectangle area = inside(size, x, y - size.bottom);
    for (int64_t line = 0; line < tries && is_taken(area); ++line) {
      area = inside(size, x, y + line * size.bottom);
    }
    captions_.push_back({words, is_taken(area) ? inside(size, x, y - size.bottom) : area, colour});
  }

  void draw() {
    for (auto caption = captions_.rbegin(); caption != captions_.rend(); ++caption) {
      canvas_.caption(caption->words, caption->area.left, caption->area.top, caption->colour);
    }
  }

 private:
  struct Caption {
    std::string words;
    Rectangle area;
    Colour colour;
  };

  Rectangle inside(const Rectangle& size, int64_t left, int64_t top) const {
    left = std::max<int64_t>(std::min(left, canvas_.picture().width - size.right), 0);
    top = std::max<int64_t>(std::min(top, canvas_.picture().height - size.bottom), 0);
    return {left, top, left + size.right, top + size.bottom};
  }

  bool is_taken(const Rectangle& area) const {
    return std::ranges::any_of(captions_, [&](const Caption& other) {
      return area.left < other.area.right && other.area.left < area.right &&
             area.top < other.area.bottom && other.area.top < area.bottom;
    });
  }

  Canvas& canvas_;
  std::vector<Caption> captions_;
};

Rectangle in_pixels(const Area& area, const Image& picture) {
  const auto pixel = [](float at, int64_t side) {
    return std::clamp<int64_t>(convert<int64_t>(std::round(at)), 0, side);
  };
  return {pixel(area.left, picture.width), pixel(area.top, picture.height),
          pixel(area.right, picture.width), pixel(area.bottom, picture.height)};
}

// For each of the picture's pixels along one axis, the mask's that covers it, or -1.
std::vector<int64_t> mask_pixels(int64_t side, float start, float end, int64_t mask_side) {
  std::vector<int64_t> pixels(side, -1);
  for (int64_t at = 0; at < side; ++at) {
    const double share = (static_cast<double>(at) + 0.5 - start) / (end - start);
    if (share >= 0 && share < 1) {
      pixels[at] = static_cast<int64_t>(share * static_cast<double>(mask_side));
    }
  }
  return pixels;
}

// Class 0, unless it has a name that says otherwise.
bool is_background(const Processing& processing, int64_t class_index) {
  const std::string name = processing.classes.empty() ? "" : lower(processing.classes[0]);
  return class_index == 0 && (name.empty() || name == "label_0" || contains(name, "background"));
}

// Regions are tinted, and their edges solid.
void tint(const Processing& processing, const Mask& mask, const Canvas& canvas) {
  const Image& picture = canvas.picture();
  const auto columns = mask_pixels(picture.width, mask.area.left, mask.area.right, mask.width);
  const auto rows = mask_pixels(picture.height, mask.area.top, mask.area.bottom, mask.height);
  const auto class_at = [&](int64_t x, int64_t y) -> int {
    const int64_t column = columns[std::clamp<int64_t>(x, 0, picture.width - 1)];
    const int64_t row = rows[std::clamp<int64_t>(y, 0, picture.height - 1)];
    return column < 0 || row < 0 ? -1 : mask.classes[row * mask.width + column];
  };
  const int first_tinted = is_background(processing, 0) ? 1 : 0;
  const int64_t reach = canvas.stroke();
  for (int64_t y = 0; y < picture.height; ++y) {
    for (int64_t x = 0; x < picture.width; ++x) {
      const int own = class_at(x, y);
      if (own < first_tinted) {
        continue;
      }
      const bool at_edge = class_at(x - reach, y) != own || class_at(x + reach, y) != own ||
                           class_at(x, y - reach) != own || class_at(x, y + reach) != own;
      uint8_t* sample = picture.row(y) + 3 * x;
      for (const uint8_t level : colour_of(own)) {
        *sample = at_edge ? level : static_cast<uint8_t>((*sample + level) / 2);
        ++sample;
      }
    }
  }
}

// The longest run of a class in any row, which lies inside it even if the region is a ring.
struct Run {
  int64_t length = 0;
  int64_t middle = 0;
  // The rows that have this very run.
  int64_t top = 0;
  int64_t bottom = 0;
  // Of the whole class.
  int64_t pixels = 0;
};

std::map<int64_t, Run> longest_runs(const Mask& mask) {
  std::map<int64_t, Run> runs;
  for (int64_t row = 0; row < mask.height; ++row) {
    const uint16_t* classes = mask.classes.data() + row * mask.width;
    for (int64_t start = 0, end = 0; start < mask.width; start = end) {
      while (end < mask.width && classes[end] == classes[start]) {
        ++end;
      }
      Run& run = runs[classes[start]];
      run.pixels += end - start;
      const int64_t middle = (start + end) / 2;
      if (end - start > run.length) {
        run = {end - start, middle, row, row, run.pixels};
      } else if (end - start == run.length && middle == run.middle && row == run.bottom + 1) {
        run.bottom = row;
      }
    }
  }
  return runs;
}

void name_regions(const Processing& processing, const Mask& mask, const Canvas& canvas,
                  Captions& captions) {
  // Among many classes, the specks' captions would hide more than they tell.
  constexpr int64_t specks_in_mask = 1000;
  const auto position = [](int64_t at, int64_t side, float start, float end) {
    return convert<int64_t>(start + (end - start) * (static_cast<double>(at) + 0.5) /
                                        static_cast<double>(side));
  };
  const std::map<int64_t, Run> runs = longest_runs(mask);
  for (const auto& [class_index, run] : runs) {
    const bool is_speck = run.pixels * specks_in_mask < std::ssize(mask.classes);
    if (is_background(processing, class_index) || (is_speck && runs.size() > palette.size())) {
      continue;
    }
    const std::string words = caption_name(processing, class_index);
    const Rectangle size = canvas.caption_size(words);
    const int64_t x = position(run.middle, mask.width, mask.area.left, mask.area.right);
    const int64_t y =
        position((run.top + run.bottom) / 2, mask.height, mask.area.top, mask.area.bottom);
    // Beside a speck, towards the picture's middle.
    const int64_t aside = 2 * y < canvas.picture().height ? 2 * size.bottom : -size.bottom;
    captions.add(words, x - size.right / 2, y + (is_speck ? aside : size.bottom / 2),
                 colour_of(class_index));
  }
}

}  // namespace

Image draw_prediction(const Processing& processing, const Prediction& prediction,
                      const Image& picture) {
  Canvas canvas(in_eight_bits(picture));
  Captions captions(canvas);
  const auto scored = [&](int64_t class_index, float score) {
    return text("{} {:.2f}", caption_name(processing, class_index), score);
  };
  if (!prediction.mask.classes.empty()) {
    tint(processing, prediction.mask, canvas);
    name_regions(processing, prediction.mask, canvas, captions);
  }
  for (const Box& box : prediction.boxes) {
    const Rectangle area = in_pixels(box.area, picture);
    canvas.outline(area, colour_of(box.class_index));
    captions.add(scored(box.class_index, box.score), area.left, area.top,
                 colour_of(box.class_index));
  }
  if (!prediction.guesses.empty()) {
    const Guess& best = prediction.guesses[0];
    captions.add(scored(best.class_index, best.score), 0, 0, colour_of(best.class_index));
  }
  captions.draw();
  return canvas.picture();
}

}  // namespace runoff
