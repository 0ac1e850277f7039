// ONNX Runtime on a GPU: its CUDA, TensorRT and DirectML providers, and tensors that stay there.
#pragma once

#include "runtimes/cuda.h"
#include "runtimes/onnxruntime_table.h"
#include "runtimes/runtime.h"

namespace runoff::ort {

// Whether it is the mode, or one of a provider's own options, as in `cuda.gpu_mem_limit`.
bool is_provider_option(const std::string& key);

class Accelerator {
 public:
  // Adds its providers to `settings`, and what they do to `effect`. Throws UnavailableError.
  Accelerator(const Api& api, const LoadOptions& options, Options* settings, InEffect& effect);

  // Copies the inputs to the device. The session and this object must outlive the call.
  std::unique_ptr<Call> bind(Session* session, TensorSet inputs,
                             const std::vector<std::string>& outputs) const;

 private:
  class BoundCall;

  void require_provider(const std::string& name, const std::string& package) const;
  void add_cuda(const LoadOptions& options, Options* settings, InEffect& effect);
  void add_tensorrt(const LoadOptions& options, Options* settings, InEffect& effect);
  void add_directml(Options* settings, InEffect& effect);

  Api api_;
  int ordinal_;
  // Nothing with DirectML, whose outputs come back to the host in each call.
  std::optional<cuda::Gpu> gpu_;
  Owned<Memory> host_;
  Owned<Memory> device_{nullptr, nullptr};
};

}  // namespace runoff::ort
