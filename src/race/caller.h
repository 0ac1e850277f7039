// Plays the application: takes a request from its bytes to a prediction, and times each stage.
#pragma once

#include "race/live_worker.h"

namespace runoff {

class Caller {
 public:
  // Reads the bytes of the stock's samples.
  Caller(const Workload& workload, const Stock& stock);

  // The worker must be running. `sample` wraps round.
  Stages serve(LiveWorker& worker, size_t sample);

 private:
  const Workload& workload_;
  const Stock& stock_;
  // Empty if the samples are tensors already.
  std::vector<std::unique_ptr<Request>> requests_;
};

}  // namespace runoff
