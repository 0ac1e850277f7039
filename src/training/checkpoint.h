// All that a run needs to go on where it was. On disk it is an .npz.
#pragma once

#include "engine/gradients/lesson.h"
#include "os/file.h"
#include "training/record.h"

namespace runoff::training {

struct Checkpoint {
  // Of the lesson.
  std::string fingerprint;
  // The trainer's, and the optimiser's.
  TensorSet state;
  std::vector<Epoch> epochs;
  // Of the epoch with the lowest held-out loss, if the run may stop early.
  TensorSet best_weights;
};

// Covers the data, the split, the network and its first weights, the batches, the loss and the kind
// of optimiser. The rates and the number of epochs may change.
std::string fingerprint_of(const engine::Lesson& lesson);

void write_checkpoint(const Path& file, const Checkpoint& checkpoint);
// Throws InputError.
Checkpoint parse_checkpoint(const TensorSet& arrays);

}  // namespace runoff::training
