// From a model as its file states it to a program: resolves names and inlines functions.
#pragma once

#include "engine/program.h"

namespace runoff::engine {

// The program points into the model's nodes, so the model must outlive it. Throws InputError for a
// graph that is not well formed.
Program lower(const Model& model);

}  // namespace runoff::engine
