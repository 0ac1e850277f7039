// A model as the server offers it, and how its workers are started.
#pragma once

#include "formats/kserve.h"
#include "graph/signature.h"
#include "os/process.h"
#include "runtimes/runtime.h"

namespace runoff::serve {

struct ServedModel {
  std::string name;
  // The contestant's name.
  std::string platform;
  Signature signature{
      .type_name = [](DType dtype) { return std::string(kserve::datatype_name(dtype)); }};

  os::Command command;
  LoadOptions load;
  std::optional<double> timeout_s;
  // What a new worker runs before it takes requests, if anything.
  std::optional<TensorSet> warm_up;
};

}  // namespace runoff::serve
