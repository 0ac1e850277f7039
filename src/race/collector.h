// Gets the outputs that parity is judged on, from contestants and from runtimes that only serve as
// the reference. A corpus is taken in chunks, so that memory does not grow with it.
#pragma once

#include "race/field.h"
#include "race/parity.h"

namespace runoff {

// A row's way to its workers.
struct Seat {
  std::optional<Entry> entry;  // Nothing if it is unavailable.
  // The worker that is being checked. It may be kept for the first heat.
  std::unique_ptr<LiveWorker> worker;
};

// Ends the workers of the rows that take turns on their device. `seats` parallels `rows`.
void free_shared_devices(std::vector<Seat>& seats, const std::vector<Contestant>& rows);

struct Testimony {
  // For the current chunk. Empty if the runtime did not run; its row then says why.
  Answers answers;
  // A reference's second answer to the first sample, which shows whether it agrees with itself.
  Answers repeat;
};

// Which samples are checked.
struct Coverage {
  // By their place in the workload.
  std::vector<size_t> order;
  // If timing follows: its samples, with which the order starts, and how long each contestant may
  // be checked for.
  const Stock* timed = nullptr;
  double time_s = 0;
};

class Collector {
 public:
  // `seats` parallels `rows`.
  Collector(const Subject& subject, Field& field, std::vector<Seat>& seats,
            std::vector<Contestant>& rows, Coverage coverage, Progress& progress);

  // A row is asked only once for each chunk.
  const Testimony& from_row(size_t index, bool as_reference = false);
  // Makes this runtime, without graph optimisations, the outsider.
  void appoint_outsider(const RuntimeSpec& spec);
  Testimony from_outsider();
  const Contestant& outsider() const { return outsider_row_; }
  // Values inside the graph; none if this runtime cannot supply them.
  Answers inner_tensors(const RuntimeSpec& spec, const std::vector<std::string>& names);

  // The first to answer shows how many samples are affordable. Until then there is one.
  std::span<const Sample> chunk() const { return {stock_->samples().data(), count_}; }
  // False if this chunk was the last.
  bool advance();
  // Ends the workers that cannot serve in the first heat.
  void finish();

  // The time of the first call of all, scaled to a sample of the mean size.
  double call_s() const { return call_s_; }
  // The first refusal of an index that is out of range, or "".
  const std::string& index_error() const { return index_error_; }

 private:
  bool is_last_chunk() const { return done_ + count_ >= wanted_; }
  bool serves_in_first_heat() const;
  void take_stock(size_t most);
  double mean_size_over_first() const;
  void settle_samples(double call_s, const TensorSet& outputs);
  Testimony ask(LiveWorker& worker, const std::string& name, bool as_reference);
  Testimony ask_row(size_t index, bool as_reference);
  Testimony ask_in_turn(size_t index, bool as_reference);
  void note_failure(Contestant& row, const Error& error);

  const Subject& subject_;
  Field& field_;
  std::vector<Seat>& seats_;
  std::vector<Contestant>& rows_;
  Coverage coverage_;
  Progress& progress_;
  Seat outsider_;
  Contestant outsider_row_;

  std::unique_ptr<Stock> own_stock_;
  const Stock* stock_;
  std::map<size_t, Testimony> by_row_;
  // Samples: in earlier chunks, in this one, in all, and in a chunk at most.
  size_t done_ = 0;
  size_t count_ = 1;
  size_t wanted_ = 1;
  size_t most_in_chunk_ = 1;
  double call_s_ = 0;
  // Of all runtimes together.
  double answering_s_ = 0;
  double started_s_ = os::now_s();
  std::string index_error_;
};

}  // namespace runoff
