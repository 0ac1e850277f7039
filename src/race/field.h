// The contestants of one workload, and their real workers.
#pragma once

#include "race/subject.h"
#include "race/track.h"
#include "worker/client.h"
#include "worker/launch.h"

namespace runoff {

// How to start one contestant.
struct Entry {
  RuntimeSpec spec;
  Launch launch;
  LoadOptions load;
  // What its model file is stored in.
  std::string model_precision;
};

struct FieldOptions {
  int threads = 1;
  std::optional<double> timeout_s;
  // The lowest precision that may win, if it is below the model's own.
  std::string allowed_precision;
};

// A worker with its model loaded. It is suspended whenever it is not in use.
class LiveWorker : public Runner {
 public:
  LiveWorker(const Entry& entry, std::optional<double> timeout_s, Path output_file,
             Progress& progress);

  // Makes and times the first call at each shape, which readies it for time().
  void make_first_calls(const std::vector<PlacedSample>& samples,
                        const std::vector<size_t>& shapes);
  TensorSet infer(const PlacedSample& sample);
  // Fills in what only a running worker can tell.
  void describe(Contestant& row);

  void resume() override;
  void suspend() override;
  SliceTimes time(const SliceRequest& request) override;
  void record(Heat& heat) override;

 private:
  double started_s_;
  Worker worker_;
  Path output_file_;
  InEffect effect_;
  ColdStart cold_start_;
  std::vector<double> other_first_calls_ms_;
  // Since the last record().
  double running_s_ = 0;
  double cpu_before_s_ = 0;
  double resumed_s_ = 0;
};

class Field {
 public:
  Field(const Subject& subject, FieldOptions options, Progress& progress);

  const std::vector<PlacedSample>& samples() const { return samples_; }
  const Path& scratch() const { return scratch_.path(); }

  // The row as it stands before anything has run.
  Contestant new_row(const RuntimeSpec& spec) const;
  // Throws UnavailableError if the runtime is missing or cannot take this model, and InputError for
  // a bad `model=`.
  Entry enter(const RuntimeSpec& spec, Contestant& row);

  // Throws Error if the worker fails, and UnavailableError if it is not what was asked for.
  std::unique_ptr<LiveWorker> start(const Entry& entry, Contestant& row);
  std::unique_ptr<LiveWorker> start_for_timing(const Entry& entry, Contestant& row);

 private:
  void settle_precision(const Entry& entry, Contestant& row) const;

  const Subject& subject_;
  FieldOptions options_;
  Progress& progress_;
  os::TemporaryFolder scratch_;
  std::vector<PlacedSample> samples_;
  std::vector<size_t> distinct_shapes_;
  int workers_started_ = 0;
};

// Sets the row's status and reason from what was thrown.
void mark_failure(Contestant& row, const Error& error);

// Whether a runtime's error is about an index that is out of range.
bool speaks_of_an_index(const std::string& message);

// Every runtime but `command`.
std::vector<RuntimeSpec> default_specs();
// The environment of the first torch row that names one. A PyTorch source is built there.
Path torch_environment(const std::vector<RuntimeSpec>& specs);

}  // namespace runoff
