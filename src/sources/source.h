// From a model's name to its files: download, build, export and cache.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "graph/graph.h"
#include "os/file.h"
#include "runtimes/form.h"
#include "sources/own_processing.h"
#include "workload/shape_spec.h"

namespace runoff {

struct SourceRequest {
  // A path, `file.py:function`, `timm:NAME`, `torchvision:NAME` or `hf:REPO[/FILE]`.
  std::string name;
  // The rest applies to sources that are not ONNX.
  Path weights;
  std::optional<int> opset;
  std::vector<ShapeSpec> shapes;
  Path env;
  // The user's. They may settle the size of pictures, or that sizes vary.
  Settings settings;
  // The user's data will be given, now or to an exported file, so sizes that vary are left open.
  bool for_real_inputs = false;
};

// A model in the form that it came in, if that is not ONNX.
struct Original {
  Form form = Form::torch;
  // What the Python worker takes as `model`.
  Path file;
  // Identifies the weights and all that the build depended on.
  std::string sha256;
  // In order, at the shapes that it was exported for, and under the names in the ONNX file. A
  // dimension with a name may have other sizes too.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::string precision;
  // An .npz of the inputs that the source itself supplied, by name; empty if it supplied none.
  Path example;
  // No trained weights could be had.
  bool seeded_weights = false;
  // "torch.export", "torchscript" or "tf2onnx"; or empty, with the cause in `export_error`.
  std::string exporter;
  std::string export_error;
};

struct ModelFiles {
  Path onnx;  // Absolute. Empty if the export failed.
  std::optional<Original> original;
  // The original, or its conversion from TensorFlow.
  Path litert;
  // For the result's warnings.
  std::vector<std::string> warnings;
  // From the library or the repository. What the ONNX file itself holds is not among it.
  OwnProcessing processing;

  // Empty if there is none.
  Path file_in(Form form) const;
};

// A TensorFlow or LiteRT model of this form as it is, with no conversion and no signature. Nothing
// for any other.
std::optional<Original> find_as_it_is(const std::string& name, Form form);

// Throws InputError if the model cannot be had, with the cause and the cure.
ModelFiles resolve_source(const SourceRequest& request, Progress& progress);

}  // namespace runoff
