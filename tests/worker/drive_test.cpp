#include "worker/drive.h"

#include <gmock/gmock.h>

#include <atomic>

#include "base/testing.h"

namespace runoff {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr int64_t ms = 1'000'000;

// Only sleeping and the lanes move it.
class FakePacer : public Pacer {
 public:
  explicit FakePacer(int64_t& clock_ns, int64_t oversleep_ns = 0)
      : clock_ns_(clock_ns), oversleep_ns_(oversleep_ns) {}

  int64_t now_ns() override { return clock_ns_; }
  void sleep(int64_t duration_ns) override { clock_ns_ += duration_ns + oversleep_ns_; }

 private:
  int64_t& clock_ns_;
  int64_t oversleep_ns_;
};

DriveRequest every_20_ms(int64_t count, int64_t timeout_ns) {
  DriveRequest request{.timeout_ns = timeout_ns};
  for (int64_t index = 0; index < count; ++index) {
    request.arrivals_ns.push_back(index * 20 * ms);
  }
  return request;
}

std::vector<int64_t> latencies_in(const DriveLog& log) {
  std::vector<int64_t> latencies_ms;
  for (size_t index = 0; index < log.due_ns.size(); ++index) {
    latencies_ms.push_back((log.end_ns[index] - log.due_ns[index]) / ms);
  }
  return latencies_ms;
}

// Each call takes 10 ms, and the second 60.
DriveLog drive_with_stall(const DriveRequest& request, int64_t oversleep_ns = 0) {
  int64_t clock_ns = 0;
  const Lane lane = [&](size_t number) {
    clock_ns += (number == 1 ? 60 : 10) * ms;
    return true;
  };
  return drive({&lane, 1}, request, FakePacer(clock_ns, oversleep_ns));
}

TEST(Drive, AStallCountsForEveryRequestThatItDelays) {
  const DriveLog log = drive_with_stall(every_20_ms(8, 1000 * ms));
  EXPECT_THAT(latencies_in(log), ElementsAre(10, 60, 50, 40, 30, 20, 10, 10));
  EXPECT_THAT(log.lag_ns, ElementsAre(0, 0, 0, 0));
}

TEST(Drive, ARequestThatHasWaitedPastItsTimeIsNotSent) {
  const DriveLog log = drive_with_stall(every_20_ms(5, 35 * ms));
  EXPECT_THAT(log.unanswered, ElementsAre(2));
  EXPECT_THAT(latencies_in(log), ElementsAre(10, 60, 40, 30, 20));
}

TEST(Drive, TheGeneratorsLagIsReportedAndCounted) {
  const DriveLog log = drive_with_stall(every_20_ms(2, 1000 * ms), 3 * ms);
  EXPECT_THAT(log.lag_ns, ElementsAre(3 * ms, 3 * ms));
  EXPECT_THAT(latencies_in(log), ElementsAre(13, 63));
}

TEST(Drive, CallersOfAClosedLoopWaitForEachOther) {
  const DriveLog log = drive_with_stall(
      {.callers = 3, .untimed = 6, .min_requests = 2, .max_requests = 99, .duration_ns = 50 * ms});
  EXPECT_THAT(latencies_in(log), ElementsAre(30, 30, 30, 30, 30));
}

TEST(Drive, SeveralLanesMakeEachRequestOnce) {
  std::vector<std::atomic<int>> made(500);
  const std::vector<Lane> lanes(4,
                                [&](size_t number) { return ++made[number] == 1 && number != 7; });
  const DriveLog log =
      drive(lanes,
            {.callers = 4, .arrivals_ns = std::vector<int64_t>(500), .timeout_ns = 1'000'000 * ms});
  EXPECT_THAT(std::vector<int>(made.begin(), made.end()), Each(1));
  EXPECT_THAT(log.unanswered, ElementsAre(7));
}

TEST(Drive, AFailureInOneLaneEndsAll) {
  const std::vector<Lane> lanes(
      3, [](size_t number) { return number != 40 || (throw Error("broke"), false); });
  const DriveRequest endless{.callers = 5, .untimed = INT64_MAX};
  EXPECT_TRUE(fails_with<Error>("broke", [&] { drive(lanes, endless); }));
  EXPECT_TRUE(fails_with("in order", [&] { drive(lanes, {.arrivals_ns = {2, 1}}); }));
}

}  // namespace
}  // namespace runoff
