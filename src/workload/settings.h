// The steps of processing as settings, which options, a TOML file and a model spell alike.
#pragma once

#include <span>

#include "graph/graph.h"
#include "os/file.h"
#include "workload/processing.h"

namespace runoff {

// Keys in a model's metadata: for the text of a settings file, and of a tokenizer.json.
inline constexpr const char* settings_metadata_key = "runoff.processing";
inline constexpr const char* tokenizer_metadata_key = "runoff.tokenizer";

struct Setting {
  std::string key;
  // One, or the members of a list.
  std::vector<std::string> values;
  bool is_list = false;
  // For messages: "--top-k", or "steps.toml, line 3: top_k".
  std::string origin;
  // What a file's name is relative to. Nothing in a model, which may not name files.
  std::optional<Path> folder;
};

using Settings = std::vector<Setting>;

struct SettingKind {
  const char* key;
  const char* value_name;
  const char* help;
  // Throws InputError, saying what it takes.
  void (*apply)(const Setting& setting, Processing& processing);
};

std::span<const SettingKind> setting_kinds();
// Those that say how a picture becomes a tensor.
std::span<const SettingKind> picture_setting_kinds();

// The task's defaults, under the model's settings, under the user's. Of two settings for one key,
// the later holds.
Processing resolve_processing(const Model& model, const Settings& users);

// For the result: every step that applies, as its setting would be written.
std::map<std::string, std::string> describe_processing(const Processing& processing, bool pictures);

}  // namespace runoff
