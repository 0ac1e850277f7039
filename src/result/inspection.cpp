#include "result/inspection.h"

#include "result/json.h"

namespace runoff {
namespace {

// A size, a name, or null.
Document dimension_json(const Dimension& dimension) {
  if (dimension.known()) {
    return dimension.size;
  }
  return dimension.name.empty() ? Document() : Document(dimension.name);
}

Document values_json(const std::vector<ValueInfo>& values) {
  Document list = Document::array();
  for (const ValueInfo& value : values) {
    Document shape;
    if (value.dimensions) {
      shape = Document::array();
      for (const Dimension& dimension : *value.dimensions) {
        shape.push_back(dimension_json(dimension));
      }
    }
    list.push_back({{"name", value.name},
                    {"kind", value.kind},
                    {"dtype", dtype_name(value.dtype)},
                    {"shape", shape}});
  }
  return list;
}

// Null if only a run can tell.
Document native_runs_json(const Inspection& inspection) {
  const bool refuses = !inspection.native_refusal.empty();
  return refuses || inspection.native_checked ? Document(!refuses) : Document();
}

}  // namespace

std::string inspection_json(const Inspection& inspection) {
  return pretty_json({{"schema", result_schema},
                      {"model", inspection.model},
                      {"file", inspection.file},
                      {"file_bytes", inspection.file_bytes},
                      {"data_files", inspection.data_files},
                      {"ir_version", inspection.ir_version},
                      {"opsets", inspection.opsets},
                      {"producer", inspection.producer},
                      {"metadata", inspection.metadata},
                      {"inputs", values_json(inspection.inputs)},
                      {"outputs", values_json(inspection.outputs)},
                      {"parameters", inspection.survey.parameters},
                      {"weight_bytes", inspection.survey.weight_bytes},
                      {"precision", inspection.survey.precision},
                      {"operators", inspection.survey.operators},
                      {"native_lacks", inspection.native_lacks},
                      {"native_runs", native_runs_json(inspection)},
                      {"native_refusal", inspection.native_refusal},
                      {"warnings", inspection.warnings}});
}

}  // namespace runoff
