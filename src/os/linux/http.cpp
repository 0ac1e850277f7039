#include "os/http.h"

#include <array>
#include <exception>

#include "os/environment.h"
#include "os/interrupt.h"
#include "os/library.h"

namespace runoff::os {
namespace {

// libcurl's option numbers, which are part of its stable ABI.
enum Option {
  option_low_speed_limit = 19,
  option_low_speed_time = 20,
  option_no_progress = 43,
  option_no_body = 44,
  option_connect_timeout = 78,
  option_write_data = 10001,
  option_url = 10002,
  option_error_buffer = 10010,
  option_user_agent = 10018,
  option_headers = 10023,
  option_header_data = 10029,
  option_progress_data = 10057,
  option_ca_file = 10065,
  option_write_function = 20011,
  option_header_function = 20079,
  option_progress_function = 20219,
};
constexpr int info_response_code = 0x200002;
constexpr int info_redirect_url = 0x10001F;
constexpr int max_redirects = 10;

struct Curl {
  void* (*create)() = nullptr;
  void (*destroy)(void*) = nullptr;
  int (*set)(void*, int, ...) = nullptr;
  int (*get)(void*, int, ...) = nullptr;
  int (*perform)(void*) = nullptr;
  void* (*append)(void*, const char*) = nullptr;
  void (*free_list)(void*) = nullptr;

  explicit Curl(const Library& library) {
    library.bind(create, "curl_easy_init");
    library.bind(destroy, "curl_easy_cleanup");
    library.bind(set, "curl_easy_setopt");
    library.bind(get, "curl_easy_getinfo");
    library.bind(perform, "curl_easy_perform");
    library.bind(append, "curl_slist_append");
    library.bind(free_list, "curl_slist_free_all");
  }
};

Library load_curl() {
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    try {
      return Library(name);
    } catch (const UnavailableError&) {
      continue;
    }
  }
  throw UnavailableError("downloading needs libcurl; install it with `apt-get install curl`");
}

struct Transfer {
  const Curl& curl;
  void* handle;
  const HttpRequest& request;
  HttpResponse& response;
  // An exception may not cross libcurl, so it waits here.
  std::exception_ptr failure;

  template <class Work>
  bool attempt(Work work) {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }
};

size_t on_header(const char* data, size_t /*one*/, size_t size, Transfer* transfer) {
  const std::string_view line(data, size);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    transfer->response.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return size;
}

size_t on_body(const char* data, size_t /*one*/, size_t size, Transfer* transfer) {
  long status = 0;
  transfer->curl.get(transfer->handle, info_response_code, &status);
  const bool wanted = status == 200 && transfer->request.on_data;
  return !wanted || transfer->attempt([&] { transfer->request.on_data({data, size}); }) ? size : 0;
}

int on_progress(Transfer* transfer, int64_t /*to_receive*/, int64_t /*received*/,
                int64_t /*to_send*/, int64_t /*sent*/) {
  return transfer->attempt(throw_if_interrupted) ? 0 : 1;
}

// "https://host:port". Throws for any other protocol, since libcurl would read files too.
std::string origin_of(const std::string& url) {
  const std::string lowered = lower(url);
  if (!lowered.starts_with("https://") && !lowered.starts_with("http://")) {
    throw NetworkError("cannot fetch {}: it is not an HTTP address", printable(url));
  }
  return lowered.substr(0, lowered.find_first_of("/?#", lowered.find("//") + 2));
}

// One request and its answer. Returns the address that it redirects to, if any.
std::string exchange(const HttpRequest& request, HttpResponse& response) {
  static const Curl curl(load_curl());
  const std::unique_ptr<void, void (*)(void*)> owner(curl.create(), curl.destroy);
  void* handle = owner.get();
  std::unique_ptr<void, void (*)(void*)> headers(nullptr, curl.free_list);
  if (!request.bearer_token.empty()) {
    if (request.bearer_token.find_first_of("\r\n") != std::string::npos) {
      throw InputError("the access token holds a line break; set it again");
    }
    headers.reset(curl.append(nullptr, ("Authorization: Bearer " + request.bearer_token).c_str()));
  }
  Transfer transfer{curl, handle, request, response, {}};
  std::array<char, 256> message{};
  curl.set(handle, option_url, request.url.c_str());
  curl.set(handle, option_user_agent, "runoff");
  curl.set(handle, option_headers, headers.get());
  curl.set(handle, option_no_body, request.head ? 1L : 0L);
  curl.set(handle, option_connect_timeout, request.timeout_s);
  curl.set(handle, option_low_speed_limit, 1L);
  curl.set(handle, option_low_speed_time, request.timeout_s);
  curl.set(handle, option_error_buffer, message.data());
  curl.set(handle, option_header_function, on_header);
  curl.set(handle, option_header_data, &transfer);
  curl.set(handle, option_write_function, on_body);
  curl.set(handle, option_write_data, &transfer);
  curl.set(handle, option_no_progress, 0L);
  curl.set(handle, option_progress_function, on_progress);
  curl.set(handle, option_progress_data, &transfer);
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const std::string bundle = variable(name); !bundle.empty()) {
      curl.set(handle, option_ca_file, bundle.c_str());
    }
  }
  const int code = curl.perform(handle);
  if (transfer.failure) {
    std::rethrow_exception(transfer.failure);
  }
  if (code != 0) {
    // The query of a redirect's address may hold a signature.
    throw NetworkError("cannot fetch {}: {}", request.url.substr(0, request.url.find('?')),
                       message.data());
  }
  curl.get(handle, info_response_code, &response.status);
  const char* redirect = nullptr;
  curl.get(handle, info_redirect_url, &redirect);
  return redirect == nullptr ? "" : redirect;
}

}  // namespace

// Redirects are followed here, because older versions of libcurl pass a token on to another port.
HttpResponse http_fetch(const HttpRequest& request) {
  const std::string own_origin = origin_of(request.url);
  HttpResponse response;
  HttpRequest next = request;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    response.headers.erase("content-length");
    next.url = exchange(next, response);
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
