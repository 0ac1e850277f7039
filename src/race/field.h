// The contestants of one workload, and their real workers.
#pragma once

#include "race/lineup.h"
#include "race/live_worker.h"
#include "race/subject.h"

namespace runoff {

// Calls that are slower get an estimate of the whole, and are not repeated without cause.
inline constexpr double slow_call_s = 2;

struct FieldOptions {
  int threads = 1;
  std::optional<double> timeout_s;
  // The lowest precision that may win, if it is below the model's own.
  std::string allowed_precision;
};

class Field {
 public:
  Field(const Subject& subject, FieldOptions options, Progress& progress);

  const Workload& workload() const { return subject_.workload; }
  const Path& scratch() const { return scratch_.path(); }
  // The first of these samples, as many as a stock takes.
  std::unique_ptr<Stock> stock(std::span<const size_t> indices, StockSize size);

  // The row as it stands before anything has run.
  Contestant new_row(const RuntimeSpec& spec) const;
  // Throws UnavailableError if the runtime is missing or cannot take this model, and InputError for
  // a bad `model=`.
  Entry enter(const RuntimeSpec& spec, Contestant& row);

  // Finds its command again, after its threads or its server have changed.
  void relaunch(Entry& entry);

  // Throws Error if the worker fails, and UnavailableError if it is not what was asked for.
  std::unique_ptr<LiveWorker> start(const Entry& entry, Contestant& row);
  // The time so far that went into compiling, which is outside a race's budget.
  double compiling_s() const { return compiling_s_; }

 private:
  ModelFiles own_files(Entry& entry, Contestant& row);
  std::unique_ptr<LiveWorker> start_worker(const Entry& entry);
  std::unique_ptr<LiveWorker> start_from_cache(Entry entry, Contestant& row);
  void settle_precision(const Entry& entry, Contestant& row) const;

  const Subject& subject_;
  FieldOptions options_;
  Progress& progress_;
  os::TemporaryFolder scratch_;
  int files_made_ = 0;
  double compiling_s_ = 0;
};

std::vector<InputSignature> input_signatures(const std::vector<ValueInfo>& inputs,
                                             const std::vector<Shape>& shapes);
// Throws UnavailableError if the spec asks for a precision that its runtime cannot convert to.
void require_precision(const RuntimeSpec& spec, const std::string& model_precision);

// Sets the row's status and reason from what was thrown.
void mark_failure(Contestant& row, const Error& error);

// Whether a runtime's error is about an index that is out of range.
bool speaks_of_an_index(const std::string& message);

// The name that a model is served under: "net" for models/net.onnx, "resnet18" for
// torchvision:resnet18.
std::string model_stem(const std::string& model);

}  // namespace runoff
