#include "os/http.h"

#include <exception>

#include "os/interrupt.h"
#include "os/linux/curl.h"

namespace runoff::os {
namespace {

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

}  // namespace

std::string http_fetch_once(const HttpRequest& request, HttpResponse& response) {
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

void require_http_client() {
  curl::api();
}

}  // namespace runoff::os
