// Every fast kernel that the engine has.
#include <array>

#include "engine/cpu/kernels.h"

namespace runoff::engine {
namespace {

struct Entry {
  std::string_view op_type;
  const FastKernel* kernel;
};

// An operator may have several. The first that accepts a use runs it.
constexpr auto entries = std::to_array<Entry>({
    {"Add", &cpu::arithmetic},
    {"AveragePool", &cpu::pooling},
    {"Clip", &cpu::activation},
    {"Concat", &cpu::joining},
    {"Conv", &cpu::planar_convolution},
    {"Conv", &cpu::convolution},
    {"ConvTranspose", &cpu::transposed_convolution},
    {"Div", &cpu::arithmetic},
    {"Expand", &cpu::selection},
    {"Gelu", &cpu::activation},
    {"Gemm", &cpu::matrix_product},
    {"GlobalAveragePool", &cpu::pooling},
    {"GlobalMaxPool", &cpu::pooling},
    {"HardSigmoid", &cpu::activation},
    {"HardSwish", &cpu::activation},
    {"LeakyRelu", &cpu::activation},
    {"MatMul", &cpu::matrix_product},
    {"Max", &cpu::arithmetic},
    {"MaxPool", &cpu::pooling},
    {"Min", &cpu::arithmetic},
    {"Mul", &cpu::arithmetic},
    {"Normalize", &cpu::normalization},
    {"PRelu", &cpu::activation},
    {"PRelu", &cpu::arithmetic},
    {"Pad", &cpu::pad},
    {"Recurrence", &cpu::recurrence},
    {"ReduceMax", &cpu::pooling},
    {"ReduceMax", &cpu::reduction},
    {"ReduceMean", &cpu::pooling},
    {"ReduceMean", &cpu::reduction},
    {"ReduceMin", &cpu::reduction},
    {"ReduceSum", &cpu::reduction},
    {"Relu", &cpu::activation},
    {"Resize", &cpu::resize},
    {"Sigmoid", &cpu::activation},
    {"Slice", &cpu::selection},
    {"Softmax", &cpu::softmax},
    {"Split", &cpu::joining},
    {"Sub", &cpu::arithmetic},
    {"Swish", &cpu::activation},
    {"Tanh", &cpu::activation},
    {"Transpose", &cpu::selection},
    {"Upsample", &cpu::resize},
    {"Where", &cpu::choice},
});

}  // namespace

const FastKernel* find_fast_kernel(const Call& call) {
  for (const Entry& entry : entries) {
    if (call.operation().is(entry.op_type) && entry.kernel->accepts(call)) {
      return entry.kernel;
    }
  }
  return nullptr;
}

}  // namespace runoff::engine
