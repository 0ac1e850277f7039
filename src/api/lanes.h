// The states that callers need to run one model at the same time.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace runoff::api {

// There are as many as were ever in use at once.
template <class Lane>
class Lanes : public std::enable_shared_from_this<Lanes<Lane>> {
 public:
  // The others are made by its share(), which must be safe while it runs.
  explicit Lanes(std::unique_ptr<Lane> first) : first_(first.get()), idle_{first_} {
    all_.push_back(std::move(first));
  }

  // Those that share go before what they share.
  ~Lanes() {
    while (!all_.empty()) {
      all_.pop_back();
    }
  }
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;

  // The one that was given back last, whose memory is warmest. It returns when the pointer goes.
  std::shared_ptr<Lane> take() {
    return {next(), [lanes = this->shared_from_this()](Lane* lane) {
              const std::scoped_lock lock(lanes->mutex_);
              lanes->idle_.push_back(lane);
            }};
  }

 private:
  Lane* next() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      // So that giving one back cannot fail.
      idle_.reserve(all_.size() + 1);
      return all_.emplace_back(first_->share()).get();
    }
    Lane* const lane = idle_.back();
    idle_.pop_back();
    return lane;
  }

  Lane* first_;
  std::mutex mutex_;
  std::vector<Lane*> idle_;
  std::vector<std::unique_ptr<Lane>> all_;
};

}  // namespace runoff::api
