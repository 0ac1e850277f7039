#include "serve/dispatcher.h"

#include <algorithm>
#include <utility>

#include "os/threads.h"
#include "race/field.h"

namespace runoff::serve {
namespace {

using namespace std::chrono_literals;

// How soon the death of an idle worker is noticed.
constexpr auto idle_check_period = 200ms;
constexpr auto first_retry_delay = 100ms;
constexpr auto longest_retry_delay = 10'000ms;

}  // namespace

// A wait for a worker ticks once a second, which lets a hung one be left.
class Dispatcher::Stopper : public Progress {
 public:
  Stopper(const std::atomic<bool>& stopping, Progress& progress)
      : stopping_(stopping), progress_(progress) {}

  void tick() override {
    if (stopping_) {
      throw Interrupted();
    }
    if (std::this_thread::get_id() == starter_) {
      progress_.tick();
    }
  }

 private:
  const std::atomic<bool>& stopping_;
  Progress& progress_;
  std::thread::id starter_ = std::this_thread::get_id();
};

Dispatcher::Dispatcher(const ServedModel& model, const DispatchOptions& options, Path scratch,
                       Log log, Progress& progress)
    : model_(model),
      options_(options),
      scratch_(std::move(scratch)),
      log_(std::move(log)),
      stopper_(std::make_unique<Stopper>(stopping_, progress)) {
  std::vector<std::unique_ptr<Instance>> instances;
  while (std::ssize(instances) < options.instances) {
    instances.push_back(std::make_unique<Instance>(model, scratch_, *stopper_));
  }
  effect_ = instances[0]->effect();
  state_.ready_instances = options.instances;
  for (std::unique_ptr<Instance>& instance : instances) {
    threads_.emplace_back(&Dispatcher::attend, this, std::move(instance));
  }
}

Dispatcher::~Dispatcher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  arrived_.notify_all();
  stopped_.notify_all();
  threads_.clear();
}

DispatchState Dispatcher::state() const {
  const std::scoped_lock lock(mutex_);
  return {queue_.size(), state_.ready_instances, state_.restarts};
}

std::optional<std::string> Dispatcher::refusal_while_locked() const {
  if (broken_ == options_.instances) {
    return "the model's worker cannot be started: " + breakage_;
  }
  if (queue_.size() >= options_.queue) {
    return text("the queue is full, with {} waiting; try again later",
                counted(std::ssize(queue_), "request"));
  }
  return std::nullopt;
}

std::optional<std::string> Dispatcher::refusal() const {
  const std::scoped_lock lock(mutex_);
  return refusal_while_locked();
}

void Dispatcher::submit(Job job) {
  std::unique_lock lock(mutex_);
  if (const std::optional<std::string> cause = refusal_while_locked()) {
    lock.unlock();
    return job.done({503, *cause});
  }
  job.queued_ns = os::now_ns();
  queue_.push_back(std::move(job));
  lock.unlock();
  // The one that is woken may be filling a batch that this job does not fit.
  options_.max_batch > 1 ? arrived_.notify_all() : arrived_.notify_one();
}

void Dispatcher::attend(std::unique_ptr<Instance> instance) {
  try {
    while (!stopping_) {
      run(take_jobs(), instance);
    }
  } catch (const Interrupted&) {
    return;
  }
}

std::vector<Job> Dispatcher::take_jobs() {
  std::unique_lock lock(mutex_);
  std::vector<Job> jobs;
  arrived_.wait_for(lock, idle_check_period, [&] { return stopping_ || !queue_.empty(); });
  if (!stopping_ && !queue_.empty()) {
    jobs.push_back(std::move(queue_.front()));
    queue_.pop_front();
    fill_batch(jobs, lock);
  }
  return jobs;
}

