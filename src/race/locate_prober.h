// Runs each probe in a fresh worker, so that a crash costs only that probe.
#pragma once

#include "race/live_worker.h"
#include "race/locate_trial.h"

namespace runoff {

// A model file, and a private folder for variants of it.
class Workshop {
 public:
  explicit Workshop(Path file);

  const Path& file() const { return file_; }
  const Wiring& wiring() const { return wiring_; }
  const std::string& precision() const { return precision_; }
  int64_t opset() const { return model_.opset(); }
  // Where the next variant goes: beside links to the external weights, or copies of them.
  const Path& variant(Progress& progress);

 private:
  Path file_;
  Model model_;
  Wiring wiring_;
  std::string precision_;
  os::TemporaryFolder folder_;
  Path variant_;
};

class WorkerProber : public Prober {
 public:
  // `workshop` holds the entry's model.
  WorkerProber(Entry entry, Workshop& workshop, TensorSet inputs, std::optional<double> timeout_s,
               Progress& progress);

  TensorSet expose(const Names& tensors) override;
  TensorSet run(const Excerpt& excerpt) override;

  const Entry& entry() const { return entry_; }
  const Workshop& workshop() const { return workshop_; }
  // Of the runtime, once it has run.
  const std::string& version() const { return described_.version; }

 private:
  TensorSet infer(const Entry& entry, const TensorSet& inputs);

  Entry entry_;
  Workshop& workshop_;
  TensorSet inputs_;
  std::optional<double> timeout_s_;
  Progress& progress_;
  Contestant described_;
};

}  // namespace runoff
