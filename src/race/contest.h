// One workload and its contestants, from their entry to their times.
#pragma once

#include "race/race.h"
#include "race/schedule.h"

namespace runoff {

// The contestants that the options name, or else the default ones. Throws InputError.
std::vector<RuntimeSpec> contestant_specs(const RaceOptions& options, const ModelFiles& files);
// Also checks the names, so that a mistake need not wait for an export.
Path build_environment(const RaceOptions& options);

class Contest {
 public:
  // The options must outlive it.
  Contest(const RaceOptions& options, const std::vector<RuntimeSpec>& specs, Subject subject,
          Progress& progress);

  // Judges parity. If timing is to follow, it also chooses the samples for that.
  void check();
  // These two follow check().
  void find_placements();
  void time();
  // The parts of time(), for a race against another contest. The first settles the timed samples.
  Schedule schedule();
  std::unique_ptr<Track> track();
  // Ends the workers that were kept for the first heat.
  void dismiss_workers();

  Result& result() { return result_; }
  Field& field() { return field_; }
  const Subject& subject() const { return subject_; }
  const Entry& entry(size_t row) const { return *seats_[row].entry; }
  const Stock& timed_samples() const { return *timed_; }
  // The time of one call, roughly.
  double call_s() const { return call_s_; }

 private:
  bool times_requests() const;
  void choose_timed_samples(Coverage& coverage);
  void thin_mixed_samples();

  const RaceOptions& options_;
  Progress& progress_;
  Subject subject_;
  const Workload& workload_ = subject_.workload;
  Result result_;
  Field field_;
  std::unique_ptr<Stock> timed_;
  std::vector<Seat> seats_;
  double start_s_ = 0;
  double call_s_ = 0;
};

}  // namespace runoff
