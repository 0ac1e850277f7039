// A model as the server offers it, and how its workers are started.
#pragma once

#include "graph/graph.h"
#include "os/process.h"
#include "runtimes/runtime.h"

namespace runoff::serve {

struct ServedModel {
  std::string name;
  // The contestant's name.
  std::string platform;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  // For an input that indexes a table, by name: its rows. Some runtimes do not check.
  std::map<std::string, int64_t> index_limits;

  os::Command command;
  LoadOptions load;
  std::optional<double> timeout_s;
  // What a new worker runs before it takes requests, if anything.
  std::optional<TensorSet> warm_up;

  // Puts a request's inputs in the model's order. Throws InputError unless they fit it.
  TensorSet arrange(const TensorSet& given) const;
  // Throws InputError unless it has this output.
  void require_output(const std::string& output) const;
};

}  // namespace runoff::serve
