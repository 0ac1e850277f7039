// HTTP and HTTPS through the system's own client library, loaded on first use.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace runoff::os {

struct HttpRequest {
  std::string url;
  // Sent to the URL's own host only, never to one that it redirects to.
  std::string bearer_token;
  // Asks for the headers alone, and does not follow a redirect.
  bool head = false;
  // Gives up after this long without data.
  long timeout_s = 10;
  // Receives the body of a successful answer. May throw.
  std::function<void(std::string_view)> on_data;
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  // By lower-case name.
};

// Throws SystemError if no answer comes, and UnavailableError if there is no client library.
HttpResponse http_fetch(const HttpRequest& request);

}  // namespace runoff::os
