// A child and all its descendants, in a job object that Windows ends when this process goes.
#pragma once

#include <vector>

#include "os/file.h"
#include "os/windows/win32.h"

namespace runoff::os {

class Job {
 public:
  Job();
  // Kills them, and waits until they have let go of their files.
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  HANDLE get() const { return job_.get(); }

  void suspend();
  void resume();

  uint64_t peak_memory_bytes() const;
  double cpu_time_s() const;
  std::vector<Path> loaded_code() const;

  // Of this process, and of the jobs that have ended.
  static double own_cpu_time_s();

 private:
  std::vector<Handle> members() const;

  Handle job_;
  std::vector<Handle> suspended_;
};

}  // namespace runoff::os
