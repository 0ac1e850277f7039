// A bounded queue in front of some instances. It forms batches, and replaces workers that die.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "serve/instance.h"

namespace runoff::serve {

struct DispatchOptions {
  int instances = 1;
  // Requests that wait, apart from those that run.
  size_t queue = 128;
  // In rows. 1 turns batching off.
  int64_t max_batch = 1;
  // How long a request may wait for others to join it.
  double batch_wait_ms = 1;
};

struct Outcome {
  // As HTTP has them.
  int status = 200;
  std::string error;
  TensorSet outputs;
  // Of the call that it was part of.
  CallTimes times;
  int64_t queue_ns = 0;
  int64_t batched_requests = 1;
};

struct Job {
  // In the model's order. `done` keeps their memory alive.
  TensorSet inputs;
  // Called once, from any thread. May not throw.
  std::function<void(Outcome)> done;
  int64_t queued_ns = 0;
  // It was part of a batch that failed.
  bool alone = false;
};

struct DispatchState {
  size_t waiting = 0;
  int ready_instances = 0;
  int64_t restarts = 0;
};

// May be called from any thread.
using Log = std::function<void(const std::string& line)>;

class Dispatcher {
 public:
  // Starts every instance before it returns. Throws Error if one fails.
  Dispatcher(const ServedModel& model, const DispatchOptions& options, Path scratch, Log log,
             Progress& progress);
  // Jobs that are not done are dropped.
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  const InEffect& effect() const { return effect_; }
  DispatchState state() const;
  // Why a job would be turned away now, if it would be.
  std::optional<std::string> refusal() const;
  void submit(Job job);

 private:
  class Stopper;

  std::optional<std::string> refusal_while_locked() const;
  void attend(std::unique_ptr<Instance> instance);
  std::vector<Job> take_jobs();
  void fill_batch(std::vector<Job>& jobs, std::unique_lock<std::mutex>& lock);
  void put_back(std::vector<Job> jobs);
  void run(std::vector<Job> jobs, std::unique_ptr<Instance>& instance);
  bool try_call(std::span<Job> jobs, Instance& instance);
  void replace(std::unique_ptr<Instance>& instance);
  void note_failed_start(const std::string& cause, bool is_first);

  const ServedModel& model_;
  DispatchOptions options_;
  Path scratch_;
  Log log_;
  InEffect effect_;
  std::unique_ptr<Stopper> stopper_;

  mutable std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable stopped_;
  std::deque<Job> queue_;
  DispatchState state_;
  // Instances whose last start failed, and the cause.
  int broken_ = 0;
  std::string breakage_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace runoff::serve
