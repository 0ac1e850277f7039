// HTTP through WinHTTP, with the system's certificates and proxy.
#include "os/http.h"

#include <cmath>

#include "os/environment.h"
#include "os/interrupt.h"
#include "os/windows/win32.h"
// It needs windows.h first.
#include <winhttp.h>

namespace runoff::os {
namespace {

using Internet = std::unique_ptr<void, BOOL (*)(HINTERNET)>;
using Headers = std::map<std::string, std::string>;

// A name in NO_PROXY stands for those below it too, which WinHTTP writes with a star.
std::wstring spared_hosts() {
  std::string hosts = "<local>";
  for (const std::string& entry : split(variable("NO_PROXY"), ',')) {
    std::string name = trim(entry);
    name.erase(0, name.starts_with("*.") ? 2 : name.starts_with('.') ? 1 : 0);
    hosts += name.empty() ? "" : text(";{0};*.{0}", name);
  }
  return widen(hosts);
}

// It keeps its connections open from one request to the next.
Internet open_session(bool direct) {
  constexpr DWORD automatic_proxy = 4;
  std::string proxy = variable("HTTPS_PROXY");
  proxy = proxy.substr(contains(proxy, "://") ? proxy.find("://") + 3 : 0);
  const std::wstring named = widen(split(proxy, '/')[0]);
  const std::wstring spared = spared_hosts();
  const bool is_named = !direct && !named.empty();
  const DWORD access = direct     ? WINHTTP_ACCESS_TYPE_NO_PROXY
                       : is_named ? WINHTTP_ACCESS_TYPE_NAMED_PROXY
                                  : automatic_proxy;
  return {WinHttpOpen(L"runoff", access, is_named ? named.c_str() : nullptr,
                      is_named ? spared.c_str() : nullptr, 0),
          WinHttpCloseHandle};
}

class Exchange {
 public:
  // `failure` starts the message of an error. The time is for each wait, and 0 for none.
  Exchange(HINTERNET session, const std::string& url, const wchar_t* method, double timeout_s,
           std::string failure)
      : failure_(std::move(failure)) {
    const std::wstring wide = widen(url.substr(0, url.find('#')));
    URL_COMPONENTS parts{.dwStructSize = sizeof(URL_COMPONENTS),
                         .dwHostNameLength = ~DWORD{0},
                         .dwUrlPathLength = ~DWORD{0}};
    check(WinHttpCrackUrl(wide.c_str(), 0, 0, &parts) != 0);
    const std::wstring host(parts.lpszHostName, parts.dwHostNameLength);
    const std::wstring path = parts.dwUrlPathLength == 0 ? L"/" : parts.lpszUrlPath;
    connection_.reset(WinHttpConnect(session, host.c_str(), parts.nPort, 0));
    check(connection_ != nullptr);
    request_.reset(
        WinHttpOpenRequest(connection_.get(), method, path.c_str(), nullptr, nullptr, nullptr,
                           WINHTTP_FLAG_ESCAPE_DISABLE | WINHTTP_FLAG_ESCAPE_DISABLE_QUERY |
                               (parts.nScheme == INTERNET_SCHEME_HTTPS ? WINHTTP_FLAG_SECURE : 0)));
    DWORD disabled = WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_COOKIES;
    constexpr int connect_ms = 10'000;
    const auto wait_ms = static_cast<int>(std::ceil(std::min(timeout_s, 1e6) * 1e3));
    check(request_ &&
          WinHttpSetOption(request_.get(), WINHTTP_OPTION_DISABLE_FEATURE, &disabled,
                           sizeof disabled) != 0 &&
          WinHttpSetTimeouts(request_.get(), connect_ms, connect_ms, wait_ms, wait_ms) != 0);
    // The wait for the headers has a limit of its own, of 90 s.
    DWORD headers_ms = wait_ms == 0 ? INFINITE : wait_ms;
    WinHttpSetOption(request_.get(), WINHTTP_OPTION_RECEIVE_RESPONSE_TIMEOUT, &headers_ms,
                     sizeof headers_ms);
  }

  void send(const Headers& headers, std::string_view body, HttpResponse& response) {
    std::wstring lines;
    for (const auto& [name, value] : headers) {
      require_one_line(value);
      lines += value.empty() ? L"" : widen(text("{}: {}\r\n", name, value));
    }
    check(WinHttpSendRequest(request_.get(), lines.empty() ? nullptr : lines.c_str(), lines.size(),
                             const_cast<char*>(body.data()), body.size(), body.size(), 0) != 0 &&
          WinHttpReceiveResponse(request_.get(), nullptr) != 0);
    response.status =
        static_cast<long>(parse_integer(header(WINHTTP_QUERY_STATUS_CODE)).value_or(0));
    for (const std::string& line : split(header(WINHTTP_QUERY_RAW_HEADERS_CRLF), '\n')) {
      add_header(line, response.headers);
    }
  }

