// The schedule's track, on real workers and the real clock.
#pragma once

#include "race/caller.h"
#include "race/collector.h"
#include "race/track.h"

namespace runoff {

class RealTrack : public Track {
 public:
  // `seats` parallels `rows`. `timed` holds the samples that the calls rotate through.
  RealTrack(Field& field, const Stock& timed, std::vector<Seat>& seats,
            std::vector<Contestant>& rows);

  double now_s() override { return os::now_s(); }
  std::unique_ptr<Runner> start(size_t row) override;

 private:
  Field& field_;
  const Stock& timed_;
  std::vector<Seat>& seats_;
  std::vector<Contestant>& rows_;
  Caller caller_;
};

}  // namespace runoff
