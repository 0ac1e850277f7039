#include "sources/build_record.h"

#include <nlohmann/json.hpp>

namespace runoff {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dependencies, files, variables, packages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuiltValue, name, dtype, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OpenAxis, value, axis, name)

void to_json(nlohmann::json& json, const BuildRecord& record) {
  json["inputs"] = record.inputs;
  json["outputs"] = record.outputs;
  json["precision"] = record.precision;
  json["weights_sha256"] = record.weights_sha256;
  json["seeded_weights"] = record.seeded_weights;
  json["provisional"] = record.provisional;
  json["warnings"] = record.warnings;
  json["settings"] = record.settings;
  json["processing_warnings"] = record.processing_warnings;
  json["dependencies"] = record.dependencies;
  json["open_axes"] = record.open_axes;
  json["exporter"] = record.exporter;
  json["export_error"] = record.export_error;
  json["export_crashed"] = record.export_crashed;
}

void from_json(const nlohmann::json& json, BuildRecord& record) {
  json.at("inputs").get_to(record.inputs);
  json.at("outputs").get_to(record.outputs);
  json.at("precision").get_to(record.precision);
  json.at("weights_sha256").get_to(record.weights_sha256);
  json.at("seeded_weights").get_to(record.seeded_weights);
  json.at("provisional").get_to(record.provisional);
  json.at("warnings").get_to(record.warnings);
  json.at("settings").get_to(record.settings);
  json.at("processing_warnings").get_to(record.processing_warnings);
  json.at("dependencies").get_to(record.dependencies);
  record.open_axes = json.value("open_axes", std::vector<OpenAxis>());
  record.exporter = json.value("exporter", "");
  record.export_error = json.value("export_error", "");
  record.export_crashed = json.value("export_crashed", false);
}

}  // namespace runoff
