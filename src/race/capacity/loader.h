// Puts the points of a result under load, on real workers: in a sweep, in finals, and in a search.
#pragma once

#include "base/random.h"
#include "race/capacity/batches.h"
#include "race/capacity/rig.h"

namespace runoff {

// A point whose worker fails is marked so, and loses its trials.
class Loader {
 public:
  Loader(Batches& batches, Result& result, Progress& progress);

  // Every point, twice if the time allows, in random order.
  void sweep(double budget_s);
  // These points against each other, in heats of paired rounds. Fills in the result's comparisons.
  void run_finals(const std::vector<size_t>& finalists, double budget_s);
  // For each of these points, the highest rate that holds. Fills in the findings.
  void search_rates(const std::vector<size_t>& chosen, double budget_s);

 private:
  // A rate of 0 is a closed loop.
  struct Load {
    double rate = 0;
    double duration_s = 0;
    uint64_t seed = 0;
  };
  struct Entrant {
    size_t point;
    std::unique_ptr<Rig> rig;
  };

  Contest& contest_of(const LoadPoint& point) const;
  size_t row_of(const LoadPoint& point) const;
  std::unique_ptr<Rig> start(LoadPoint& point);
  std::vector<Entrant> start_all(const std::vector<size_t>& points);
  void check_layout(const LoadPoint& point, Rig& rig);
  LoadTrial run_trial(Rig& rig, const LoadPoint& point, const Load& load);
  void run_layout(const std::vector<size_t>& group, const Load& load);
  template <class Work>
  bool attempt(const std::vector<size_t>& group, Work work);
  void report(const std::string& stage, const LoadPoint& point);

  Batches& batches_;
  Result& result_;
  Capacity& capacity_;
  std::vector<LoadPoint>& points_;
  Progress& progress_;
  Random random_;
  double end_s_;
  // For each contestant and batch size, what it answered when set up as for parity.
  std::map<std::pair<std::string, int64_t>, TensorSet> checked_answers_;
};

}  // namespace runoff
