// A small process that kills the children's process groups when this process goes, however it goes.
//
// A suspended process reacts to nothing but SIGKILL, and PR_SET_PDEATHSIG does not reach
// grandchildren. So the guardian waits on a pipe whose only writer is this process.
#pragma once

#include <sys/types.h>

#include <memory>

#include "os/linux/descriptor.h"

namespace runoff::os {

class Guardian {
 public:
  // The one guardian, which lives as long as somebody holds it.
  static std::shared_ptr<Guardian> shared();

  Guardian();
  ~Guardian();
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;

  // Both are safe between fork and exec.
  void watch(pid_t group) const;
  void forget(pid_t group) const { watch(-group); }

 private:
  Descriptor pipe_;
  pid_t pid_;
};

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};

// Both ends close on exec, and are numbered above those that a child is given.
Pipe make_pipe();
// Safe between fork and exec.
void close_descriptors_from(int first);

}  // namespace runoff::os