void Dispatcher::fill_batch(std::vector<Job>& jobs, std::unique_lock<std::mutex>& lock) {
  const auto rows_of = [](const Job& job) {
    return job.alone ? 0 : batch_rows(job.inputs).value_or(0);
  };
  int64_t room = rows_of(jobs[0]) == 0 ? 0 : options_.max_batch - rows_of(jobs[0]);
  const int64_t deadline_ns = jobs[0].queued_ns + convert<int64_t>(options_.batch_wait_ms * 1e6);
  while (room > 0) {
    for (auto job = queue_.begin(); job != queue_.end() && room > 0;) {
      const int64_t rows = rows_of(*job);
      if (rows > 0 && rows <= room && can_join(jobs[0].inputs, job->inputs)) {
        room -= rows;
        jobs.push_back(std::move(*job));
        job = queue_.erase(job);
      } else {
        ++job;
      }
    }
    const std::chrono::nanoseconds left(deadline_ns - os::now_ns());
    if (room == 0 || stopping_ || left <= 0ns) {
      return;
    }
    os::sharpen_timed_waits();
    arrived_.wait_for(lock, left);
  }
}

void Dispatcher::put_back(std::vector<Job> jobs) {
  const std::scoped_lock lock(mutex_);
  std::move(jobs.rbegin(), jobs.rend(), std::front_inserter(queue_));
  arrived_.notify_all();
}

void Dispatcher::run(std::vector<Job> jobs, std::unique_ptr<Instance>& instance) {
  if (!instance->is_sound() || instance->is_worn()) {
    put_back(std::move(jobs));
    return replace(instance);
  }
  // One bad request must not spoil the others of its batch.
  if (!jobs.empty() && !try_call(jobs, *instance)) {
    for (Job& job : jobs) {
      job.alone = true;
    }
    put_back(std::move(jobs));
  }
}

// False if several jobs could not be run together, and so are not done.
bool Dispatcher::try_call(std::span<Job> jobs, Instance& instance) {
  const int64_t start_ns = os::now_ns();
  std::vector<TensorSet> requests;
  for (const Job& job : jobs) {
    requests.push_back(job.inputs);
  }
  TimedAnswer answer;
  try {
    answer = instance.infer(requests);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    if (jobs.size() == 1) {
      const bool callers_fault = speaks_of_an_index(error.what()) && instance.is_sound();
      jobs[0].done({callers_fault ? 400 : 500, text("the model failed: {}", error.what())});
    }
    instance.check_recovery(model_);
    return jobs.size() == 1;
  }
  const auto parts = jobs.size() == 1 ? std::vector<TensorSet>(1, answer.outputs)
                                      : split_outputs(answer.outputs, requests);
  for (size_t index = 0; parts && index < jobs.size(); ++index) {
    jobs[index].done({.outputs = (*parts)[index],
                      .times = answer.times,
                      .queue_ns = start_ns - jobs[index].queued_ns,
                      .batched_requests = std::ssize(jobs)});
  }
  return parts.has_value();
}

void Dispatcher::replace(std::unique_ptr<Instance>& instance) {
  const bool crashed = !instance->is_sound();
  {
    const std::scoped_lock lock(mutex_);
    --state_.ready_instances;
    state_.restarts += crashed ? 1 : 0;
  }
  if (crashed) {
    log_(text("a worker {}; starting another", instance->ending()));
  }
  instance.reset();
  auto delay = first_retry_delay;
  for (bool has_failed = false;; has_failed = true) {
    try {
      instance = std::make_unique<Instance>(model_, scratch_, *stopper_);
      const std::scoped_lock lock(mutex_);
      ++state_.ready_instances;
      broken_ -= has_failed ? 1 : 0;
      return;
    } catch (const Error& error) {
      note_failed_start(error.what(), !has_failed);
    }
    std::unique_lock lock(mutex_);
    if (stopped_.wait_for(lock, delay, [&] { return stopping_.load(); })) {
      throw Interrupted();
    }
    delay = std::min(2 * delay, longest_retry_delay);
  }
}

void Dispatcher::note_failed_start(const std::string& cause, bool is_first) {
  log_(text("a worker could not be started, and will be tried again: {}", cause));
  std::unique_lock lock(mutex_);
  broken_ += is_first ? 1 : 0;
  breakage_ = cause;
  if (broken_ == options_.instances) {
    const std::string message = refusal_while_locked().value();
    const std::deque<Job> hopeless = std::exchange(queue_, {});
    lock.unlock();
    for (const Job& job : hopeless) {
      job.done({503, message});
    }
  }
}

}  // namespace runoff::serve
