// cuBLASLt and cuDNN, where they are installed, as rivals of the engine's own products.
#pragma once

#include "engine/cpu/batched.h"
#include "engine/cuda/library_api.h"
#include "engine/cuda/routines.h"
#include "engine/ops/window.h"

namespace runoff::engine::cuda {

class Libraries {
 public:
  explicit Libraries(const Settings& settings);

  // Each routine leaves the plain sums of the first two inputs in the output. There are none if
  // the library is missing or refuses the layer.
  std::vector<Routine> products(const Call& call, const cpu::ProductSizes& sizes,
                                const Gpu& gpu) const;
  std::vector<Routine> convolutions(const Call& call, const ops::Window& window,
                                    const Gpu& gpu) const;

 private:
  std::optional<blas::Api> blas_;
  std::optional<dnn::Api> dnn_;
};

// Runs `own` and each rival with `epilogue` behind it on made-up operands, and returns the fastest
// of those that give the results of `own`. Only a layer with constant weights has rivals.
Routine fastest(const Call& call, Gpu& gpu, const Routine& own, const Routine& epilogue,
                const std::function<std::vector<Routine>(const Libraries&)>& rivals);

}  // namespace runoff::engine::cuda
