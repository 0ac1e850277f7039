// The loaded model in a C++ worker, once for each request that may run at a time.
#pragma once

#include "runtimes/runtime.h"
#include "worker/drive.h"

namespace runoff {

using OpenRuntime = std::function<std::unique_ptr<Runtime>()>;

class Instances {
 public:
  explicit Instances(OpenRuntime open);
  ~Instances();
  Instances(const Instances&) = delete;
  Instances& operator=(const Instances&) = delete;

  Runtime& first() { return *runtimes_[0]; }
  InEffect load(const LoadOptions& options);
  // Each request takes the next of `samples` from its tensors to its outputs.
  DriveLog drive(const std::vector<TensorSet>& samples, const DriveRequest& request);

 private:
  OpenRuntime open_;
  std::vector<std::unique_ptr<Runtime>> runtimes_;
};

}  // namespace runoff
