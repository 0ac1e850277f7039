#include "race/inspect.h"

#include "engine/engine.h"
#include "formats/onnx.h"

namespace runoff {

Inspection inspect_model(const SubjectOptions& options, Progress& progress) {
  const ModelFiles files = resolve_source(source_request(options), progress);
  if (files.onnx.empty()) {
    throw Error("there is no graph to inspect, because the export to ONNX failed: {}",
                files.original->export_error);
  }
  const Model model = read_onnx(files.onnx);
  const engine::Support support = engine::examine_support(model);
  Inspection inspection{.model = options.model,
                        .file = files.onnx.string(),
                        .file_bytes = std::filesystem::file_size(files.onnx),
                        .ir_version = model.ir_version,
                        .opsets = model.opsets,
                        .producer = model.producer,
                        .metadata = model.metadata,
                        .inputs = model.graph.inputs,
                        .outputs = model.graph.outputs,
                        .survey = survey_model(model),
                        .native_lacks = engine::missing_operators(model),
                        .warnings = files.warnings,
                        .native_refusal = support.refusal,
                        .native_checked = support.is_complete};
  for (const auto& [location, path] : model.data_files) {
    inspection.data_files.push_back(location);
    inspection.file_bytes += std::filesystem::file_size(path);
  }
  return inspection;
}

}  // namespace runoff
