// What a GPU does while one worker runs. The others are suspended meanwhile.
#pragma once

#include "runtimes/gpu_monitor.h"

namespace runoff {

class GpuWatch {
 public:
  // It watches nothing unless the device is an NVIDIA GPU that is there.
  explicit GpuWatch(const std::string& device);

  const std::optional<GpuMonitor>& monitor() const { return monitor_; }

  // Around each spell in which the worker runs.
  void begin();
  void end();
  // Just after timed calls, before the GPU has slowed down for being idle.
  void sample();
  // The lowest clocks and the highest temperature since the last time, and the worker's peak
  // memory.
  std::optional<GpuState> take();

 private:
  std::optional<GpuMonitor> monitor_;
  GpuState worst_;
  // NVML's own figure for a process is missing in containers, so growth in its spells is summed.
  std::optional<double> before_mb_;
  double held_mb_ = 0;
  std::optional<double> peak_mb_;
};

}  // namespace runoff
