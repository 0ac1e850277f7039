#include "race/gpu_watch.h"

#include <utility>

#include "runtimes/device.h"

namespace runoff {

GpuWatch::GpuWatch(const std::string& device) {
  try {
    if (device_kind(device) == "cuda") {
      monitor_.emplace(device_ordinal(device));
    }
  } catch (const UnavailableError&) {
    // The worker will say so in its own words.
    return;
  }
  begin();
}

void GpuWatch::begin() {
  before_mb_ = monitor_ ? monitor_->read().memory_mb : std::nullopt;
}

void GpuWatch::end() {
  if (!before_mb_) {
    return;
  }
  held_mb_ += monitor_->read().memory_mb.value_or(*before_mb_) - *before_mb_;
  peak_mb_ = std::max(held_mb_, peak_mb_.value_or(0));
  before_mb_.reset();
}

void GpuWatch::sample() {
  if (!monitor_) {
    return;
  }
  const GpuState now = monitor_->read();
  for (const auto clock : {&GpuState::clock_mhz, &GpuState::memory_clock_mhz}) {
    if (now.*clock && (!(worst_.*clock) || now.*clock < worst_.*clock)) {
      worst_.*clock = now.*clock;
    }
  }
  worst_.temperature_c = std::max(worst_.temperature_c, now.temperature_c);
  if (now.throttling) {
    std::vector<std::string>& causes =
        worst_.throttling ? *worst_.throttling : worst_.throttling.emplace();
    for (const std::string& cause : *now.throttling) {
      if (std::ranges::count(causes, cause) == 0) {
        causes.push_back(cause);
      }
    }
  }
}

std::optional<GpuState> GpuWatch::take() {
  worst_.memory_mb = peak_mb_;
  return monitor_ ? std::optional(std::exchange(worst_, {})) : std::nullopt;
}

}  // namespace runoff
