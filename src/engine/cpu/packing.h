// Weights in panels: the form that Simd::multiply reads.
#pragma once

#include "engine/cpu/convolution.h"
#include "engine/cpu/split.h"
#include "engine/weight_cache.h"

namespace runoff::engine::cpu {

// The filters of each group, cut into panels of nearly equal width. Panels are numbered on through
// all groups, and lie in memory in that order.
class Panels {
 public:
  struct Panel {
    int64_t group;
    Range filters;  // Numbered through all groups.
    int64_t width;  // The filters, padded to whole vectors.
    // The sum of the widths of all earlier panels.
    int64_t start;
    int64_t paired_vectors;  // See Product.
  };

  // Narrows the panels if there would be too few tasks for the threads otherwise.
  Panels(const Convolution& convolution, int64_t rows, const Target& target);

  int64_t count() const { return groups_ * in_group_; }
  int64_t widest() const { return width_; }
  int64_t total_width() const { return groups_ * padded_filters_; }
  Panel operator[](int64_t index) const;
  // The columns that the widest panel multiplies, padding included.
  int64_t paid_columns() const;

 private:
  int64_t lanes_;
  int64_t most_paired_vectors_;
  int64_t groups_;
  int64_t filters_;
  int64_t padded_filters_;
  int64_t width_;
  int64_t in_group_;
};

// Reads the model's weights where they lie, without a copy if it can.
class FilterReader {
 public:
  explicit FilterReader(const Convolution& convolution);

  // Writes scaled weights to target[tap * tap_stride + channel * panel.width + filter], where
  // channel and filter count from the first of their ranges, and zeros to the padding.
  void read(const Panels::Panel& panel, Range channels, float* target, int64_t tap_stride) const;
  // Whether all weights are whole numbers, or all alike but for zeros, as no trained ones are.
  bool only_count() const;
  // Gives back the file's pages that held these filters, unless others lie in between.
  void release(Range filters) const;
  void release_all() const;

 private:
  const Filters& filters_;
  int64_t taps_;
  Tensor decoded_;
  Bytes bytes_;
};

// Fills one panel: `depth` rows of its width.
using PanelPacker = std::function<void(const FilterReader&, const Panels::Panel&, float*)>;

// Packs all panels, on all threads, unless the cache has them. `method` tells the forms apart.
std::shared_ptr<const PackedWeights> pack_panels(const Convolution& convolution,
                                                 const Panels& panels, int64_t depth,
                                                 int64_t method, const Target& target,
                                                 const PanelPacker& pack);

}  // namespace runoff::engine::cpu
