#include "suite/run.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "os/interrupt.h"
#include "race/verdict.h"

namespace runoff::suite {
namespace {

using namespace std::chrono_literals;
using Races = std::vector<const Race*>;

constexpr int most_reconnections = 5;
constexpr auto watch_period = 100ms;
constexpr const char* interruption =
    "The suite was interrupted. The same command, without --fresh, goes on from here.";

Races races_left(const Suite& suite, const Store& store, const std::string& machine, bool fresh,
                 Progress& progress) {
  store.prepare(machine);
  store.retire_dropped(machine, suite);
  Races left;
  for (const Race& race : suite.races) {
    if (fresh || !store.is_done(machine, race)) {
      // At once, so that it cannot pass for new if the race then fails or is never reached.
      store.retire(machine, race);
      left.push_back(&race);
    }
  }
  if (const int64_t kept = std::ssize(suite.races) - std::ssize(left); kept > 0) {
    progress.note(text("{}: {} of {} kept from an earlier run; --fresh runs all again", machine,
                       kept, counted(std::ssize(suite.races), "race")));
  }
  return left;
}

std::string announcement(const Race& race, const std::string& machine, const Result& result) {
  return text("{} on {}: {}", race.id, machine, result.verdict.text);
}

// Says which race a step belongs to.
class Titled : public Progress {
 public:
  Titled(std::string title, Progress& progress) : title_(std::move(title)), progress_(progress) {}

  void step(const std::string& what, std::optional<double> left_s) override {
    progress_.step(title_ + what, left_s);
  }
  void tick() override { progress_.tick(); }
  void note(const std::string& line) override { progress_.note(title_ + line); }

 private:
  std::string title_;
  Progress& progress_;
};

std::vector<std::string> run_here(const Suite& suite, const Store& store, const RunOptions& options,
                                  const RunBench& run_bench, Progress& progress) {
  const std::string machine = options.label.empty() ? os::describe_machine().host : options.label;
  const Races races = races_left(suite, store, machine, options.fresh, progress);
  std::vector<std::string> failures;
  for (size_t index = 0; index < races.size(); ++index) {
    const Race& race = *races[index];
    Titled titled(text("{} ({} of {}): ", race.id, index + 1, races.size()), progress);
    bool interrupted = false;
    try {
      const Path nearby = race.folder.lexically_proximate(os::resolved("."));
      const bool is_below = !nearby.string().starts_with("..") && !nearby.string().starts_with('-');
      const Result result =
          run_race_in(is_below ? nearby : race.folder, race, machine, run_bench, titled);
      interrupted = result.partial;
      store.save(machine, race, result_json(result));
      progress.note(announcement(race, machine, result));
    } catch (const Interrupted&) {
      interrupted = true;
    } catch (const std::exception& error) {
      progress.note(failures.emplace_back(text("{} gave no result: {}", race.id, error.what())));
    }
    if (interrupted) {
      failures.emplace_back(interruption);
      break;
    }
  }
  return failures;
}

// A host's thread, and what it has to tell the main one.
class HostRun : public Progress {
 public:
  HostRun(std::string host, Races races, const Store& store, const RunOptions& options)
      : host_(std::move(host)), races_(std::move(races)), store_(store), options_(options) {}

  void start() {
    thread_ = std::jthread([this] { run(); });
  }
  void stop() { stopping_ = true; }
  bool is_over() const { return over_; }
  // Once it is over.
  const std::vector<std::string>& failures() const { return failures_; }

  // Passes its notes on, and returns what it is doing.
  std::string report(Progress& progress) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& line : std::exchange(notes_, {})) {
      progress.note(line);
    }
    return text("{}: {}", host_, step_);
  }

  void step(const std::string& what, std::optional<double> /*left_s*/) override {
    const std::scoped_lock lock(mutex_);
    step_ = text("{} ({} of {}), {}", races_[next_]->id, next_ + 1, races_.size(), what);
  }
  void tick() override {
    if (stopping_) {
      throw Interrupted();
    }
  }
  void note(const std::string& line) override { tell(text("{}: {}", host_, line)); }

 private:
  void tell(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    notes_.push_back(line);
  }

