// Settings as TOML: in a user's file, and in a model's metadata.
#pragma once

#include "workload/settings.h"

namespace runoff {

inline constexpr size_t max_settings_bytes = size_t{4} << 20U;
inline constexpr size_t max_text_file_bytes = size_t{256} << 20U;

// `name` is for messages. Any key passes.
Settings parse_settings(std::string_view toml, const std::string& name);
// Throws InputError for an unknown key, with its line and the nearest that is known.
Settings parse_own_settings(std::string_view toml, const std::string& name,
                            const Path& folder = {});
Settings read_settings_file(const Path& file);
// From its metadata: runoff's own settings, or else those that Ultralytics' exporter writes.
Settings model_settings(const Model& model);

// Without a byte order mark. Throws InputError past max_text_file_bytes.
std::string read_text_file(const Path& file);

}  // namespace runoff
