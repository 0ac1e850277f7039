// Gets the outputs that parity is judged on, from contestants and from runtimes that only serve as
// the reference.
#pragma once

#include "race/field.h"
#include "race/parity.h"

namespace runoff {

// A row's way to its workers.
struct Seat {
  std::optional<Entry> entry;  // Nothing if it is unavailable.
  // The worker that was checked, kept for the first heat.
  std::unique_ptr<LiveWorker> worker;
};

struct Testimony {
  // Empty if the runtime did not run; its row then says why.
  Answers answers;
  // A reference's second answer to the first sample, which shows whether it agrees with itself.
  Answers repeat;
};

class Collector {
 public:
  // `seats` parallels `rows`. If timing follows, the workers are kept, and slow calls are few.
  Collector(const Subject& subject, Field& field, std::vector<Seat>& seats,
            std::vector<Contestant>& rows, bool timing, Progress& progress);

  // A row is asked only once.
  const Testimony& from_row(size_t index, bool as_reference = false);
  // Without graph optimisations.
  Testimony from_outsider(const RuntimeSpec& spec, Contestant& row);
  // Values inside the graph; none if this runtime cannot supply them.
  Answers inner_tensors(const RuntimeSpec& spec, const std::vector<std::string>& names);

  // How many samples each is asked for. The first to answer shows how many are affordable.
  size_t samples() const { return samples_; }
  void take_all_samples() { samples_ = field_.samples().size(); }
  // The first refusal of an index that is out of range, or "".
  const std::string& index_error() const { return index_error_; }

 private:
  void settle_samples(double call_s, const TensorSet& outputs);
  Testimony ask(LiveWorker& worker, const std::string& name, bool as_reference);
  void note_failure(Contestant& row, const Error& error);

  const Subject& subject_;
  Field& field_;
  std::vector<Seat>& seats_;
  std::vector<Contestant>& rows_;
  bool timing_;
  Progress& progress_;
  std::map<size_t, Testimony> by_row_;
  size_t samples_ = 0;
  double call_s_ = 0;
  std::string index_error_;
};

}  // namespace runoff
