#include "sources/own_processing.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "workload/settings_file.h"

namespace runoff {
namespace {

constexpr const char* classes_key = "classes";

std::string toml_string(std::string_view words) {
  std::string spelled = "\"";
  for (const char letter : printable(words)) {
    spelled += letter == '"' || letter == '\\' || letter == '\n' ? "\\" : "";
    spelled += letter == '\n' ? 'n' : letter;
  }
  return spelled + '"';
}

// Whether it is read back letter for letter without quotation marks.
bool is_literal(const std::string& value) {
  double number = 0;
  std::from_chars(value.data(), value.data() + value.size(), number);
  return value == "true" || value == "false" ||
         (std::isfinite(number) && value != "-0" && text("{}", number) == value);
}

std::string toml_key(const std::string& key) {
  const auto is_bare = [](char letter) {
    return letter == '_' || (letter >= 'a' && letter <= 'z');
  };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : toml_string(key);
}

std::string toml_line(const std::string& key, std::vector<std::string> values) {
  for (std::string& value : values) {
    value = key != classes_key && is_literal(value) ? value : toml_string(value);
  }
  // A lone word would be taken for the name of a file of classes.
  const bool is_list = values.size() != 1 || key == classes_key;
  return text("{} = {}\n", toml_key(key), is_list ? "[" + join(values, ", ") + "]" : values[0]);
}

}  // namespace

void OwnProcessing::add(const OwnProcessing& later) {
  for (const auto& [key, values] : later.settings) {
    settings[key] = values;
  }
  if (!later.tokenizer.empty()) {
    tokenizer = later.tokenizer;
  }
  warnings.insert(warnings.end(), later.warnings.begin(), later.warnings.end());
}

std::string settings_toml(const SettingValues& settings) {
  std::string toml;
  for (const auto& [key, values] : settings) {
    toml += toml_line(key, values);
  }
  return toml;
}

void drop_unusable_settings(OwnProcessing& processing) {
  std::erase_if(processing.settings, [&](const auto& entry) {
    try {
      resolve_processing({}, {{entry.first, entry.second, true, entry.first}});
      return false;
    } catch (const InputError& error) {
      processing.warnings.push_back(text("One of the model's own settings is left out: {}.",
                                         one_line(error.what(), longest_cause)));
      return true;
    }
  });
  if (settings_toml(processing.settings).size() > max_settings_bytes) {
    processing.settings.erase(classes_key);
    processing.warnings.emplace_back("The names of the classes are left out: they pass 4 MiB.");
  }
}

Metadata to_metadata(const OwnProcessing& processing) {
  Metadata metadata;
  if (!processing.settings.empty()) {
    metadata[settings_metadata_key] = settings_toml(processing.settings);
  }
  if (!processing.tokenizer.empty()) {
    metadata[tokenizer_metadata_key] = processing.tokenizer;
  }
  return metadata;
}

void add_processing(const OwnProcessing& processing, Model& model) {
  Metadata beside = to_metadata(processing);
  if (!model_settings(model).empty()) {
    beside.erase(settings_metadata_key);
  }
  model.metadata.merge(beside);
}

Metadata metadata_with_settings(const Model& model, const Settings& users) {
  const Processing resolved = resolve_processing(model, users);
  OwnProcessing kept{.tokenizer = resolved.text.tokenizer};
  if (!users.empty() || model.metadata.contains(settings_metadata_key)) {
    for (const Settings& settings : {model_settings(model), users}) {
      for (const Setting& setting : settings) {
        kept.settings[setting.key] = setting.key == classes_key ? resolved.classes : setting.values;
      }
    }
  }
  kept.settings.erase("tokenizer");
  if (settings_toml(kept.settings).size() > max_settings_bytes) {
    throw InputError("the settings pass the limit of 4 MiB in a model; leave out --classes");
  }
  return to_metadata(kept);
}

}  // namespace runoff
