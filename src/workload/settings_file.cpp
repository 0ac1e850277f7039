#include "workload/settings_file.h"

#include <algorithm>

#include "workload/toml_text.h"

namespace runoff {
namespace {

Setting to_setting(const toml::key& key, const toml::node& node, const std::string& name) {
  Setting setting{
      .key = std::string(key.str()),
      .is_list = node.is_array(),
      .origin = text("{}, line {}: {}", name, key.source().begin.line, one_line(key.str(), 40))};
  const auto add = [&](const toml::node& member) {
    const std::optional<std::string> value = plain_toml_value(member);
    if (!value) {
      throw InputError(
          "{} must be a word, a number, or a list of them; write each setting as key = value, "
          "with no [section]",
          setting.origin);
    }
    setting.values.push_back(*value);
  };
  if (const toml::array* list = node.as_array()) {
    std::for_each(list->begin(), list->end(), add);
  } else {
    add(node);
  }
  return setting;
}

// Python's spelling of a dictionary, as in {0: 'person', 1: "potter's wheel"}.
std::vector<std::string> quoted_values(std::string_view dictionary) {
  std::vector<std::string> values;
  char quote = 0;
  for (size_t at = 0; at < dictionary.size(); ++at) {
    const char letter = dictionary[at];
    if (quote == 0) {
      if (letter == '\'' || letter == '"') {
        quote = letter;
        values.emplace_back();
      }
    } else if (letter == quote) {
      quote = 0;
    } else {
      at += letter == '\\' && at + 1 < dictionary.size() ? 1 : 0;
      values.back() += dictionary[at];
    }
  }
  return values;
}

Settings ultralytics_settings(const std::map<std::string, std::string>& metadata) {
  const auto value = [&](const char* key) {
    return metadata.contains(key) ? metadata.at(key) : "";
  };
  const std::string task = value("task");
  // Of a model for instance segmentation, the boxes are decoded.
  // RT-DETR's have a form of their own.
  const bool has_boxes = (task == "detect" || task == "segment") &&
                         !contains(lower(value("head") + value("description")), "detr");
  if (value("author") != "Ultralytics" || (!has_boxes && task != "classify")) {
    return {};
  }
  Settings settings;
  const auto set = [&](const std::string& key, std::vector<std::string> values) {
    settings.push_back({key, std::move(values), true, "the model's metadata: " + key});
  };
  set("task", {has_boxes ? "detect" : "classify"});
  set("classes", quoted_values(value("names")));
  set("mean", {"0"});
  set("std", {"1"});
  set("crop_fraction", {"1"});
  if (const std::string size = value("imgsz"); size.size() > 2) {
    set("size", split(size.substr(1, size.size() - 2), ','));
  }
  return settings;
}

}  // namespace

Settings parse_settings(std::string_view toml, const std::string& name) {
  if (toml.size() > max_settings_bytes) {
    throw InputError("{} is larger than the limit of 4 MiB for settings", name);
  }
  const toml::table table = parse_toml(toml, name, "task = \"classify\"");
  Settings settings;
  for (const auto& [key, node] : table) {
    settings.push_back(to_setting(key, node, name));
  }
  return settings;
}

Settings parse_own_settings(std::string_view toml, const std::string& name, const Path& folder) {
  std::vector<std::string> keys;
  for (const SettingKind& kind : setting_kinds()) {
    keys.emplace_back(kind.key);
  }
  Settings settings = parse_settings(toml, name);
  for (Setting& setting : settings) {
    // As the option is spelled.
    std::ranges::replace(setting.key, '-', '_');
    if (std::ranges::count(keys, setting.key) == 0) {
      throw InputError("{} is no setting; the nearest is {}", setting.origin,
                       nearest_word(lower(setting.key), keys));
    }
    setting.folder = folder;
  }
  return settings;
}

Settings read_settings_file(const Path& file) {
  return parse_own_settings(read_text_file(file), file.string(), file.parent_path());
}

Settings model_settings(const Model& model) {
  const auto found = model.metadata.find(settings_metadata_key);
  return found == model.metadata.end() ? ultralytics_settings(model.metadata)
                                       : parse_settings(found->second, "the model's own settings");
}

std::string read_text_file(const Path& file) {
  const os::MappedFile mapped(file);
  std::string_view content = as_text(mapped.bytes());
  if (content.size() > max_text_file_bytes) {
    throw InputError("{} is larger than the limit of 256 MiB for a text file", file.string());
  }
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    throw InputError("{} is in UTF-16; save it as UTF-8", file.string());
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return std::string(content.substr(content.starts_with(mark) ? mark.size() : 0));
}

}  // namespace runoff
