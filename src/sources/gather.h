// Puts an ONNX model and its external data into one real folder.
//
// OpenVINO refuses a weights file that links to a place outside the model's folder, which is how
// the hub's cache and other content stores keep every file.
#pragma once

#include "base/progress.h"
#include "os/file.h"

namespace runoff {

// `model` itself, if its weights are inside it or truly beside it. Otherwise its twin in runoff's
// cache, made of hard links, or of copies where the file system allows none.
Path gather_external_data(const Path& model, Progress& progress);

}  // namespace runoff
