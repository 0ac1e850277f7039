// An HTTP/1.1 server with limits on what clients can make it hold. It knows nothing of models, and
// hides Asio and Beast, which are slow to compile.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace runoff::serve {

inline constexpr size_t max_head_bytes = size_t{16} << 10U;

struct HttpOptions {
  std::string address = "127.0.0.1";
  // 0 takes any that is free.
  uint16_t port = 8000;
  size_t max_body_bytes = size_t{64} << 20U;
  size_t max_connections = 1000;
  // For a request to arrive, and for its answer to be taken. Each 100 kB that moves adds a second.
  double client_timeout_s = 10;
  double idle_timeout_s = 75;
};

struct HttpRequest {
  std::string method;
  // Without the query, and still percent-encoded.
  std::string path;
  // By lower-case name.
  std::map<std::string, std::string> headers;
  std::string_view body;
  std::shared_ptr<const void> body_owner;

  // "" if it was not sent.
  std::string header(const std::string& name) const;
};

struct HttpReply {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  // Neither part may come from a client.
  std::vector<std::pair<std::string, std::string>> headers;
};

// May be called from any thread, once.
using Respond = std::function<void(HttpReply)>;

// All three run on the server's one thread, so none may take long.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;
  // Sees a request before its body is read, and may turn it away.
  virtual std::optional<HttpReply> screen(const HttpRequest& head) = 0;
  virtual void handle(HttpRequest request, Respond respond) = 0;
  // The reply for a request that the server itself turns away.
  virtual HttpReply refuse(int status, const std::string& message) = 0;
};

class HttpServer {
 public:
  // Takes the port. Throws InputError for a bad address, and SystemError if it cannot be had.
  explicit HttpServer(const HttpOptions& options);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  // "http://127.0.0.1:8000".
  std::string url() const;
  bool is_loopback() const;
  size_t connections() const;

  // Answers on a thread of its own, until stop().
  void start(HttpHandler& handler);
  // Runs long work on another thread.
  void offload(std::function<void()> work);
  // Takes no new request, and closes each connection once it is owed nothing.
  void drain();
  // Nothing reaches the handler after it. A later reply is dropped.
  void stop();

 private:
  struct State;
  class Connection;
  std::unique_ptr<State> state_;
};

}  // namespace runoff::serve
