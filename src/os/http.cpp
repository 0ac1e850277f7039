// The parts of http.h that are the same on every system.
#include "os/http.h"

namespace runoff::os {
namespace {

constexpr int max_redirects = 10;

// "https://host:port". Throws for any other protocol, since libcurl would read files too.
std::string origin_of(const std::string& url) {
  const std::string lowered = lower(url);
  if (!lowered.starts_with("https://") && !lowered.starts_with("http://")) {
    throw NetworkError("cannot fetch {}: it is not an HTTP address", printable(url));
  }
  return lowered.substr(0, lowered.find_first_of("/?#", lowered.find("//") + 2));
}

}  // namespace

void require_one_line(const std::string& header_value) {
  if (header_value.find_first_of("\r\n") != std::string::npos) {
    throw InputError("the access token holds a line break; set it again");
  }
}

void add_header(std::string_view line, std::map<std::string, std::string>& headers) {
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
}

// Redirects are followed here, because older versions of libcurl pass a token on to another port.
HttpResponse http_fetch(const HttpRequest& request) {
  const std::string own_origin = origin_of(request.url);
  HttpResponse response;
  HttpRequest next = request;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    response.headers.erase("content-length");
    next.url = http_fetch_once(next, response);
    if (next.url.empty()) {
      return response;
    }
    if (origin_of(next.url) != own_origin) {
      if (request.head) {
        return response;
      }
      next.bearer_token.clear();
    }
  }
  throw NetworkError("cannot fetch {}: it redirects more than {} times", request.url,
                     max_redirects);
}

}  // namespace runoff::os
