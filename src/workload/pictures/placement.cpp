#include "workload/pictures/placement.h"

#include <algorithm>
#include <cmath>

namespace runoff {
namespace {

constexpr int64_t max_resized_side = int64_t{1} << 28U;

// As Python rounds: halves go to the even neighbour.
int64_t round_to_even(double value) {
  return std::llrint(value);
}

double ratio(int64_t numerator, int64_t denominator) {
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

ImageSize scaled(ImageSize size, double factor) {
  return {round_to_even(static_cast<double>(size.height) * factor),
          round_to_even(static_cast<double>(size.width) * factor)};
}

ImageSize oriented_like(ImageSize picture, int64_t shorter, int64_t longer) {
  return picture.width < picture.height ? ImageSize{longer, shorter} : ImageSize{shorter, longer};
}

// torchvision's Resize for a square, and timm's ResizeKeepRatio otherwise.
ImageSize covering(ImageSize picture, ImageSize size, double crop_fraction) {
  // So that a fraction of 224 / 232 gives 232, however the division rounds.
  constexpr double slack = 1e-9;
  const auto enlarged = [&](int64_t side) {
    return static_cast<int64_t>(static_cast<double>(side) / crop_fraction + slack);
  };
  const ImageSize cover{enlarged(size.height), enlarged(size.width)};
  if (cover.height == cover.width) {
    const auto [shorter, longer] = std::minmax(picture.height, picture.width);
    return oriented_like(picture, cover.width, cover.width * longer / shorter);
  }
  const double divisor =
      std::min(ratio(picture.height, cover.height), ratio(picture.width, cover.width));
  return {round_to_even(static_cast<double>(picture.height) / divisor),
          round_to_even(static_cast<double>(picture.width) / divisor)};
}

// Ultralytics' LetterBox.
ImageSize fitting(ImageSize picture, ImageSize size) {
  return scaled(picture,
                std::min(ratio(size.height, picture.height), ratio(size.width, picture.width)));
}

// The image processor of transformers' DETR.
ImageSize by_shorter_side(ImageSize picture, int64_t side, int64_t longest_side) {
  const auto [shorter, longer] = std::minmax(picture.height, picture.width);
  auto exact = static_cast<double>(side);
  if (longest_side > 0 && ratio(longer, shorter) * exact > static_cast<double>(longest_side)) {
    exact = ratio(longest_side * shorter, longer);
  }
  if (round_to_even(exact) == shorter) {
    return picture;
  }
  const double other = exact * static_cast<double>(longer) / static_cast<double>(shorter);
  return oriented_like(picture, round_to_even(exact), static_cast<int64_t>(other));
}

ImageSize resized_size(ImageSize picture, ImageSize size, const ImageSteps& steps) {
  if (steps.resize == Resize::stretch) {
    return size;
  }
  if (steps.resize == Resize::crop) {
    return covering(picture, size, steps.crop_fraction);
  }
  if (steps.resize == Resize::letterbox) {
    return fitting(picture, size);
  }
  if (size.height == 0 || size.width == 0) {
    return scaled(picture,
                  std::max(ratio(size.height, picture.height), ratio(size.width, picture.width)));
  }
  return by_shorter_side(picture, std::min(size.height, size.width), steps.longest_side);
}

Stretch stretch_of(int64_t picture, int64_t resized, int64_t size, const ImageSteps& steps) {
  resized = std::max<int64_t>(resized, 1);
  const int64_t input = steps.resize == Resize::shortest ? resized : size;
  const bool to_even = steps.resize == Resize::crop && !steps.crop_rounds_down;
  const int64_t offset = to_even ? round_to_even(ratio(input - resized, 2)) : (input - resized) / 2;
  return {picture, resized, input, offset};
}

}  // namespace

Window Stretch::kept() const {
  const int64_t first = std::max<int64_t>(-offset, 0);
  return {first, std::min(resized - first, input - margin())};
}

int64_t Stretch::margin() const {
  return std::max<int64_t>(offset, 0);
}

Framing PicturePlacement::framing() const {
  return {.picture_width = x.picture,
          .picture_height = y.picture,
          .input_width = x.input,
          .input_height = y.input,
          .scale_x = ratio(x.resized, x.picture),
          .scale_y = ratio(y.resized, y.picture),
          .offset_x = static_cast<double>(x.offset),
          .offset_y = static_cast<double>(y.offset)};
}

PicturePlacement place(ImageSize picture, ImageSize size, const ImageSteps& steps) {
  const ImageSize resized = resized_size(picture, size, steps);
  if (std::max(resized.height, resized.width) > max_resized_side) {
    throw InputError("it would be resized to {}x{}; give a smaller size, or --resize stretch",
                     resized.width, resized.height);
  }
  return {stretch_of(picture.width, resized.width, size.width, steps),
          stretch_of(picture.height, resized.height, size.height, steps)};
}

}  // namespace runoff
