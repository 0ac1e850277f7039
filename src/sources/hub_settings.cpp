#include "sources/hub_settings.h"

#include <algorithm>

#include "os/environment.h"

namespace runoff {
namespace {

constexpr int64_t usual_timeout_s = 10;
constexpr int64_t longest_timeout_s = 3600;

bool is_switched_on(const char* variable) {
  const std::string value = lower(os::variable(variable));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

Path path_in(const char* variable, const Path& fallback) {
  const std::string value = os::variable(variable);
  if (value.starts_with("~/")) {
    return os::home_folder().string() + value.substr(1);
  }
  return value.empty() ? fallback : Path(value);
}

long timeout_in(const char* variable) {
  const int64_t seconds = parse_integer(os::variable(variable)).value_or(usual_timeout_s);
  return std::clamp<int64_t>(seconds, 1, longest_timeout_s);
}

std::string find_token(const Path& home) {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
    return {};
  }
  for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (std::string token = trim(os::variable(variable)); !token.empty()) {
      return token;
    }
  }
  return trim(os::read_text_or_empty(path_in("HF_TOKEN_PATH", home / "token")));
}

std::string find_endpoint() {
  std::string endpoint = os::variable("HF_ENDPOINT");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  if (endpoint.empty()) {
    return "https://huggingface.co";
  }
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
    throw InputError("HF_ENDPOINT is \"{}\"; it must start with https:// or http://", endpoint);
  }
  return endpoint;
}

}  // namespace

HubSettings read_hub_settings() {
  const Path home = path_in("HF_HOME", os::cache_home() / "huggingface");
  const Path cache = path_in("HF_HUB_CACHE", path_in("HUGGINGFACE_HUB_CACHE", home / "hub"));
  return {.endpoint = find_endpoint(),
          .cache = os::absolute_path(cache),
          .token = find_token(home),
          .offline = is_switched_on("HF_HUB_OFFLINE") || is_switched_on("TRANSFORMERS_OFFLINE"),
          .metadata_timeout_s = timeout_in("HF_HUB_ETAG_TIMEOUT"),
          .download_timeout_s = timeout_in("HF_HUB_DOWNLOAD_TIMEOUT")};
}

}  // namespace runoff
