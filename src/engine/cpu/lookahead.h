// The pixels that a kernel needs soon, dealt out in even pieces for its products to fetch while
// they compute. The hardware does not foresee the many short lines of a block of tiles.
#pragma once

#include <array>
#include <span>

#include "engine/cpu/split.h"

namespace runoff::engine::cpu {

class Lookahead {
 public:
  struct Images {
    const float* pixels;  // May be null.
    int64_t height, width, stride, channels;
  };

  // Leaves out what lies outside the image, and what there is no room for.
  void add(const Images& images, int64_t item, Range rows, Range columns) {
    const int64_t left = std::max<int64_t>(columns.first, 0);
    const int64_t right = std::min(columns.last, images.width);
    // Most of what lies between a few channels of wide pixels would be fetched in vain.
    if (images.pixels == nullptr || left >= right || images.stride > 2 * images.channels) {
      return;
    }
    const int64_t floats = (right - left - 1) * images.stride + images.channels;
    const int64_t bottom = std::min(rows.last, images.height);
    for (int64_t y = std::max<int64_t>(rows.first, 0); y < bottom && count_ < most_lines; ++y) {
      const int64_t pixel = (item * images.height + y) * images.width + left;
      lines_[count_++] = {images.pixels + pixel * images.stride, static_cast<size_t>(floats)};
      floats_ += floats;
    }
  }

  // Once all are added. A piece never spans two lines, so each line may take one more.
  void cut(int64_t pieces) {
    piece_floats_ = divide_up(floats_, std::max(pieces - count_ / 2, pieces / 2));
  }

  std::span<const float> next() {
    if (current_ == count_) {
      return {};
    }
    std::span<const float>& line = lines_[current_];
    const auto piece = line.first(std::min<size_t>(line.size(), piece_floats_));
    line = line.subspan(piece.size());
    current_ += line.empty() ? 1 : 0;
    return piece;
  }

 private:
  static constexpr int64_t most_lines = 64;

  std::array<std::span<const float>, most_lines> lines_;
  int64_t count_ = 0;
  int64_t current_ = 0;
  int64_t floats_ = 0;
  int64_t piece_floats_ = 0;
};

}  // namespace runoff::engine::cpu
