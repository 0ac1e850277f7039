#include "worker/timing_loop.h"

#include <algorithm>
#include <array>

namespace runoff {
namespace {

int64_t clock_overhead_ns(Clock now_ns) {
  std::array<int64_t, 31> gaps{};
  for (int64_t& gap : gaps) {
    const int64_t start = now_ns();
    gap = now_ns() - start;
  }
  std::ranges::sort(gaps);
  return gaps[gaps.size() / 2];
}

}  // namespace

SliceTimes time_slice(const std::vector<std::unique_ptr<Call>>& calls, const SliceRequest& request,
                      Clock now_ns) {
  if (calls.empty() || request.first < 0 || request.group < 1 || request.batch < 1) {
    throw InputError("`time` needs bound samples, and counts above zero");
  }
  const auto timed = [&](size_t& next, int64_t count) {
    const int64_t start = now_ns();
    for (int64_t call = 0; call < count; ++call) {
      calls[next]->run();
      next = next + 1 == calls.size() ? 0 : next + 1;
    }
    return now_ns() - start;
  };
  const size_t first = static_cast<size_t>(request.first) % calls.size();
  SliceTimes times{.overhead_ns = clock_overhead_ns(now_ns)};
  size_t next = first;
  times.untimed_ns = timed(next, request.untimed);
  next = first;
  int64_t total_ns = 0;
  for (int64_t count = 1; count <= request.max_samples; ++count) {
    total_ns += times.samples_ns.emplace_back(timed(next, request.batch));
    if (total_ns >= request.duration_ns && count >= request.min_samples &&
        count % request.group == 0) {
      break;
    }
  }
  return times;
}

}  // namespace runoff
