#include "engine/thread_pool.h"

#include <chrono>

#include "base/error.h"
#include "os/cpu.h"
#include "os/threads.h"

namespace runoff::engine {
namespace {

// Longer than threads wait for each other within a run, so that they sleep only between runs.
constexpr std::chrono::microseconds spin_time{500};

// Spins for some microseconds at most, and returns whether `done` came true. If not, it offers the
// core to others: the awaited thread may need it.
template <class Done>
bool spin_briefly(Done done) {
  constexpr int pauses = 256;
  for (int pause = 0; pause < pauses; ++pause) {
    if (done()) {
      return true;
    }
    os::spin_pause();
  }
  std::this_thread::yield();
  return false;
}

size_t checked_count(int threads) {
  if (threads < 1 || threads > max_threads) {
    throw InputError("native runs on 1 to {} threads, not {}", max_threads, threads);
  }
  return threads;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(checked_count(threads)) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (const std::system_error& error) {
    stop();
    throw SystemError("cannot start {} threads: {}", threads, error.what());
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  stopping_ = true;
  ++epoch_;
  os::wake_all(epoch_);
  for (std::thread& worker : workers_) {
    worker.join();
  }
}

void ThreadPool::share_out(int64_t tasks) {
  const int64_t count = threads();
  // Rounding up gives the caller a task even if there are fewer tasks than threads.
  const auto boundary = [&](int64_t thread) { return (tasks * thread + count - 1) / count; };
  for (int64_t thread = 0; thread < count; ++thread) {
    shares_[thread].next.store(boundary(thread), std::memory_order_relaxed);
    shares_[thread].end = boundary(thread + 1);
  }
  gate_ += open_flag;
  ++epoch_;
  if (sleepers_ > 0) {
    os::wake_all(epoch_);
  }
  take_tasks(0);
  gate_ -= open_flag;
  while (!spin_briefly([&] { return gate_ == 0; })) {
  }
}

void ThreadPool::take_tasks(int thread) {
  const int count = threads();
  for (int distance = 0; distance < count; ++distance) {
    Share& share = shares_[(thread + distance) % count];
    // Looking first leaves the line of a finished share in everybody's cache.
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
      if (task < share.end) {
        job_.call(job_.work, task, thread);
      }
    }
  }
}

void ThreadPool::serve(int thread) {
  os::spread_thread(thread);
  for (uint32_t epoch = epoch_; !stopping_; epoch = epoch_) {
    if ((gate_++ & open_flag) != 0) {
      take_tasks(thread);
    }
    --gate_;
    await_change(epoch);
  }
}

void ThreadPool::await_change(uint32_t epoch) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (!spin_briefly([&] { return epoch_ != epoch; })) {
    if (std::chrono::steady_clock::now() > deadline) {
      ++sleepers_;
      os::wait_while_equal(epoch_, epoch);
      --sleepers_;
    }
  }
}

}  // namespace runoff::engine
