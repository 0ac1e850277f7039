#include "race/caller.h"

#include "workload/tasks/prediction.h"

namespace runoff {
namespace {

template <class Work>
double time_ms(Work work) {
  const int64_t start_ns = os::now_ns();
  work();
  return static_cast<double>(os::now_ns() - start_ns) / 1e6;
}

}  // namespace

Caller::Caller(const Workload& workload, const Stock& stock) : workload_(workload), stock_(stock) {
  for (size_t sample = 0; workload.corpus->is_raw() && sample < stock.size(); ++sample) {
    requests_.push_back(workload.corpus->open(stock.indices()[sample]));
  }
}

// The worker takes its tensors from the stock, which holds the very bits that preprocessing gives.
// So nothing is timed that an application with the runtime in its own process would not do.
Stages Caller::serve(LiveWorker& worker, size_t sample) {
  sample %= stock_.size();
  Stages stages;
  if (!requests_.empty()) {
    stages.decode = time_ms([&] { requests_[sample]->decode(); });
    stages.preprocess = time_ms([&] { requests_[sample]->preprocess(); });
  }
  const TimedAnswer answer = worker.infer_timed(stock_.placed()[sample]);
  stages.copy_in = static_cast<double>(answer.times.copy_in_ns) / 1e6;
  stages.model = static_cast<double>(answer.times.model_ns) / 1e6;
  stages.copy_out = static_cast<double>(answer.times.copy_out_ns) / 1e6;
  stages.serialisation = static_cast<double>(answer.times.serialisation_ns) / 1e6;
  stages.transport = static_cast<double>(answer.times.transport_ns) / 1e6;
  if (workload_.processing.task != Task::none) {
    stages.postprocess = time_ms([&] {
      postprocess(workload_.processing, stock_.samples()[sample].prepared, answer.outputs);
    });
  }
  return stages;
}

}  // namespace runoff
