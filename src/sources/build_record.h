// What the build of a source produced, and what it depended on.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace runoff {

// The files that the Python worker writes.
inline constexpr const char* built_onnx_file = "model.onnx";
inline constexpr const char* built_torch_file = "torch.json";
inline constexpr const char* built_litert_file = "model.tflite";
inline constexpr const char* built_example_file = "example.npz";
inline constexpr const char* built_tokenizer_file = "tokenizer.json";

// Each maps a name to what it stood for during the build.
struct Dependencies {
  std::map<std::string, std::string> files;      // The SHA-256, or "" for an absent file.
  std::map<std::string, std::string> variables;  // The SHA-256 of the value.
  std::map<std::string, std::string> packages;   // The version, or "" for an absent package.
};

struct BuiltValue {
  std::string name;
  std::string dtype;
  Shape shape;
};

// An axis of an input or output that may have other sizes than it was built at.
struct OpenAxis {
  std::string value;
  size_t axis = 0;
  std::string name;
};

struct BuildRecord {
  std::vector<BuiltValue> inputs;
  std::vector<BuiltValue> outputs;
  std::string precision;
  std::string weights_sha256;
  bool seeded_weights = false;
  // A download failed, so a later build may do better.
  bool provisional = false;
  std::vector<std::string> warnings;
  std::map<std::string, std::vector<std::string>> settings;
  std::vector<std::string> processing_warnings;
  Dependencies dependencies;

  std::vector<OpenAxis> open_axes;
  std::string exporter;
  std::string export_error;
  // The process ended during the export, which need not happen again.
  bool export_crashed = false;
};

void to_json(nlohmann::json& json, const BuildRecord& record);
// The fields about the export may be absent, as they are in the worker's `built` message.
void from_json(const nlohmann::json& json, BuildRecord& record);

}  // namespace runoff
