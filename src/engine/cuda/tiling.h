// From the geometry of a Product to its launches, with what fusion has put behind it.
#pragma once

#include "engine/cuda/routines.h"

namespace runoff::engine::cuda {

class Tiler {
 public:
  // The two sides are these inputs of the operation.
  Tiler(const Call& call, Gpu& gpu, size_t left_slot, size_t right_slot);

  // With the kernel and the parts of the depth that fill the GPU best.
  Routine own_kernel(Product product) const;
  // Applies the epilogue to plain sums that a library has left in the output.
  Routine epilogue_alone(Product product) const;

 private:
  void connect(Product& product, const Buffers& buffers) const;
  template <class Tiled>
  Routine tiled(Product product, const char* method) const;
  void cut_depth(Product& product, int64_t blocks) const;
  Routine finishing(const Product& product, Routine sums) const;

  int64_t multiprocessors_;
  Precision precision_;
  size_t left_slot_, right_slot_;
  uint32_t output_size_;
  Epilogue epilogue_;
  bool has_bias_;
  std::shared_ptr<std::byte> scale_, shift_;
};

}  // namespace runoff::engine::cuda
