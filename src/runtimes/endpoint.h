// The address of a model on a KServe v2 server.
#pragma once

#include <string>

namespace runoff {

struct Endpoint {
  // Up to and with "/v2".
  std::string root;
  // As "/models/NAME" or "/models/NAME/versions/N". Empty if the address names no model.
  std::string model_path;
  bool is_loopback = false;
  bool is_encrypted = false;
};

// Takes a server's address, or a model's, with or without "/infer". Throws InputError, which does
// not repeat the address, if it could hold a secret.
Endpoint parse_endpoint(const std::string& url);

// For one segment of a path.
std::string percent_encoded(std::string_view name);
std::string percent_decoded(std::string_view segment);

}  // namespace runoff