  void race_once() {
    if (!connection_) {
      step("connecting", std::nullopt);
      connection_.emplace(host_, options_.ssh, *this);
      was_reached_ = true;
    }
    const Race& race = *races_[next_];
    const std::string json = connection_->race({race, host_, options_.fresh && cuts_ == 0});
    store_.save(host_, race, json);
    connection_->confirm();
    tell(announcement(race, host_, parse_results(json, race.id)[0].result));
  }

  // False if the host is given up.
  bool wait_to_reconnect(const std::string& cause) {
    if (!was_reached_ || ++cuts_ > most_reconnections) {
      tell(failures_.emplace_back(
          text("{} {}, with {} left: {}", host_, was_reached_ ? "was lost" : "could not be used",
               counted(static_cast<int64_t>(races_.size() - next_), "race"), cause)));
      return false;
    }
    note(text("the connection was cut ({}); trying again", cause));
    for (auto left = 500ms * (1 << cuts_); left > 0ms; left -= watch_period) {
      tick();
      std::this_thread::sleep_for(watch_period);
    }
    return true;
  }

  bool advance() {
    try {
      race_once();
    } catch (const ConnectionError& error) {
      connection_.reset();
      return wait_to_reconnect(error.what());
    } catch (const Interrupted&) {
      throw;
    } catch (const std::exception& error) {
      // The two sides may no longer agree on whose turn it is.
      connection_.reset();
      tell(failures_.emplace_back(
          text("{} gave no result on {}: {}", races_[next_]->id, host_, error.what())));
    }
    cuts_ = 0;
    return ++next_ < races_.size();
  }

  void run() {
    try {
      for (bool goes_on = !races_.empty(); goes_on;) {
        goes_on = advance();
      }
    } catch (const Interrupted&) {
      if (connection_) {
        connection_->stop();
      }
    }
    connection_.reset();
    over_ = true;
  }

  const std::string host_;
  const Races races_;
  const Store& store_;
  const RunOptions& options_;

  std::optional<Connection> connection_;
  size_t next_ = 0;
  int cuts_ = 0;
  bool was_reached_ = false;
  std::vector<std::string> failures_;

  std::atomic<bool> stopping_ = false;
  std::atomic<bool> over_ = false;
  std::mutex mutex_;
  std::string step_;
  std::vector<std::string> notes_;
  // Last, so that it ends before what it uses.
  std::jthread thread_;
};

std::vector<std::string> run_on_hosts(const Suite& suite, const Store& store,
                                      const RunOptions& options, Progress& progress) {
  std::vector<std::unique_ptr<HostRun>> runs;
  runs.reserve(options.hosts.size());
  for (const std::string& host : options.hosts) {
    runs.push_back(std::make_unique<HostRun>(
        host, races_left(suite, store, host, options.fresh, progress), store, options));
  }
  std::ranges::for_each(runs, &HostRun::start);
  std::vector<std::string> failures;
  for (bool over = false; !over;) {
    std::this_thread::sleep_for(watch_period);
    over = std::ranges::all_of(runs, &HostRun::is_over);
    std::vector<std::string> steps;
    for (const auto& run : runs) {
      if (std::string step = run->report(progress); !run->is_over()) {
        steps.push_back(std::move(step));
      }
    }
    progress.step(join(steps, "; "), std::nullopt);
    try {
      os::throw_if_interrupted();
    } catch (const Interrupted&) {
      std::ranges::for_each(runs, &HostRun::stop);
      failures = {interruption};
    }
  }
  for (const auto& run : runs) {
    failures.insert(failures.end(), run->failures().begin(), run->failures().end());
  }
  return failures;
}

}  // namespace

std::vector<std::string> run_suite(const Suite& suite, const Store& store,
                                   const RunOptions& options, const RunBench& run_bench,
                                   Progress& progress) {
  return options.hosts.empty() ? run_here(suite, store, options, run_bench, progress)
                               : run_on_hosts(suite, store, options, progress);
}

bool has_failed_in_suite(const Result& result) {
  return has_failed(result) || std::ranges::any_of(result.contestants, [](const Contestant& row) {
           return row.status == Status::mismatch || row.status == Status::failed;
         });
}

}  // namespace runoff::suite
