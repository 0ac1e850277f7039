// An NVIDIA GPU, through its driver.
#pragma once

#include <mutex>
#include <string>

#include "runtimes/cuda_api.h"

namespace runoff::cuda {

// Until it copies, it takes no memory on the device.
class Gpu {
 public:
  // Throws UnavailableError if there is no driver, or no such GPU.
  explicit Gpu(int ordinal);

  std::string name() const;
  std::string bus_id() const;
  // "8.6".
  std::string capability() const;
  bool has_tf32() const;
  // The newest CUDA that the driver runs: "12.4".
  std::string newest_cuda() const;

  // From any thread.
  void copy_to_host(void* to, const void* from, size_t bytes) const;

 private:
  void check(int status) const;
  int attribute(int which) const;

  Driver driver_{};
  int device_ = 0;
  mutable std::once_flag retained_;
  mutable Context* context_ = nullptr;
};

bool has_gpu();

}  // namespace runoff::cuda
