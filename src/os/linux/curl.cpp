#include "os/linux/curl.h"

#include "os/environment.h"
#include "os/http.h"
#include "os/library.h"

namespace runoff::os::curl {
namespace {

Library load_library() {
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    try {
      return Library(name);
    } catch (const UnavailableError&) {
      continue;
    }
  }
  throw UnavailableError("HTTP needs libcurl; install it with `apt-get install curl`");
}

Api load_api() {
  const Library library = load_library();
  Api loaded;
  library.bind(loaded.create, "curl_easy_init");
  library.bind(loaded.destroy, "curl_easy_cleanup");
  library.bind(loaded.set, "curl_easy_setopt");
  library.bind(loaded.get, "curl_easy_getinfo");
  library.bind(loaded.perform, "curl_easy_perform");
  library.bind(loaded.append, "curl_slist_append");
  library.bind(loaded.free_list, "curl_slist_free_all");
  return loaded;
}

size_t on_header(const char* data, size_t /*one*/, size_t size, Headers* headers) {
  add_header({data, size}, *headers);
  return size;
}

}  // namespace

const Api& api() {
  static const Api loaded = load_api();
  return loaded;
}

Owned new_handle(ErrorText& error, Headers& received) {
  Owned handle(api().create(), api().destroy);
  api().set(handle.get(), option_user_agent, "runoff");
  api().set(handle.get(), option_error_buffer, error.data());
  api().set(handle.get(), option_header_function, on_header);
  api().set(handle.get(), option_header_data, &received);
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const std::string bundle = variable(name); !bundle.empty()) {
      api().set(handle.get(), option_ca_file, bundle.c_str());
    }
  }
  return handle;
}

Owned header_list(const Headers& headers) {
  Owned list(nullptr, api().free_list);
  for (const auto& [name, value] : headers) {
    require_one_line(value);
    // A name alone takes away a header that libcurl would add.
    const std::string line = value.empty() ? name + ":" : text("{}: {}", name, value);
    list.reset(api().append(list.release(), line.c_str()));
  }
  return list;
}

}  // namespace runoff::os::curl
