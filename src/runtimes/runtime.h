// The interface behind which each runtime with a C API is adapted.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"
#include "runtimes/placement.h"

namespace runoff {

struct ProfileRequest;
struct Recording;

struct InputSignature {
  std::string name;
  TensorType type;
  // For each axis, the name that the model gives to a dynamic size, or "".
  std::vector<std::string> dimension_names;
  // Over all calls, if their shapes differ.
  Shape min_shape;
  Shape max_shape;
};

// As the model declares it. An unknown size is -1.
struct OutputSignature {
  std::string name;
  TensorType type;
  bool has_rank = true;
};

// docs/protocol.md explains the fields, under `load`.
struct LoadOptions {
  Path model;
  std::string device = "cpu";
  std::string precision = "fp32";
  int threads = 1;
  bool optimize = true;
  bool fixed_shapes = true;
  std::map<std::string, std::string> options;
  std::vector<InputSignature> inputs;
  std::vector<std::string> outputs;
  std::vector<OutputSignature> output_types;
  std::string model_precision;
  Path cache_folder;
  bool for_placement = false;
  int instances = 1;
  bool throughput_mode = false;
  bool shares_cores = false;
  // For `remote`.
  std::string url;
  std::string token_variable;

  // In throughput mode each instance brings its caller's thread to one pool.
  int pool_threads() const {
    return throughput_mode ? std::max(threads - instances + 1, 1) : threads;
  }
};

// What a runtime reports as in effect after loading.
struct InEffect {
  std::string device = "cpu";
  std::string precision;  // Empty if it computes in the model's own types.
  // If it is known only once the model is loaded.
  std::string version;
  int threads = 0;
  std::optional<bool> flush_denormals;
  std::map<std::string, std::string> settings;
  // It found nothing in its cache folder, and compiled the model.
  bool compiled = false;
};

// A server's own account of a request.
struct ServiceTimes {
  int64_t serialisation_ns = 0;
  int64_t copy_in_ns = 0;
  int64_t model_ns = 0;
  int64_t copy_out_ns = 0;
};

// A service turned a request away or let it time out. Under load that is a miss, not a failure.
class BusyError : public Error {
  using Error::Error;
};

// One set of inputs, in place and ready to run. Must not outlive its runtime.
class Call {
 public:
  virtual ~Call() = default;
  // Returns when the outputs can be read.
  virtual void run() = 0;
  // Valid until any call of the same runtime runs again.
  virtual TensorSet outputs() = 0;
  // Of the last run, if a service gave them.
  virtual std::optional<ServiceTimes> service_times() const { return std::nullopt; }
};

class Runtime {
 public:
  virtual ~Runtime() = default;
  virtual std::string version() const = 0;
  // Whether a call is a round trip to a server.
  virtual bool is_service() const { return false; }
  virtual InEffect load(const LoadOptions& options) = 0;
  // The same loaded model for a caller on another thread. It must not outlive this one.
  virtual std::unique_ptr<Runtime> share() = 0;
  // How long a service is waited for; 0 for no limit.
  virtual void set_timeout(double /*timeout_s*/) {}
  // The inputs are in the order of LoadOptions::inputs.
  virtual std::unique_ptr<Call> bind(TensorSet inputs) = 0;
  // Later calls run without the profiler again.
  virtual Recording profile(const TensorSet& inputs, const ProfileRequest& request);
  // After a load for placement. Makes one call at most; `folder` is for files of its own.
  virtual Placement placement(const TensorSet& inputs, const Path& folder);
};

std::unique_ptr<Runtime> open_native(const Path& library);
std::unique_ptr<Runtime> open_onnxruntime(const Path& library);
std::unique_ptr<Runtime> open_openvino(const Path& library);
std::unique_ptr<Runtime> open_remote(const Path& library);

}  // namespace runoff
