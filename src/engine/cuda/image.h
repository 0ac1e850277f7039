// The kernels, as nvcc compiled them into this program.
#pragma once

namespace runoff::engine::cuda {

struct KernelImage {
  // Null in a build without nvcc.
  const void* code;
  // The major release of that nvcc, which the driver must have reached.
  int release;
  // The oldest GPU's compute capability: 75 for 7.5.
  int capability;
};

KernelImage kernel_image();

}  // namespace runoff::engine::cuda
