#include "runtimes/endpoint.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace runoff {
namespace {

bool is_loopback_host(const std::string& authority) {
  const std::string host = lower(authority.substr(0, authority.find(':')));
  const bool numeric = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || (numeric && host.starts_with("127.")) ||
         authority.starts_with("[::1]");
}

}  // namespace

Endpoint parse_endpoint(const std::string& url) {
  const size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string::npos;
  const std::string scheme = has_scheme ? lower(url.substr(0, scheme_end)) : "http";
  const std::string rest = has_scheme ? url.substr(scheme_end + 3) : url;
  const std::string authority = rest.substr(0, rest.find('/'));
  if (contains(authority, "@") || rest.find_first_of("?#") != std::string::npos) {
    throw InputError(
        "url= may hold no password or query, since the result records it; put a bearer token in "
        "RUNOFF_TOKEN");
  }
  const bool spaced = std::ranges::any_of(url, [](unsigned char letter) { return letter <= ' '; });
  if ((scheme != "http" && scheme != "https") || authority.empty() || spaced) {
    throw InputError(
        "url= takes an HTTP address, such as http://host:8000 or "
        "https://host/v2/models/NAME");
  }
  std::string path = rest.substr(authority.size());
  path.erase(path.find_last_not_of('/') + 1);
  Endpoint endpoint{.is_loopback = is_loopback_host(authority), .is_encrypted = scheme == "https"};
  if (const size_t models = path.find("/v2/models/"); models != std::string::npos) {
    endpoint.model_path = path.substr(models + 3);
    // A model may itself be called "infer".
    if (endpoint.model_path.ends_with("/infer") && endpoint.model_path != "/models/infer") {
      endpoint.model_path.erase(endpoint.model_path.rfind('/'));
    }
    path.erase(models);
  } else if (path.ends_with("/v2")) {
    path.erase(path.rfind('/'));
  }
  endpoint.root = text("{}://{}{}/v2", scheme, authority, path);
  return endpoint;
}

std::string percent_encoded(std::string_view name) {
  std::string encoded;
  for (const unsigned char letter : name) {
    const bool plain = (letter < 128 && std::isalnum(letter) != 0) ||
                       contains("-._~", std::string(1, static_cast<char>(letter)));
    encoded += plain ? std::string(1, static_cast<char>(letter)) : text("%{:02X}", letter);
  }
  return encoded;
}

std::string percent_decoded(std::string_view segment) {
  std::string decoded;
  for (size_t at = 0; at < segment.size(); ++at) {
    const char* digits = segment.data() + at + 1;
    unsigned char letter = 0;
    const bool escaped = segment[at] == '%' && at + 2 < segment.size() &&
                         std::from_chars(digits, digits + 2, letter, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(letter) : segment[at];
    at += escaped ? 2 : 0;
  }
  return decoded;
}

}  // namespace runoff
