#include "worker/instances.h"

#include <algorithm>

namespace runoff {

Instances::Instances(OpenRuntime open) : open_(std::move(open)) {
  runtimes_.push_back(open_());
}

// Those that share go before what they share.
Instances::~Instances() {
  while (!runtimes_.empty()) {
    runtimes_.pop_back();
  }
}

InEffect Instances::load(const LoadOptions& options) {
  if (options.instances < 1 || options.instances > max_callers) {
    throw InputError("`load` takes 1 to {} instances", max_callers);
  }
  InEffect effect = first().load(options);
  // A service has its instances behind it.
  while (!first().is_service() && std::ssize(runtimes_) < options.instances) {
    if (options.throughput_mode) {
      runtimes_.push_back(first().share());
    } else {
      runtimes_.emplace_back(open_())->load(options);
    }
  }
  return effect;
}

DriveLog Instances::drive(const std::vector<TensorSet>& samples, const DriveRequest& request) {
  if (samples.empty()) {
    throw InputError("`drive` needs bound samples");
  }
  while (first().is_service() && std::ssize(runtimes_) < std::min(request.callers, max_callers)) {
    runtimes_.push_back(first().share());
  }
  std::vector<Lane> lanes;
  for (const std::unique_ptr<Runtime>& runtime : runtimes_) {
    runtime->set_timeout(static_cast<double>(request.timeout_ns) * 1e-9);
    lanes.emplace_back([&](size_t number) {
      try {
        const std::unique_ptr<Call> call = runtime->bind(samples[number % samples.size()]);
        call->run();
        call->outputs();
        return true;
      } catch (const BusyError&) {
        return false;
      }
    });
  }
  return runoff::drive(lanes, request);
}

}  // namespace runoff
