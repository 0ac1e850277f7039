// A real worker with its model loaded. It is suspended whenever it is not in use.
#pragma once

#include "race/gpu_watch.h"
#include "race/stock.h"
#include "result/result.h"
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
  // The file that its cache folder is for.
  Path compiled_model;
};

class LiveWorker {
 public:
  LiveWorker(const Entry& entry, std::optional<double> timeout_s, Path output_file,
             Progress& progress);

  TensorSet infer(const PlacedSample& sample);
  // Has it let go of the stock's file. False if it cannot, and should be replaced.
  bool release(const Stock& stock);
  // Fills in what only a running worker can tell.
  void describe(Contestant& row);

  bool has_compiled() const { return effect_.compiled; }
  const ColdStart& cold_start() const { return cold_start_; }

  // Makes and times the first call at each shape, which readies it for time().
  void make_first_calls(const Stock& stock);
  void resume();
  void suspend();
  // These three need it resumed.
  DriveLog drive(const DriveRequest& request) { return worker_.drive(request); }
  SliceTimes time(const SliceRequest& request);
  TimedAnswer infer_timed(const PlacedSample& sample);
  void record(Heat& heat);

  bool offers(const std::string& op) const { return worker_.offers(op); }
  // These two need it resumed as well.
  Recording profile(const PlacedSample& sample, const ProfileRequest& request);
  Placement placement(const PlacedSample& sample, const Path& folder);

 private:
  void describe_gpu(Contestant& row);

  GpuWatch gpu_;
  double started_s_;
  Worker worker_;
  Path output_file_;
  InEffect effect_;
  ColdStart cold_start_;
  std::vector<double> other_first_calls_ms_;
  bool splits_requests_ = true;
  std::map<std::string, int64_t> counters_;
  // Since the last record().
  double running_s_ = 0;
  double cpu_before_s_ = 0;
  double resumed_s_ = 0;
};

}  // namespace runoff
