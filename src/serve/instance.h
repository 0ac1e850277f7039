// One worker of a server, and the memory through which it gets its inputs.
#pragma once

#include <span>

#include "os/shared_memory.h"
#include "serve/served_model.h"
#include "worker/client.h"

namespace runoff::serve {

class Instance {
 public:
  // Starts it, loads the model and warms it up. Throws Error if it fails.
  Instance(const ServedModel& model, const Path& scratch, Progress& progress);

  const InEffect& effect() const { return effect_; }
  // One call on the inputs of some requests, which are joined along the first axis. Throws Error.
  TimedAnswer infer(std::span<const TensorSet> requests);

  // False once it has died, hung or broken the protocol.
  bool is_sound() { return worker_.is_sound(); }
  std::string ending() { return worker_.process().ending().value_or("hung or broke the protocol"); }
  // After a failed call. In some runtimes one bad request makes the good ones after it fail.
  void check_recovery(const ServedModel& model);
  // A worker that cannot let go of its input files must be replaced now and then, and so must one
  // that has not recovered.
  bool is_worn() const;

 private:
  void retire_memory();

  os::TemporaryFolder folder_;
  Worker worker_;
  InEffect effect_;
  std::unique_ptr<os::SharedMemory> memory_;
  // The worker makes it longer as it writes.
  std::unique_ptr<os::SharedMemory> outputs_;
  bool is_spoiled_ = false;
  int64_t files_made_ = 0;
  int64_t files_held_ = 0;
  size_t bytes_held_ = 0;
};

// The rows of a request, if it can join a batch: every input has that size on its first axis.
std::optional<int64_t> batch_rows(const TensorSet& inputs);
// Whether their inputs differ only on that axis.
bool can_join(const TensorSet& one, const TensorSet& other);
// Each request's part. Nothing unless every output has a row for each of theirs.
std::optional<std::vector<TensorSet>> split_outputs(const TensorSet& outputs,
                                                    std::span<const TensorSet> requests);

}  // namespace runoff::serve
