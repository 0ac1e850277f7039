#include "worker/drive.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "os/clock.h"
#include "os/interrupt.h"

namespace runoff {
namespace {

// Time for the lanes' threads to start, before the first request of an open loop is due.
constexpr int64_t start_up_ns_per_lane = 500'000;
// How soon a sleeping lane notices that the load has ended.
constexpr int64_t longest_sleep_ns = 100'000'000;

class Driver {
 public:
  Driver(const DriveRequest& request, size_t lanes, Pacer& pacer)
      : request_(request), pacer_(pacer), waiting_(request.callers, 0) {
    const size_t count = request.arrivals_ns.size();
    log_ = {request.arrivals_ns, std::vector<int64_t>(count), std::vector<int64_t>(count)};
    for (std::vector<int64_t>* times : {&log_.due_ns, &log_.start_ns, &log_.end_ns, &log_.lag_ns}) {
      times->reserve(std::max<size_t>(count, request.max_requests));
    }
    origin_ns_ =
        pacer.now_ns() + (count == 0 ? 0 : start_up_ns_per_lane * static_cast<int64_t>(lanes));
  }

  void run(const Lane& lane) {
    try {
      request_.arrivals_ns.empty() ? run_closed(lane) : run_open(lane);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = failure_ ? failure_ : std::current_exception();
      ended_ = true;
    }
  }

  DriveLog finish() {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    std::ranges::sort(log_.unanswered);
    return std::move(log_);
  }

 private:
  int64_t now_ns() { return pacer_.now_ns() - origin_ns_; }

  // The queue is the schedule itself: a free lane takes the next request, whenever that is due.
  void run_open(const Lane& lane) {
    for (size_t index = next_++; index < log_.due_ns.size() && !ended_; index = next_++) {
      const int64_t due_ns = log_.due_ns[index];
      int64_t start_ns = now_ns();
      const bool idle = start_ns <= due_ns;
      for (; start_ns < due_ns && !ended_; start_ns = now_ns()) {
        os::throw_if_interrupted();
        pacer_.sleep(std::min(due_ns - start_ns, longest_sleep_ns));
      }
      const bool answered = !ended_ && start_ns - due_ns < request_.timeout_ns && lane(index);
      log_.start_ns[index] = start_ns;
      log_.end_ns[index] = now_ns();
      const std::scoped_lock lock(mutex_);
      if (idle) {
        log_.lag_ns.push_back(start_ns - due_ns);
      }
      if (!answered) {
        log_.unanswered.push_back(static_cast<int64_t>(index));
      }
    }
  }

  // Requests that end after the last one counted are dropped, so all that count met the full load.
  void run_closed(const Lane& lane) {
    std::unique_lock lock(mutex_);
    while (!ended_) {
      const int64_t due_ns = waiting_.front();
      waiting_.pop_front();
      const size_t index = next_++;
      lock.unlock();
      const int64_t start_ns = now_ns();
      const bool answered = lane(index);
      const int64_t end_ns = now_ns();
      lock.lock();
      waiting_.push_back(end_ns);
      if (static_cast<int64_t>(index) >= request_.untimed && !ended_) {
        count(due_ns, start_ns, end_ns, answered);
      }
    }
  }

  void count(int64_t due_ns, int64_t start_ns, int64_t end_ns, bool answered) {
    if (!answered) {
      log_.unanswered.push_back(std::ssize(log_.due_ns));
    }
    log_.due_ns.push_back(due_ns);
    log_.start_ns.push_back(start_ns);
    log_.end_ns.push_back(end_ns);
    const int64_t done = std::ssize(log_.due_ns);
    ended_ = done >= request_.max_requests ||
             (done >= request_.min_requests && end_ns - log_.start_ns[0] >= request_.duration_ns);
  }

  const DriveRequest& request_;
  Pacer& pacer_;
  int64_t origin_ns_ = 0;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> ended_ = false;
  std::mutex mutex_;
  // When each caller that waits for a lane sent its request.
  std::deque<int64_t> waiting_;
  DriveLog log_;
  std::exception_ptr failure_;
};

}  // namespace

int64_t Pacer::now_ns() {
  return os::now_ns();
}

void Pacer::sleep(int64_t duration_ns) {
  os::sleep_precisely(duration_ns);
}

DriveLog drive(std::span<const Lane> lanes, const DriveRequest& request, Pacer&& pacer) {
  const std::vector<int64_t>& arrivals = request.arrivals_ns;
  if (lanes.empty() || request.callers < 1 || request.callers > max_callers ||
      request.max_requests < 1 ||
      std::max(request.max_requests, std::ssize(arrivals)) > max_driven_requests ||
      !std::ranges::is_sorted(arrivals) || (!arrivals.empty() && arrivals[0] < 0)) {
    throw InputError("`drive` needs counts within its limits, and arrivals in order");
  }
  lanes = lanes.first(std::min<size_t>(lanes.size(), request.callers));
  Driver driver(request, lanes.size(), pacer);
  {
    std::vector<std::jthread> threads;
    for (const Lane& lane : lanes.subspan(1)) {
      threads.emplace_back([&] { driver.run(lane); });
    }
    driver.run(lanes[0]);
  }
  return driver.finish();
}

}  // namespace runoff
