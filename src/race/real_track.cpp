#include "race/real_track.h"

namespace runoff {
namespace {

class RealRunner : public Runner {
 public:
  RealRunner(std::unique_ptr<LiveWorker> worker, Caller& caller)
      : worker_(std::move(worker)), caller_(caller) {}

  void resume() override { worker_->resume(); }
  void suspend() override { worker_->suspend(); }
  SliceTimes time(const SliceRequest& request) override { return worker_->time(request); }
  Stages serve(int64_t sample) override { return caller_.serve(*worker_, sample); }
  void record(Heat& heat) override { worker_->record(heat); }

 private:
  std::unique_ptr<LiveWorker> worker_;
  Caller& caller_;
};

}  // namespace

RealTrack::RealTrack(Field& field, const Stock& timed, std::vector<Seat>& seats,
                     std::vector<Contestant>& rows)
    : field_(field), timed_(timed), seats_(seats), rows_(rows), caller_(field.workload(), timed) {}

std::unique_ptr<Runner> RealTrack::start(size_t row) {
  std::unique_ptr<LiveWorker> worker = std::move(seats_[row].worker);
  if (rows_[row].takes_turns) {
    free_shared_devices(seats_, rows_);
  }
  if (!worker) {
    worker = field_.start(*seats_[row].entry, rows_[row]);
    worker->make_first_calls(timed_);
  }
  return std::make_unique<RealRunner>(std::move(worker), caller_);
}

}  // namespace runoff
