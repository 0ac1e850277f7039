#include "race/live_worker.h"

#include "os/environment.h"

#include <algorithm>
#include <utility>

#include "os/environment.h"
#include "runtimes/catalog.h"
#include "runtimes/recording.h"

namespace runoff {
namespace {

constexpr double bytes_per_mb = 1e6;

}  // namespace

LiveWorker::LiveWorker(const Entry& entry, std::optional<double> timeout_s, Path output_file,
                       Progress& progress)
    : gpu_(entry.load.device),
      started_s_(os::now_s()),
      worker_(entry.launch.command, timeout_s, progress),
      output_file_(std::move(output_file)) {
  const double greeted_s = os::now_s();
  effect_ = worker_.load(entry.load);
  cold_start_ = {(greeted_s - started_s_) * 1e3, (os::now_s() - greeted_s) * 1e3, 0};
  if (lower(effect_.device) != entry.load.device) {
    throw UnavailableError("device {} was asked for, but the worker runs on {}", entry.load.device,
                           one_line(effect_.device, 40));
  }
  worker_.process().suspend();
  gpu_.end();
}

void LiveWorker::make_first_calls(const Stock& stock) {
  resume();
  worker_.bind(stock.placed());
  for (const size_t sample : stock.distinct_shapes()) {
    const SliceTimes times = worker_.time({.first = static_cast<int64_t>(sample)});
    (sample == 0 ? cold_start_.first_call_ms : other_first_calls_ms_.emplace_back()) =
        static_cast<double>(times.samples_ns[0]) / 1e6;
  }
  suspend();
}

TensorSet LiveWorker::infer(const PlacedSample& sample) {
  resume();
  TensorSet outputs = worker_.infer(sample, output_file_);
  suspend();
  return outputs;
}

bool LiveWorker::release(const Stock& stock) {
  try {
    resume();
    const bool released = worker_.release(stock.file());
    suspend();
    return released;
  } catch (const Error&) {
    return false;
  }
}

void LiveWorker::describe(Contestant& row) {
  row.version = worker_.version();
  row.precision = effect_.precision;
  row.threads = effect_.threads > 0 ? effect_.threads : row.threads;
  row.flush_denormals = effect_.flush_denormals;
  row.settings = effect_.settings;
  describe_gpu(row);
  row.tells_placement = offers("placement");
  row.has_throughput_mode = worker_.can("throughput_mode");
  // A library's row does not count runoff itself, which only hosts it.
  const bool hosted = find_runtime(row.runtime).host == Host::library && !row.is_service;
  row.disk_mb = 0;
  for (const Path& file : worker_.process().loaded_code()) {
    std::error_code error;
    const auto size = static_cast<double>(std::filesystem::file_size(file, error));
    *row.disk_mb += error || (hosted && file == os::own_executable()) ? 0 : size / bytes_per_mb;
  }
}

void LiveWorker::describe_gpu(Contestant& row) {
  if (!gpu_.monitor()) {
    return;
  }
  row.settings.merge(gpu_.monitor()->facts());
  // Where the runtime does not say, the names of its libraries give at least the major version.
  for (const Path& file : worker_.process().loaded_code()) {
    const std::string name = file.filename().string();
    for (const auto& [key, stem] : {std::pair("cuda", "cudart"), std::pair("cudnn", "cudnn")}) {
      const std::string start = os::is_windows ? text("{}64_", stem) : text("lib{}.so.", stem);
      if (name.starts_with(start)) {
        const size_t end = os::is_windows ? name.rfind('.') : name.size();
        row.settings.try_emplace(key, name.substr(start.size(), end - start.size()));
      }
    }
  }
  // A runtime may allow what the GPU does not have.
  if (row.precision == "tf32" && !gpu_.monitor()->gpu().has_tf32()) {
    row.precision = "fp32";
  }
}

void LiveWorker::resume() {
  gpu_.begin();
  resumed_s_ = os::now_s();
  worker_.process().resume();
}

void LiveWorker::suspend() {
  worker_.process().suspend();
  running_s_ += os::now_s() - resumed_s_;
  gpu_.end();
}

SliceTimes LiveWorker::time(const SliceRequest& request) {
  SliceTimes times = worker_.time(request);
  gpu_.sample();
  counters_ = times.counters;
  return times;
}

TimedAnswer LiveWorker::infer_timed(const PlacedSample& sample) {
  TimedAnswer answer = worker_.infer_timed(sample, output_file_);
  splits_requests_ = splits_requests_ && answer.split;
  return answer;
}

Recording LiveWorker::profile(const PlacedSample& sample, const ProfileRequest& request) {
  return worker_.profile(sample, request);
}

Placement LiveWorker::placement(const PlacedSample& sample, const Path& folder) {
  return worker_.placement(sample, folder);
}

void LiveWorker::record(Heat& heat) {
  const double cpu_s = worker_.process().cpu_time_s();
  heat.cold_start = cold_start_;
  heat.splits_requests = splits_requests_;
  heat.counters = counters_;
  heat.gpu = gpu_.take();
  heat.other_first_calls_ms = other_first_calls_ms_;
  heat.peak_rss_mb = static_cast<double>(worker_.process().peak_memory_bytes()) / bytes_per_mb;
  heat.cpus_used = std::max(0.0, cpu_s - std::exchange(cpu_before_s_, cpu_s)) / running_s_;
  running_s_ = 0;
}

}  // namespace runoff
