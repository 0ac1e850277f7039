// A convolution of stride 2 as one of stride 1, which Winograd's method can take. The four pixels
// of each 2x2 block become four times the channels of one pixel, and the window shrinks by half.
// That pays for the wide windows and few channels of a network's first layer.
#pragma once

#include "engine/cpu/packing.h"

namespace runoff::engine::cpu {

class Phases {
 public:
  static constexpr int64_t count = 4;
  static constexpr int64_t longest_kernel = 8;

  static bool suit(const Convolution& convolution);
  // The convolution of stride 1. Its input is dense and needs no padding.
  static Convolution unstrided(const Convolution& convolution);

  explicit Phases(const Convolution& strided);

  // Of the rearranged input, with room to load a vector from its last pixel.
  size_t input_bytes() const;
  void rearrange(const float* input, float* rearranged, ThreadPool& pool) const;
  // Writes one channel of the unstrided weights, as [tap][filter].
  void read(const FilterReader& reader, const Panels::Panel& panel, int64_t channel,
            float* taps) const;

 private:
  void rearrange_line(const float* input, int64_t line, float* target) const;

  Convolution strided_;
  Convolution unstrided_;
};

}  // namespace runoff::engine::cpu
