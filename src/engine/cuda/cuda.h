// The engine on an NVIDIA GPU. It needs only the driver, which is loaded at run time.
#pragma once

#include <array>

#include "engine/device.h"
#include "os/file.h"

namespace runoff::engine::cuda {

// Of the products' operands. Sums, and all tensors, are FP32 in each.
enum class Precision { fp32, tf32, fp16 };
inline constexpr std::array precision_names{"fp32", "tf32", "fp16"};

struct Settings {
  int ordinal = 0;
  Precision precision = Precision::fp32;
  // Whether inference tries cuBLASLt and cuDNN, and where they may lie beside the system's folders.
  bool uses_libraries = true;
  std::vector<Path> library_folders;
  bool uses_graphs = true;
  // Empty for the system's own.
  Path driver;
};

// Throws UnavailableError, with the cure.
std::shared_ptr<Device> open_gpu(const Settings& settings);
// Whether this build has them.
bool has_kernels();

}  // namespace runoff::engine::cuda
