// Watches an NVIDIA GPU from outside the workers: through NVML or, on a Jetson, the system's files.
#pragma once

#include <map>

#include "os/file.h"
#include "runtimes/cuda.h"
#include "runtimes/gpu_state.h"

namespace runoff {

class GpuMonitor {
 public:
  // `root` stands for "/". Throws UnavailableError as cuda::Gpu does.
  explicit GpuMonitor(int ordinal, Path root = "/");

  const cuda::Gpu& gpu() const { return gpu_; }
  // As a row's settings.
  std::map<std::string, std::string> facts() const;
  // Its memory is that of all processes.
  GpuState read() const;

 private:
  void connect();

  cuda::Gpu gpu_;
  Path root_;
  nvml::Api api_{};
  // Null without NVML.
  nvml::Device* device_ = nullptr;
};

}  // namespace runoff
