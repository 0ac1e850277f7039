// A KServe v2 server as a contestant.
#pragma once

#include "runtimes/endpoint.h"
#include "runtimes/runtime.h"

namespace runoff {

// The variable that holds the bearer token, for `serve` and for `remote`, unless another is named.
inline constexpr const char* default_token_variable = "RUNOFF_TOKEN";

// The token in the variable `named`, which must then be set, or else in the default one, or "".
std::string token_from_environment(const std::string& named);

// Its load() takes no notice of threads or instances, which are the server's affair.
std::unique_ptr<Runtime> connect_to(const Endpoint& endpoint, const std::string& token);

}  // namespace runoff
