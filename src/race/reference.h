// Whose outputs the others are held against.
#pragma once

#include "race/collector.h"

namespace runoff {

class Reference {
 public:
  // Chooses it, by asking for the first chunk. `wanted` is a contestant's name, a runtime spec, or
  // empty for the usual order.
  Reference(const Subject& subject, const std::vector<Seat>& seats, Collector& collector,
            const std::string& wanted, Result& result);

  // For the collector's current chunk. Empty if there is no reference, or if it has failed.
  Testimony testimony();
  // Why there is no testimony.
  const std::string& absence() const { return absence_; }
  // Empty for the expected outputs, and if there is no testimony.
  const std::string& runtime() const { return runtime_; }
  // What the user named, expects or wrote defines the model. An ONNX runtime only stands in.
  bool defines_model() const { return named_ || expected_ || is_original(); }
  // Whether it runs the model in another form than ONNX.
  bool is_original() const;

  // False if that row did not run.
  bool use_row(size_t index);
  // The runtime as a row has it, so that `env=` carries over, or else as it is found.
  RuntimeSpec spec_for(const std::string& runtime) const;

 private:
  void choose();
  void use_named(const std::string& wanted);
  bool use_outsider(const RuntimeSpec& spec);
  std::optional<size_t> plain_row(const std::string& runtime) const;

  const std::vector<Seat>& seats_;
  Collector& collector_;
  Result& result_;
  std::vector<Contestant>& rows_;
  bool named_;
  bool expected_;
  std::optional<size_t> row_;
  // The outsider's first testimony, until it is fetched.
  std::optional<Testimony> pending_;
  std::string runtime_;
  std::string absence_;
};

}  // namespace runoff
