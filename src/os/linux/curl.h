// The part of libcurl's stable ABI that runoff calls.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

namespace runoff::os::curl {

enum Option {
  option_low_speed_limit = 19,
  option_low_speed_time = 20,
  option_no_progress = 43,
  option_no_body = 44,
  option_connect_timeout = 78,
  option_get = 80,
  option_no_signal = 99,
  option_timeout_ms = 155,
  option_upload_buffer_size = 280,
  option_write_data = 10001,
  option_url = 10002,
  option_error_buffer = 10010,
  option_post_fields = 10015,
  option_user_agent = 10018,
  option_headers = 10023,
  option_header_data = 10029,
  option_progress_data = 10057,
  option_ca_file = 10065,
  option_no_proxy = 10177,
  option_write_function = 20011,
  option_header_function = 20079,
  option_progress_function = 20219,
  option_post_size = 30120,
};
inline constexpr int info_response_code = 0x200002;
inline constexpr int info_redirect_url = 0x10001F;
inline constexpr int code_timed_out = 28;

struct Api {
  void* (*create)() = nullptr;
  void (*destroy)(void*) = nullptr;
  int (*set)(void*, int, ...) = nullptr;
  int (*get)(void*, int, ...) = nullptr;
  int (*perform)(void*) = nullptr;
  void* (*append)(void*, const char*) = nullptr;
  void (*free_list)(void*) = nullptr;
};

// Throws UnavailableError if there is no libcurl.
const Api& api();

using Owned = std::unique_ptr<void, void (*)(void*)>;
using ErrorText = std::array<char, 256>;
using Headers = std::map<std::string, std::string>;

// With the user's certificates. Both arguments must outlive it, and are filled by each transfer.
Owned new_handle(ErrorText& error, Headers& received);
// Throws InputError for a line break in a value.
Owned header_list(const Headers& headers);

}  // namespace runoff::os::curl
