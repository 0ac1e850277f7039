// Writes a cut as a folder that can be attached to a bug report.
#pragma once

#include "race/locate_cut.h"
#include "race/locate_prober.h"

namespace runoff {

struct ReproducerRequest {
  // The new folder goes in here.
  Path parent;
  const Result& result;
  const Contestant& row;
  const Location& location;
  const WorkerProber& contestant;
  const WorkerProber& reference;
  const Cut& cut;
  // The same part of the reference's file, if that is another.
  std::optional<Excerpt> reference_excerpt;
  double tolerance = 0;
  std::optional<double> timeout_s;
};

// Throws InputError if no folder could be made in `parent`.
void require_room_for_reproducers(const Path& parent);
// Checks the files by the command that it puts among them. The folder appears complete or not at
// all, under a name that was free. Throws Error if it cannot be written.
Reproducer write_reproducer(const ReproducerRequest& request);

}  // namespace runoff
