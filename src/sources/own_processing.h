// The processing that comes with a model, and its form in an ONNX file's metadata.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "workload/settings.h"

namespace runoff {

// In warnings.
inline constexpr size_t longest_name = 60;
inline constexpr size_t longest_cause = 200;

using Metadata = std::map<std::string, std::string>;
// By key. Each value is spelled as it would be after its option.
using SettingValues = std::map<std::string, std::vector<std::string>>;

struct OwnProcessing {
  SettingValues settings;
  // The content of a tokenizer.json.
  std::string tokenizer;
  // Where runoff's steps will differ from those of the model's library.
  std::vector<std::string> warnings;

  // Where both say something, `later` holds.
  void add(const OwnProcessing& later);
};

// What parse_settings reads back, but for control characters and broken UTF-8.
std::string settings_toml(const SettingValues& settings);

// Leaves out, with a warning, each setting that would be refused, so that the model still runs.
void drop_unusable_settings(OwnProcessing& processing);

Metadata to_metadata(const OwnProcessing& processing);

// What a file says of itself outranks what lies beside it.
void add_processing(const OwnProcessing& processing, Model& model);

// The entries that a copy of `model` needs to process as it does under the user's settings. They
// name no file.
Metadata metadata_with_settings(const Model& model, const Settings& users);

}  // namespace runoff
