// HTTP and HTTPS through the system's own client: WinHTTP, or libcurl, loaded on first use.
#pragma once

#include <functional>
#include <map>
#include <memory>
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

class NetworkTimeout : public NetworkError {
  using NetworkError::NetworkError;
};

// Throws UnavailableError if there is no client library.
void require_http_client();

// Throws NetworkError, and UnavailableError if there is no client library.
HttpResponse http_fetch(const HttpRequest& request);

// For each system's client. The first makes one request, and returns the address that the answer
// redirects to, if any.
std::string http_fetch_once(const HttpRequest& request, HttpResponse& response);
void require_one_line(const std::string& header_value);
void add_header(std::string_view line, std::map<std::string, std::string>& headers);

struct HttpCall {
  std::string url;
  // A POST of this, or a GET if it is empty.
  std::string_view body;
  std::map<std::string, std::string> headers;
  // For all of it; 0 for no limit.
  double timeout_s = 0;
  // Past any proxy that the environment names.
  bool direct = false;
};

struct HttpAnswer : HttpResponse {
  std::string body;
};

// Stays connected from one call to the next, and follows no redirect.
class HttpConnection {
 public:
  explicit HttpConnection(size_t max_body_bytes);
  ~HttpConnection();
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;

  // The answer is valid until the next call. Throws NetworkError.
  const HttpAnswer& exchange(const HttpCall& call);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace runoff::os
