// The interface behind which each runtime with a C API is adapted.
#pragma once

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
  bool for_placement = false;
};

// What a runtime reports as in effect after loading.
struct InEffect {
  std::string device = "cpu";
  std::string precision;  // Empty if it computes in the model's own types.
  int threads = 0;
  std::optional<bool> flush_denormals;
  std::map<std::string, std::string> settings;
};

// One set of inputs, in place and ready to run. Must not outlive its runtime.
class Call {
 public:
  virtual ~Call() = default;
  // Returns when the outputs can be read.
  virtual void run() = 0;
  // Valid until any call of the same runtime runs again.
  virtual TensorSet outputs() = 0;
};

class Runtime {
 public:
  virtual ~Runtime() = default;
  virtual std::string version() const = 0;
  virtual InEffect load(const LoadOptions& options) = 0;
  // The inputs are in the order of LoadOptions::inputs.
  virtual std::unique_ptr<Call> bind(TensorSet inputs) = 0;
  // Later calls run without the profiler again.
  virtual Recording profile(const TensorSet& inputs, const ProfileRequest& request) = 0;
  // After a load for placement. Makes one call at most; `folder` is for files of its own.
  virtual Placement placement(const TensorSet& inputs, const Path& folder) = 0;
};

std::unique_ptr<Runtime> open_native(const Path& library);
std::unique_ptr<Runtime> open_onnxruntime(const Path& library);
std::unique_ptr<Runtime> open_openvino(const Path& library);

}  // namespace runoff
