#include "os/http.h"

#include <exception>

#include "os/interrupt.h"
#include "os/linux/curl.h"

namespace runoff::os {
namespace {

constexpr int max_redirects = 10;

struct Transfer {
  void* handle;
  const HttpRequest& request;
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

size_t on_body(const char* data, size_t /*one*/, size_t size, Transfer* transfer) {
  long status = 0;
  curl::api().get(transfer->handle, curl::info_response_code, &status);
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
  const curl::Api& api = curl::api();
  curl::ErrorText message{};
  const curl::Owned owner = curl::new_handle(message, response.headers);
  void* handle = owner.get();
  const curl::Owned headers = curl::header_list(
      {{"Authorization", request.bearer_token.empty() ? "" : "Bearer " + request.bearer_token}});
  Transfer transfer{handle, request, {}};
  api.set(handle, curl::option_url, request.url.c_str());
  api.set(handle, curl::option_headers, headers.get());
  api.set(handle, curl::option_no_body, request.head ? 1L : 0L);
  api.set(handle, curl::option_connect_timeout, request.timeout_s);
  api.set(handle, curl::option_low_speed_limit, 1L);
  api.set(handle, curl::option_low_speed_time, request.timeout_s);
  api.set(handle, curl::option_write_function, on_body);
  api.set(handle, curl::option_write_data, &transfer);
  api.set(handle, curl::option_no_progress, 0L);
  api.set(handle, curl::option_progress_function, on_progress);
  api.set(handle, curl::option_progress_data, &transfer);
  const int code = api.perform(handle);
  if (transfer.failure) {
    std::rethrow_exception(transfer.failure);
  }
  if (code != 0) {
    // The query of a redirect's address may hold a signature.
    throw NetworkError("cannot fetch {}: {}", request.url.substr(0, request.url.find('?')),
                       message.data());
  }
  api.get(handle, curl::info_response_code, &response.status);
  const char* redirect = nullptr;
  api.get(handle, curl::info_redirect_url, &redirect);
  return redirect == nullptr ? "" : redirect;
}

}  // namespace

void require_http_client() {
  curl::api();
}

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
