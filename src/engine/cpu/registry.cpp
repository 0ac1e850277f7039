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
    {"Conv", &cpu::convolution},
    {"Div", &cpu::arithmetic},
    {"Gemm", &cpu::matrix_product},
    {"GlobalAveragePool", &cpu::pooling},
    {"MatMul", &cpu::matrix_product},
    {"MaxPool", &cpu::pooling},
    {"Mul", &cpu::arithmetic},
    {"ReduceMean", &cpu::pooling},
    {"Relu", &cpu::activation},
    {"Resize", &cpu::resize},
    {"Sigmoid", &cpu::activation},
    {"Split", &cpu::joining},
    {"Sub", &cpu::arithmetic},
    {"Tanh", &cpu::activation},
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
