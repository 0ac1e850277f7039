// Workers on a fake clock, with the kinds of noise that real ones have.
#pragma once

#include "base/random.h"
#include "race/comparison.h"
#include "race/schedule.h"
#include "race/summary.h"

namespace runoff {

struct FakeRuntime {
  double call_s = 0.02;
  double start_s = 0.1;
  // Standard deviations of the logarithm: fixed for a worker's life, and from call to call.
  double worker_noise = 0;
  double call_noise = 0;
  // A fresh worker is this much slower, and sheds that over about `cold_calls`.
  double cold_penalty = 0;
  double cold_calls = 1;
  int64_t overhead_ns = 25;
  // The worker of this heat, counted from 1, fails.
  int fails_in_heat = 0;
};

class FakeTrack : public Track {
 public:
  explicit FakeTrack(std::vector<FakeRuntime> runtimes, uint64_t seed = 0)
      : starts(runtimes.size()), runtimes_(std::move(runtimes)), random_(seed) {}

  double now_s() override { return clock_s_; }

  std::unique_ptr<Runner> start(size_t row) override {
    if (alive_ == room) {
      throw Error("out of memory");
    }
    clock_s_ += runtimes_[row].start_s + runtimes_[row].call_s;
    return std::make_unique<FakeRunner>(*this, row, ++starts[row]);
  }

  // Rows named a, b, c, ..., with their heats and summaries.
  std::vector<Contestant> race(const Schedule& schedule) {
    std::vector<Contestant> rows = new_rows();
    Progress silent;
    run_heats(rows, *this, schedule, silent);
    std::ranges::for_each(rows, summarise_heats);
    return rows;
  }

  std::vector<Contestant> new_rows() const {
    std::vector<Contestant> rows;
    for (size_t row = 0; row < runtimes_.size(); ++row) {
      rows.push_back({.name = std::string(1, static_cast<char>('a' + row)), .status = Status::ok});
    }
    return rows;
  }

  // A neighbour that slows everybody by this factor, in spells of about `spell_s`.
  double neighbour = 1;
  double spell_s = 1.5;
  double interrupt_at_s = 1e9;
  // For each input, what decoding it takes.
  std::vector<double> decode_s = {0};

  std::vector<int> starts;
  std::vector<std::pair<size_t, SliceRequest>> slices;
  int most_running = 0;
  // For so many workers at once.
  int room = 100;

 private:
  class FakeRunner : public Runner {
   public:
    FakeRunner(FakeTrack& track, size_t row, int heat)
        : track_(track),
          row_(row),
          runtime_(track.runtimes_[row]),
          fails_(heat == runtime_.fails_in_heat),
          luck_(std::exp(runtime_.worker_noise * track.random_.normal())) {
      ++track_.alive_;
    }
    ~FakeRunner() override { --track_.alive_; }

    void resume() override {
      track_.most_running = std::max(track_.most_running, ++track_.running_);
    }
    void suspend() override { --track_.running_; }

    void record(Heat& heat) override {
      heat.cold_start = {runtime_.start_s * 1e3, 0,
                         runtime_.call_s * (1 + runtime_.cold_penalty) * 1e3};
    }

    SliceTimes time(const SliceRequest& request) override {
      if (fails_) {
        throw Error("the worker died");
      }
      if (track_.clock_s_ > track_.interrupt_at_s) {
        throw Interrupted();
      }
      track_.slices.emplace_back(row_, request);
      SliceTimes times{.untimed_ns = calls(request.untimed), .overhead_ns = runtime_.overhead_ns};
      int64_t total_ns = 0;
      for (int64_t count = 1; count <= request.max_samples; ++count) {
        total_ns += times.samples_ns.emplace_back(calls(request.batch) + runtime_.overhead_ns);
        if (count >= request.min_samples && count % request.group == 0 &&
            total_ns >= request.duration_ns) {
          break;
        }
      }
      return times;
    }

    Stages serve(int64_t input) override {
      if (track_.clock_s_ > track_.interrupt_at_s) {
        throw Interrupted();
      }
      const double decoding_s = track_.decode_s[input % std::ssize(track_.decode_s)];
      track_.clock_s_ += decoding_s;
      return {.decode = decoding_s * 1e3, .model = static_cast<double>(calls(1)) / 1e6};
    }

   private:
    int64_t calls(int64_t count) {
      const double coldness = runtime_.cold_penalty * std::exp(-made_ / runtime_.cold_calls);
      const double time_s = static_cast<double>(count) * runtime_.call_s * luck_ * (1 + coldness) *
                            std::exp(runtime_.call_noise * track_.random_.normal()) *
                            track_.slowdown();
      made_ += static_cast<double>(count);
      track_.clock_s_ += time_s;
      return std::llround(time_s * 1e9);
    }

    FakeTrack& track_;
    size_t row_;
    FakeRuntime runtime_;
    bool fails_;
    double luck_;
    double made_ = 1;
  };

  double slowdown() {
    while (clock_s_ >= spell_ends_s_) {
      busy_ = !busy_;
      spell_ends_s_ += spell_s * random_.uniform(0.2, 1.8);
    }
    return busy_ ? neighbour : 1;
  }

  std::vector<FakeRuntime> runtimes_;
  Random random_;
  double clock_s_ = 0;
  double spell_ends_s_ = 0;
  bool busy_ = true;
  int running_ = 0;
  int alive_ = 0;
};

}  // namespace runoff
