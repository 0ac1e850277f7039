// The coordinator's end of the protocol. It trusts nothing that a worker says.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/progress.h"
#include "os/process.h"
#include "runtimes/findings.h"
#include "worker/drive.h"
#include "worker/tensor_file.h"
#include "worker/timing_loop.h"

namespace runoff {

struct TimedAnswer {
  TensorSet outputs;
  CallTimes times;
  // If false, the worker gave no times, and `model_ns` is the whole exchange with it.
  bool split = true;
};

// A running worker. Every method throws UnavailableError or Error, with the cause, if the worker
// reports a failure, dies, hangs or breaks the protocol.
class Worker {
 public:
  // Starts it and waits for its greeting. Without `timeout_s`, each kind of request gets a time
  // limit that suits it.
  Worker(const os::Command& command, std::optional<double> timeout_s, Progress& progress);

  const std::string& version() const { return version_; }
  bool offers(const std::string& op) const;
  // Whether it has a flag of this name among its capabilities.
  bool can(const std::string& capability) const;
  // False once it has died, hung or broken the protocol. A failure that it reported leaves it
  // sound.
  bool is_sound();
  os::Process& process() { return process_; }

  InEffect load(const LoadOptions& options);
  // The outputs are copies. `output_file` is this worker's alone.
  TensorSet infer(const PlacedSample& inputs, const Path& output_file);
  // `in_place` spares the copies that stand for an application's.
  TimedAnswer infer_timed(const PlacedSample& inputs, const Path& output_file,
                          bool in_place = false);
  // False if the worker does not offer it.
  bool release(const Path& input_file);
  void bind(const std::vector<PlacedSample>& samples);
  SliceTimes time(const SliceRequest& request);
  DriveLog drive(const DriveRequest& request);
  Recording profile(const PlacedSample& inputs, const ProfileRequest& request);
  Placement placement(const PlacedSample& inputs, const Path& folder);
  Findings probe(bool thorough);

 private:
  nlohmann::json receive(const std::string& activity, double limit_s);
  template <class Reply>
  Reply ask(const std::string& op, const nlohmann::json& request, double usual_limit_s,
            double planned_s = 0);
  // `members` is a JSON object's text after its opening brace.
  template <class Reply>
  Reply ask_in_text(const std::string& op, const std::string& members, double usual_limit_s,
                    double planned_s = 0);
  // `flags` are further members, each followed by a comma.
  TimedAnswer exchange(const PlacedSample& inputs, const Path& output_file, const char* flags);
  TensorSet read_outputs(const PlacedSample& places);
  double limit_for_calls_s(double calls, double duration_s) const;
  struct Slice;
  Slice ask_slice(const SliceRequest& request);

  os::Process process_;
  std::optional<double> timeout_s_;
  Progress& progress_;
  std::string version_;
  std::vector<std::string> ops_;
  std::vector<std::string> flags_;
  TensorReader outputs_;
  // A server asks the same again and again, and writing it would take as long as a small model.
  std::pair<PlacedSample, Path> last_files_;
  std::string last_files_text_;
  bool is_owed_reply_ = false;
  int64_t last_id_ = 0;
  double slowest_call_s_ = 0;
  int slices_unaccounted_ = 0;
  bool has_slow_messages_ = false;
};

}  // namespace runoff
