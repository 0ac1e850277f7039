// Puts load on some instances of a model, from one queue. docs/protocol.md explains the fields,
// under `drive`.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace runoff {

// It keeps the log within one message.
inline constexpr int64_t max_driven_requests = 200'000;
inline constexpr int64_t max_callers = 1024;

struct DriveRequest {
  int64_t callers = 1;
  // A closed loop, in which each caller sends again as soon as it is answered.
  int64_t untimed = 0;
  int64_t min_requests = 1;
  int64_t max_requests = 1;
  int64_t duration_ns = 0;
  // An open loop, unless this is empty.
  std::vector<int64_t> arrivals_ns;
  int64_t timeout_ns = 0;
};

// Times count from the start of the load.
struct DriveLog {
  // One for each request.
  std::vector<int64_t> due_ns;
  std::vector<int64_t> start_ns;
  std::vector<int64_t> end_ns;
  // The requests that got no answer.
  std::vector<int64_t> unanswered;
  // How late each request started that found an instance idle.
  std::vector<int64_t> lag_ns;
};

// Makes the request of this number on one instance. False if it was turned away.
using Lane = std::function<bool(size_t request)>;

// The real clock, unless a test replaces it.
class Pacer {
 public:
  virtual ~Pacer() = default;
  virtual int64_t now_ns();
  virtual void sleep(int64_t duration_ns);
};

// The first lane runs on the calling thread, and each other on one of its own. What a lane throws
// ends them all.
DriveLog drive(std::span<const Lane> lanes, const DriveRequest& request, Pacer&& pacer = Pacer());

}  // namespace runoff
