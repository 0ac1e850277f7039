// HTTP and HTTPS through the system's own client library, loaded on first use.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/error.h"

namespace runoff::os {

struct HttpRequest {
  std::string url;
  // Sent to the URL's own scheme, host and port only, never to another that it redirects to.
  std::string bearer_token;
  // Asks for the headers alone, and does not follow a redirect to another host.
  bool head = false;
  // Gives up after this long without data.
  long timeout_s = 10;
  // Receives the body of a successful answer. May throw.
  std::function<void(std::string_view)> on_data;
};

struct HttpResponse {
  long status = 0;
  // By lower-case name. Those of redirects stay, unless a later answer has them too.
  std::map<std::string, std::string> headers;
};

// No answer came, or only part of one.
class NetworkError : public SystemError {
  using SystemError::SystemError;
};

// Throws NetworkError, and UnavailableError if there is no client library.
HttpResponse http_fetch(const HttpRequest& request);

}  // namespace runoff::os
