#include "worker/timing_loop.h"

#include <numeric>

#include "base/testing.h"

namespace runoff {
namespace {

using Times = std::vector<int64_t>;

int64_t clock_ns = 0;
int64_t reading_cost_ns = 0;

int64_t fake_clock() {
  return clock_ns += reading_cost_ns;
}

class FakeCall : public Call {
 public:
  explicit FakeCall(int64_t cost_ns) : cost_ns_(cost_ns) {}
  void run() override { clock_ns += cost_ns_; }
  TensorSet outputs() override { return {}; }

 private:
  int64_t cost_ns_;
};

SliceTimes timed(const Times& costs_ns, const SliceRequest& request, int64_t reading_ns = 0) {
  std::vector<std::unique_ptr<Call>> calls;
  for (const int64_t cost_ns : costs_ns) {
    calls.push_back(std::make_unique<FakeCall>(cost_ns));
  }
  clock_ns = 0;
  reading_cost_ns = reading_ns;
  return time_slice(calls, request, fake_clock);
}

TEST(TimingLoop, UntimedAndTimedCallsEachRotateFromTheFirst) {
  const SliceTimes times =
      timed({1, 10, 100}, {.first = 4, .untimed = 2, .min_samples = 4, .max_samples = 4});
  EXPECT_EQ(times.untimed_ns, 110);
  EXPECT_EQ(times.samples_ns, (Times{10, 100, 1, 10}));
}

TEST(TimingLoop, ABatchPaysForTheClockOnce) {
  const SliceTimes times = timed({5}, {.batch = 100}, 20);
  EXPECT_EQ(times.samples_ns, Times{520});
  EXPECT_EQ(times.overhead_ns, 20);
}

TEST(TimingLoop, StopsAtTheFirstPointThatTheProtocolAllows) {
  Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const SliceRequest request{.untimed = random.between(0, 3),
                               .batch = random.between(1, 3),
                               .group = random.between(1, 4),
                               .min_samples = random.between(1, 10),
                               .max_samples = random.between(10, 30),
                               .duration_ns = random.between(0, 2000)};
    const int64_t cost_ns = random.between(1, 200);
    const int64_t needed =
        std::max(request.min_samples, divide_up(request.duration_ns, cost_ns * request.batch));
    const int64_t count = std::min(request.max_samples, round_up(needed, request.group));
    const SliceTimes times = timed({cost_ns}, request);
    ASSERT_EQ(times.samples_ns, Times(count, cost_ns * request.batch));
    ASSERT_EQ(std::accumulate(times.samples_ns.begin(), times.samples_ns.end(), times.untimed_ns),
              clock_ns);
  }
}

TEST(TimingLoop, RefusesARequestThatItCannotServe) {
  EXPECT_TRUE(fails_with("bound samples", [] { timed({}, {}); }));
  EXPECT_TRUE(fails_with("above zero", [] { timed({1}, {.group = 0}); }));
}

}  // namespace
}  // namespace runoff
