// Gemm and MatMul by a constant matrix, as direct convolutions.
#include <cmath>

#include "engine/cpu/convolution.h"
#include "engine/cpu/kernels.h"

namespace runoff::engine::cpu {
namespace {

bool accepts(const Call& call) {
  if (!call.input(1).constant || call.shape(1).size() != 2) {
    return false;
  }
  if (call.operation().is("MatMul")) {
    return true;
  }
  if (call.flag("transA") || !std::isfinite(call.node().get("alpha", 1.0F))) {
    return false;
  }
  // The addend must be the same for all rows.
  return !call.has(2) ||
         (call.input(2).constant && (call.shape(2).size() < 2 || call.shape(2)[0] == 1));
}

// Fusion may have replaced the input by the image that was flattened into it.
bool reads_image(const Call& call) {
  const bool transposed = call.operation().is("Gemm") && call.flag("transB");
  return call.shape(0).back() != call.shape(1)[transposed ? 1 : 0];
}

Layouts layouts(const Call& call) {
  return {{reads_image(call) ? call.input(0).layout : Layout::standard}};
}

std::vector<float> addend(const Call& call, int64_t columns) {
  const float beta = call.has(2) ? call.node().get("beta", 1.0F) : 0;
  if (beta == 0) {
    return {};
  }
  const Tensor given = call.input(2).load();
  std::vector<float> values(columns);
  const bool repeated = given.size() == 1;
  for (int64_t column = 0; column < columns; ++column) {
    values[column] = beta * given.data<float>()[repeated ? 0 : column];
  }
  return values;
}

Routine prepare(const Call& call, const Target& target) {
  const bool is_gemm = call.operation().is("Gemm");
  const bool transposed = is_gemm && call.flag("transB");
  const int64_t depth = call.shape(1)[transposed ? 1 : 0];
  const int64_t columns = call.shape(1)[transposed ? 0 : 1];
  // A channels-last image is read as one row of pixels under a window that covers them all.
  const bool by_pixel = reads_image(call) && call.input(0).layout == Layout::channels_last;
  const int64_t channels = by_pixel ? call.shape(0)[1] : depth;
  const int64_t taps = depth / channels;
  const int64_t depth_stride = transposed ? 1 : columns;
  Convolution problem{
      .width = {.input = taps, .kernel = taps},
      .batch = element_count(call.shape(0)) / depth,
      .channels = channels,
      .filters = columns,
      .input_stride = by_pixel ? call.input(0).pixel_stride() : depth,
      .output_stride = columns,
      .residual_stride = columns,
      .weights = {.source = call.input(1).constant,
                  .filter_stride = transposed ? depth : 1,
                  .channel_stride = taps * depth_stride,
                  .tap_stride = depth_stride},
      .is_matrix = true,
  };
  problem.apply(call.operation().fused, is_gemm ? call.node().get("alpha", 1.0F) : 1,
                addend(call, columns));
  return prepare_direct(problem, target);
}

}  // namespace

const FastKernel matrix_product{accepts, layouts, prepare, -1};

}  // namespace runoff::engine::cpu