  std::string header(DWORD which) const {
    DWORD bytes = 0;
    WinHttpQueryHeaders(request_.get(), which, nullptr, nullptr, &bytes, nullptr);
    std::wstring value(bytes / sizeof(wchar_t) + 1, L'\0');
    WinHttpQueryHeaders(request_.get(), which, nullptr, value.data(), &bytes, nullptr);
    return narrow(value.c_str());
  }

  void read(const std::function<void(std::string_view)>& consume) {
    std::array<char, 65536> chunk;
    int64_t total = 0;
    for (DWORD count = 1; count > 0; total += count) {
      throw_if_interrupted();
      check(WinHttpReadData(request_.get(), chunk.data(), chunk.size(), &count) != 0);
      consume({chunk.data(), count});
    }
    // WinHTTP takes a connection that closes early for the end of the body.
    if (total < parse_integer(header(WINHTTP_QUERY_CONTENT_LENGTH)).value_or(0)) {
      throw NetworkError("{}: the answer broke off", failure_);
    }
  }

 private:
  void check(bool has_worked) const {
    const DWORD code = GetLastError();
    if (!has_worked && code == ERROR_WINHTTP_TIMEOUT) {
      throw NetworkTimeout("{}: it timed out", failure_);
    }
    if (!has_worked) {
      throw NetworkError("{}: {}", failure_, error_text(code));
    }
  }

  std::string failure_;
  Internet connection_{nullptr, WinHttpCloseHandle};
  Internet request_{nullptr, WinHttpCloseHandle};
};

// WinHTTP gives a redirect's address as the server wrote it.
std::string address_from(const std::string& url, const std::string& location) {
  if (location.empty() || location.find("://") < location.find_first_of("/?")) {
    return location;
  }
  const size_t host = url.find("//");
  const std::string origin = url.substr(0, url.find_first_of("/?", host + 2));
  if (location.starts_with('/')) {
    return (location.starts_with("//") ? url.substr(0, host) : origin) + location;
  }
  const size_t last_slash = url.rfind('/', url.find('?'));
  return (last_slash < origin.size() ? origin : url.substr(0, last_slash)) + "/" + location;
}

}  // namespace

void require_http_client() {}

std::string http_fetch_once(const HttpRequest& request, HttpResponse& response) {
  const Internet session = open_session(false);
  // The query of a redirect's address may hold a signature.
  Exchange exchange(session.get(), request.url, request.head ? L"HEAD" : L"GET",
                    static_cast<double>(request.timeout_s),
                    "cannot fetch " + request.url.substr(0, request.url.find('?')));
  const std::string& token = request.bearer_token;
  exchange.send({{"Authorization", token.empty() ? "" : "Bearer " + token}}, {}, response);
  if (response.status == 200 && request.on_data && !request.head) {
    exchange.read(request.on_data);
  }
  return response.status / 100 == 3
             ? address_from(request.url, exchange.header(WINHTTP_QUERY_LOCATION))
             : "";
}

struct HttpConnection::State {
  size_t max_body_bytes;
  // By whether they are direct.
  std::map<bool, Internet> sessions;
  HttpAnswer answer;
};

HttpConnection::HttpConnection(size_t max_body_bytes)
    : state_(std::make_unique<State>(State{max_body_bytes})) {}

HttpConnection::~HttpConnection() = default;

const HttpAnswer& HttpConnection::exchange(const HttpCall& call) {
  if (!state_->sessions.contains(call.direct)) {
    state_->sessions.emplace(call.direct, open_session(call.direct));
  }
  HttpAnswer& answer = state_->answer;
  answer.headers.clear();
  answer.body.clear();
  Exchange request(state_->sessions.at(call.direct).get(), call.url,
                   call.body.empty() ? L"GET" : L"POST", call.timeout_s,
                   "no answer from " + call.url);
  request.send(call.headers, call.body, answer);
  request.read([&](std::string_view chunk) {
    if (chunk.size() > state_->max_body_bytes - answer.body.size()) {
      throw NetworkError("the answer of {} is past the limit of {} MiB", call.url,
                         state_->max_body_bytes >> 20U);
    }
    answer.body += chunk;
  });
  return answer;
}

}  // namespace runoff::os
