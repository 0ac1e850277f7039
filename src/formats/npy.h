// NumPy's .npy and .npz files.
#pragma once

#include "base/tensor.h"
#include "os/file.h"

namespace runoff {

// Any format version, byte order and axis order; the result is native and row-major. It may point
// into `content`, which `owner` keeps alive. Pickled arrays are refused.
Tensor parse_npy(Bytes content, std::shared_ptr<const void> owner = {});
TensorSet parse_npz(Bytes content, const std::shared_ptr<const void>& owner = {});

// Either kind, told apart by content. The array of an .npy has an empty name.
TensorSet read_arrays(const Path& file);

// NumPy has no bfloat16, so that is widened to float32.
void write_npy(const Path& file, const Tensor& tensor);
void write_npz(const Path& file, const TensorSet& tensors);

}  // namespace runoff
