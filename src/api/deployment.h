// What stands behind a session of the C interface.
#pragma once

#include <functional>

#include "graph/signature.h"

namespace runoff::api {

struct Answer {
  // Keeps the outputs' memory from other calls. It goes after them.
  std::shared_ptr<void> lease;
  TensorSet outputs;
  // JSON, if the task's processing was applied.
  std::string prediction;
};

// Takes checked inputs in the model's order, from any thread.
using Backend = std::function<Answer(TensorSet inputs)>;

struct RawRow {
  std::vector<std::string> names;
  std::vector<std::string> cells;
};

struct Deployment {
  Signature signature;
  std::string runtime;
  std::string version;
  std::vector<std::string> warnings;
  Backend backend;
  // The same with a device's addresses. Empty if the runtime takes none.
  Backend device_backend;
  // See runoff_predict.
  std::function<Answer(const Deployment&, const Tensor& item)> predict;
  std::function<Answer(const Deployment&, const RawRow& row)> predict_row;

  Answer run(TensorSet inputs) const { return backend(signature.arrange(std::move(inputs))); }
};

struct OpenRequest {
  std::string path;
  std::string runtime;
  std::string processing;
  bool strict = false;
  bool trust = false;
};

// The whole library has that of open.cpp, and the engine's own that of open_engine.cpp.
Deployment open_deployment(const OpenRequest& request);

}  // namespace runoff::api
