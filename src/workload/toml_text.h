// TOML text, parsed within limits and with errors that give the line.
#pragma once

#include <optional>
#include <string>

#include "workload/toml.h"

namespace runoff {

// `name` and the `example` of a line are for messages. Throws InputError.
toml::table parse_toml(std::string_view toml, const std::string& name, const char* example);
// A string, a number or a truth as text. Nothing for any other kind of value.
std::optional<std::string> plain_toml_value(const toml::node& node);

}  // namespace runoff
