// The inputs of one call, and what is known about where they came from.
#pragma once

#include "os/file.h"

namespace runoff {

// Where a picture lies in the model's input: input pixel = picture pixel * scale + offset.
struct Framing {
  int64_t picture_width = 0;
  int64_t picture_height = 0;
  int64_t input_width = 0;
  int64_t input_height = 0;
  double scale_x = 1;
  double scale_y = 1;
  double offset_x = 0;
  double offset_y = 0;
};

// One row of a batch: a picture, a line of text or a row of a table.
struct Item {
  std::string name;
  // The right class, as the user's folder or table gives it. Empty if unknown.
  std::string label;
  // Empty unless it is a picture.
  Path picture;
};

struct Prepared {
  TensorSet inputs;
  // One for each picture.
  std::vector<Framing> framings;
};

struct Sample {
  // For messages: a file's name, "line 7" or "sample 3".
  std::string name;
  Prepared prepared;
  // Empty if the rows of the batch have no names or labels of their own. Rows past the last item
  // only fill a batch of fixed size.
  std::vector<Item> items;
  // Empty without expected outputs.
  TensorSet expected;

  // For one of a batch's `rows`. Nothing if that row only fills the batch.
  std::optional<Item> item(size_t row, size_t rows) const {
    if (items.empty()) {
      return Item{rows == 1 ? name : text("{}, row {}", name, row + 1)};
    }
    return row < items.size() ? std::optional(items[row]) : std::nullopt;
  }
};

}  // namespace runoff
