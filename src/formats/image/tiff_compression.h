// The compression of a TIFF file's strips.
#pragma once

#include "base/tensor.h"

namespace runoff::image {

// Fills `strip` exactly, or throws InputError.
using Expander = void (*)(Bytes stored, std::span<uint8_t> strip);

struct Compression {
  Expander expand;
  // Bounds a strip's size by its stored size, so that a small file cannot claim much memory.
  uint64_t best_ratio;
  // Whether the Predictor tag applies.
  bool predicts;
};

// For the value of the Compression tag. Throws InputError, naming one that is not read.
Compression tiff_compression(uint32_t code);

}  // namespace runoff::image
