#include "os/http.h"
#include "os/linux/curl.h"

namespace runoff::os {
namespace {

constexpr long connect_timeout_s = 10;
// With libcurl's 64 KiB, a picture's tensor would take ten writes.
constexpr long upload_buffer_bytes = 1L << 20U;

}  // namespace

struct HttpConnection::State {
  size_t max_body_bytes = 0;
  curl::ErrorText error{};
  HttpAnswer answer;
  bool too_large = false;
  curl::Owned handle = curl::new_handle(error, answer.headers);

  static size_t on_body(const char* data, size_t /*one*/, size_t size, State* state) {
    state->too_large = size > state->max_body_bytes - state->answer.body.size();
    if (state->too_large) {
      return 0;
    }
    state->answer.body.append(data, size);
    return size;
  }
};

HttpConnection::HttpConnection(size_t max_body_bytes) : state_(std::make_unique<State>()) {
  state_->max_body_bytes = max_body_bytes;
  const curl::Api& api = curl::api();
  void* handle = state_->handle.get();
  api.set(handle, curl::option_no_signal, 1L);
  api.set(handle, curl::option_connect_timeout, connect_timeout_s);
  api.set(handle, curl::option_upload_buffer_size, upload_buffer_bytes);
  api.set(handle, curl::option_write_function, State::on_body);
  api.set(handle, curl::option_write_data, state_.get());
}

HttpConnection::~HttpConnection() = default;

const HttpAnswer& HttpConnection::exchange(const HttpCall& call) {
  const curl::Api& api = curl::api();
  void* handle = state_->handle.get();
  curl::Headers headers = call.headers;
  // Or else a large body would wait a round trip for leave to be sent.
  headers["Expect"] = "";
  const curl::Owned list = curl::header_list(headers);
  api.set(handle, curl::option_url, call.url.c_str());
  api.set(handle, curl::option_headers, list.get());
  api.set(handle, curl::option_no_proxy, call.direct ? "*" : nullptr);
  api.set(handle, curl::option_timeout_ms, static_cast<long>(std::ceil(call.timeout_s * 1e3)));
  if (call.body.empty()) {
    api.set(handle, curl::option_get, 1L);
  } else {
    api.set(handle, curl::option_post_size, static_cast<int64_t>(call.body.size()));
    api.set(handle, curl::option_post_fields, call.body.data());
  }
  HttpAnswer& answer = state_->answer;
  answer.headers.clear();
  answer.body.clear();
  const int code = api.perform(handle);
  if (code == curl::code_timed_out) {
    throw NetworkTimeout("no answer from {}: {}", call.url, state_->error.data());
  }
  if (code != 0 && state_->too_large) {
    throw NetworkError("the answer of {} is past the limit of {} MiB", call.url,
                       state_->max_body_bytes >> 20U);
  }
  if (code != 0) {
    throw NetworkError("no answer from {}: {}", call.url, state_->error.data());
  }
  api.get(handle, curl::info_response_code, &answer.status);
  return answer;
}

}  // namespace runoff::os
