// Conversion to and from the narrow types: floats of 8 and 4 bits, and integers of 4 and 2.
#pragma once

#include "base/dtype.h"

namespace runoff::engine::ops {

bool is_narrow_float(DType dtype);
// From the byte that a Tensor holds for it.
double decode_narrow(DType dtype, uint8_t code);
// A float is rounded to the nearest, ties to even. One that is too large becomes the largest if
// `saturates`, and otherwise infinity or NaN. An integer keeps its low bits.
uint8_t encode_narrow(DType dtype, double value, bool saturates);

}  // namespace runoff::engine::ops
