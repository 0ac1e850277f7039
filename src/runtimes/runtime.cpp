#include "runtimes/runtime.h"

#include "runtimes/recording.h"

namespace runoff {

Recording Runtime::profile(const TensorSet& /*inputs*/, const ProfileRequest& /*request*/) {
  throw UnsupportedError("a service cannot be profiled");
}

Placement Runtime::placement(const TensorSet& /*inputs*/, const Path& /*folder*/) {
  throw UnsupportedError("a service does not say where its nodes run");
}

}  // namespace runoff
