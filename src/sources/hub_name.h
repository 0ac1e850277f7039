// Names on the Hugging Face hub. Each becomes part of a path and of a URL, so each is checked.
#pragma once

#include <string>
#include <string_view>

namespace runoff {

struct HubName {
  std::string repository;
  std::string revision = "main";
  std::string file;  // Empty if none was named.
};

// `OWNER/NAME[@REVISION][/FILE]`. Throws InputError.
HubName parse_hub_name(const std::string& name);

// Letters, digits, `-`, `_` and `.`, with no dot in front: what a commit or an ETag may be.
bool is_plain_word(std::string_view word);
// Whether a relative path stays below the folder that it is joined to, on every system.
bool stays_inside(std::string_view path);
// Percent-encodes all but the slashes.
std::string url_path(std::string_view path);

}  // namespace runoff
