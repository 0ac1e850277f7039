// Works out what kind of thing a model's name stands for. Runs no code and uses no network.
#pragma once

#include <string>

#include "os/file.h"
#include "runtimes/form.h"

namespace runoff {

enum class SourceKind {
  onnx,
  hub,
  tensorflow,
  litert,
  // The rest are PyTorch sources.
  pt2,
  torchscript,
  function,
  ultralytics,
  timm,
  torchvision,
  transformers,
};

struct Origin {
  SourceKind kind = SourceKind::onnx;
  // An absolute path, or the name that a library or the hub knows the model by.
  std::string name;
  // The function of a Python file, or the commit of a transformers model.
  std::string part;
};

// Of a kind that is not on the hub.
Form form_of(SourceKind kind);
// Of a file, or of the parts of a SavedModel.
std::string content_sha256(const Path& path);

// Throws InputError if the name stands for no model.
Origin identify_source(const std::string& name);

// Which kind of PyTorch model a file holds. Throws InputError that says what it holds instead.
SourceKind identify_torch_file(Bytes content);

}  // namespace runoff
