// Runs the tasks of one step on several threads, the caller's among them.
//
// Each thread starts on its own even share of the tasks, so that a core meets the same part of an
// image in one layer after another, and then takes what others have left. The caller never waits
// for a thread that has not started on the job, so one that sleeps or has lost its core holds
// nobody up.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace runoff::engine {

inline constexpr int max_threads = 1024;

class ThreadPool {
 public:
  // Throws InputError unless `threads` is from 1 to max_threads.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(shares_.size()); }
  // How many threads have given up spinning and wait to be woken.
  int sleepers() const { return sleepers_; }

  // Calls work(task, thread) once for each task, and returns when all are done. Calls that overlap
  // have different values of `thread`. `work` must not throw. A caller that finds the pool taken
  // does all its tasks itself.
  template <class Work>
  void run(int64_t tasks, const Work& work) {
    if (tasks <= 1 || workers_.empty() || taken_.test_and_set(std::memory_order_acquire)) {
      for (int64_t task = 0; task < tasks; ++task) {
        work(task, 0);
      }
      return;
    }
    job_ = {&work, [](const void* erased, int64_t task, int thread) {
              (*static_cast<const Work*>(erased))(task, thread);
            }};
    share_out(tasks);
    taken_.clear(std::memory_order_release);
  }

 private:
  // Two cache lines, since many processors fetch them in pairs.
  static constexpr size_t apart = 128;
  static constexpr uint32_t open_flag = 1U << 31U;

  struct Job {
    const void* work = nullptr;
    void (*call)(const void* work, int64_t task, int thread) = nullptr;
  };
  struct alignas(apart) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void share_out(int64_t tasks);
  void take_tasks(int thread);
  void serve(int thread);
  void await_change(uint32_t epoch);
  void stop();

  // Advances with every job. Idle threads watch it.
  alignas(apart) std::atomic<uint32_t> epoch_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  // The number of threads inside the job, and open_flag while more may join.
  alignas(apart) std::atomic<uint32_t> gate_ = 0;
  Job job_;
  std::atomic<int> sleepers_ = 0;
  std::atomic_flag taken_;
};

}  // namespace runoff::engine
