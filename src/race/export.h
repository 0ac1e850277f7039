// Writes a model's ONNX form where the user wants it.
#pragma once

#include "os/file.h"
#include "race/race.h"
#include "result/result.h"

namespace runoff {

// Why the file that a parity check ran on should not be handed out, or "" if it may be.
std::string objection_to_export(const Result& checked);

// The entries that keep the source's processing in its file, with the user's settings on top.
Metadata processing_to_export(const RaceOptions& options);

// Copies the model, with `metadata` added, and its external weights, and returns the files written.
// Throws InputError rather than replace another model's weights.
std::vector<Path> copy_model(const Path& source, const Metadata& metadata, const Path& target);

}  // namespace runoff
