// Convolution in groups that fit in a vector, depthwise included, by strips of whole rows.
#pragma once

#include "engine/cpu/packing.h"

namespace runoff::engine::cpu {

class Strips {
 public:
  // Square windows of the usual sizes, with as many filters as channels.
  static bool suit(const Convolution& convolution, const Simd& simd);
  // On one thread.
  static double cycles(const Convolution& convolution, const Simd& simd);

  Strips(const Convolution& convolution, const Target& target);

  Routine routine() const;
  void operator()(const Buffers& buffers) const;

  // The input lines that these rows of the output read.
  Range lines_for(Range rows) const;
  // Some rows of one image, whose line y is line y % `kept_lines` of `image`. The epilogue starts
  // at the first of the rows.
  void convolve(const float* image, int64_t kept_lines, Range rows, const Epilogue& epilogue) const;

 private:
  Convolution problem_;
  const Simd& simd_;
  std::shared_ptr<const PackedWeights> weights_;
};

}  // namespace runoff::engine::cpu
