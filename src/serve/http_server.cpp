#include "serve/http_server.h"

#include <array>
#include <atomic>
#include <future>
#include <set>
#include <thread>
#include <utility>

// Boost 1.74's Asio needs <utility> before it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/tensor.h"
#include "os/clock.h"
#include "os/environment.h"

namespace runoff::serve {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr double least_bytes_per_s = 100e3;
// Of all bodies together, on their way in or out.
constexpr size_t least_room_bytes = size_t{256} << 20U;
constexpr size_t room_in_bodies = 4;
// To close with data unread would reset the connection, and the client might lose the reply.
constexpr double linger_s = 5;
constexpr double draining_linger_s = 0.4;
// Past the limit, this many more connections are told why they are turned away.
constexpr size_t spare_connections = 16;
constexpr std::chrono::milliseconds sweep_period(100);
constexpr size_t offload_threads = 2;

template <class View>
std::string string_of(View view) {
  return {view.data(), view.size()};
}

}  // namespace

struct HttpServer::State {
  HttpOptions options;
  HttpHandler* handler = nullptr;
  asio::io_context io{1};
  tcp::acceptor acceptor{io};
  asio::steady_timer timer{io};
  asio::thread_pool pool{offload_threads};
  tcp::endpoint endpoint;
  std::set<std::shared_ptr<Connection>> open;
  std::atomic<size_t> open_count = 0;
  size_t held_bytes = 0;
  bool accepting = false;
  bool draining = false;
  std::thread thread;

  bool is_full() const {
    return held_bytes > std::max(least_room_bytes, room_in_bodies * options.max_body_bytes);
  }
  void accept();
  void sweep();
};

// One read or write is under way at a time, and none while the handler has the request.
class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(State& server, tcp::socket socket) : server_(server), socket_(std::move(socket)) {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
  }

  void begin() {
    if (server_.open.size() > server_.options.max_connections) {
      return turn_away(503, text("the server has its limit of {} connections; try again later",
                                 server_.options.max_connections));
    }
    await_request();
    // A client that has just connected has no reason to be silent.
    deadline_s_ = os::now_s() + server_.options.client_timeout_s;
  }

  void check_time(double now_s) {
    error_code ignored;
    if (server_.draining && phase_ == Phase::lingering) {
      deadline_s_ = std::min(deadline_s_, now_s + draining_linger_s);
    }
    const bool unneeded =
        server_.draining && phase_ == Phase::idle && socket_.available(ignored) == 0;
    if (!unneeded && (now_s < deadline_s_ || phase_ == Phase::handling)) {
      return;
    }
    if (phase_ == Phase::head || phase_ == Phase::body) {
      timed_out_ = true;
      socket_.cancel(ignored);
    } else {
      close();
    }
  }

 private:
  enum class Phase { idle, head, body, handling, replying, lingering, closed };
  using Step = void (Connection::*)(size_t);

  void enter(Phase phase, double limit_s) {
    phase_ = phase;
    deadline_s_ = os::now_s() + limit_s;
  }

  void close() {
    error_code ignored;
    phase_ = Phase::closed;
    socket_.close(ignored);
    hold(0);
    server_.open.erase(shared_from_this());
    server_.open_count = server_.open.size();
  }

  void hold(size_t bytes) {
    server_.held_bytes += bytes;
    server_.held_bytes -= std::exchange(held_bytes_, bytes);
  }

  // What goes wrong with one connection, such as a lack of memory, ends only that one.
  template <class Work>
  void guard(Work work) {
    try {
      if (phase_ != Phase::closed) {
        work();
      }
    } catch (const std::exception&) {
      close();
    }
  }

  auto then(Step step) {
    return [self = shared_from_this(), step](error_code error, size_t count) {
      self->guard([&] { self->go_on(step, error, count); });
    };
  }

  void go_on(Step step, error_code error, size_t count) {
    if (std::exchange(timed_out_, false)) {
      return turn_away(408, text("the request did not arrive in time: the limit is {:g} s, and a "
                                 "second more for each 100 kB",
                                 server_.options.client_timeout_s));
    }
    if (error == asio::error::eof && (phase_ == Phase::head || phase_ == Phase::body)) {
      return turn_away(400, "the request ended before it was complete");
    }
    if (error) {
      return close();
    }
    if (phase_ == Phase::body || phase_ == Phase::replying) {
      deadline_s_ += static_cast<double>(count) / least_bytes_per_s;
    }
    (this->*step)(count);
  }

  void read_more(Step step) { socket_.async_read_some(asio::buffer(chunk_), then(step)); }

  void await_request() {
    parser_.emplace();
    parser_->header_limit(max_head_bytes);
    parser_->body_limit(server_.options.max_body_bytes);
    head_bytes_ = 0;
    request_ = {};
    enter(Phase::idle, server_.options.idle_timeout_s);
    if (unread_.empty()) {
      return read_more(&Connection::on_text);
    }
    // Not called directly, since requests that were sent together would nest ever deeper.
    asio::post(server_.io, [next = then(&Connection::on_text)] { next({}, 0); });
  }

  // The head, and a body that comes in chunks.
  void on_text(size_t count) {
    unread_.append(chunk_.data(), count);
    if (phase_ == Phase::idle) {
      enter(Phase::head, server_.options.client_timeout_s);
    }
    error_code error;
    if (!unread_.empty()) {
      const size_t used = parser_->put(asio::buffer(unread_), error);
      unread_.erase(0, used);
      head_bytes_ += phase_ == Phase::head ? used : 0;
    }
    const bool incomplete = error == http::error::need_more;
    if (error == http::error::body_limit) {
      return turn_away(413, text("the body is past the limit of {} bytes, which --max-body sets",
                                 server_.options.max_body_bytes));
    }
    if (error == http::error::header_limit ||
        head_bytes_ + (incomplete ? unread_.size() : 0) > max_head_bytes) {
      return turn_away(431,
                       text("the headers are past the limit of {} KiB", max_head_bytes >> 10U));
    }
    if (error && !incomplete) {
      return turn_away(400, "the request is not valid HTTP/1.1: " + error.message());
    }
    if (phase_ == Phase::head) {
      return parser_->is_header_done() ? on_head() : read_more(&Connection::on_text);
    }
    if (!make_room(parser_->get().body().size())) {
      return;
    }
    if (!parser_->is_done()) {
      return read_more(&Connection::on_text);
    }
    const auto body = std::make_shared<std::string>(std::move(parser_->get().body()));
    request_.body = *body;
    request_.body_owner = body;
    hand_over();
  }

  void on_head() {
    const auto& head = parser_->get();
    const std::string target = string_of(head.target());
    request_.method = string_of(head.method_string());
    request_.path = target.substr(0, target.find('?'));
    for (const auto& field : head) {
      request_.headers[lower(string_of(field.name_string()))] = string_of(field.value());
    }
    keep_alive_ = parser_->keep_alive();
    if (server_.draining) {
      return turn_away(503, "the server is shutting down");
    }
    if (const std::string coding = lower(request_.header("transfer-encoding"));
        !coding.empty() && (coding != "chunked" || !parser_->chunked())) {
      return turn_away(400, "the only Transfer-Encoding is chunked");
    }
    if (std::optional<HttpReply> refusal = server_.handler->screen(request_)) {
      keep_alive_ = keep_alive_ && parser_->is_done();
      return reply(std::move(*refusal));
    }
    enter(Phase::body, server_.options.client_timeout_s);
    if (!parser_->is_done() && lower(request_.header("expect")) == "100-continue") {
      constexpr std::string_view go_ahead = "HTTP/1.1 100 Continue\r\n\r\n";
      return socket_.async_write_some(asio::buffer(go_ahead), then(&Connection::begin_body));
    }
    begin_body(0);
  }

  // A body of known length goes from the socket straight to where it stays.
  void begin_body(size_t /*count*/) {
    if (parser_->chunked()) {
      parser_->eager(true);
      head_bytes_ = 0;
      return on_text(0);
    }
    const size_t size = parser_->content_length().value_or(0);
    const std::shared_ptr<std::byte> memory = allocate_aligned(size);
    request_.body = as_text({memory.get(), size});
    request_.body_owner = memory;
    missing_ = asio::buffer(memory.get(), size);
    const size_t early = asio::buffer_copy(missing_, asio::buffer(unread_));
    unread_.erase(0, early);
    on_body(early);
  }

  void on_body(size_t count) {
    missing_ += count;
    if (!make_room(request_.body.size() - missing_.size())) {
      return;
    }
    if (missing_.size() > 0) {
      return socket_.async_read_some(missing_, then(&Connection::on_body));
    }
    hand_over();
  }

  bool make_room(size_t bytes) {
    hold(bytes);
    if (bytes == 0 || !server_.is_full()) {
      return true;
    }
    turn_away(503, "the server holds all the data that it can; try again later");
    return false;
  }

  void hand_over() {
    phase_ = Phase::handling;
    wants_no_body_ = request_.method == "HEAD";
    server_.handler->handle(std::exchange(request_, {}),
                            [&io = server_.io, weak = weak_from_this()](HttpReply answer) {
                              asio::post(io, [weak, answer = std::move(answer)]() mutable {
                                if (const auto self = weak.lock()) {
                                  self->guard([&] { self->reply(std::move(answer)); });
                                }
                              });
                            });
  }

  void turn_away(int status, const std::string& message) {
    keep_alive_ = false;
    reply(server_.handler->refuse(status, message));
  }

  void reply(HttpReply answer) {
    keep_alive_ = keep_alive_ && !server_.draining;
    reply_head_ =
        text("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n",
             answer.status, string_of(http::obsolete_reason(http::int_to_status(answer.status))),
             answer.content_type, answer.body.size(), keep_alive_ ? "keep-alive" : "close");
    for (const auto& [name, value] : answer.headers) {
      reply_head_ += text("{}: {}\r\n", name, value);
    }
    reply_head_ += "\r\n";
    const bool bodiless = std::exchange(wants_no_body_, false) || request_.method == "HEAD";
    reply_body_ = bodiless ? std::string() : std::move(answer.body);
    unsent_ = {asio::buffer(reply_head_), asio::buffer(reply_body_)};
    request_ = {};
    parser_.reset();
    hold(reply_body_.size());
    enter(Phase::replying, server_.options.client_timeout_s);
    on_sent(0);
  }

  void on_sent(size_t count) {
    unsent_[1] += count - std::min(count, unsent_[0].size());
    unsent_[0] += count;
    if (asio::buffer_size(unsent_) > 0) {
      return socket_.async_write_some(unsent_, then(&Connection::on_sent));
    }
    std::string().swap(reply_body_);
    hold(0);
    if (keep_alive_) {
      return await_request();
    }
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    enter(Phase::lingering, linger_s);
    discard(0);
  }

  void discard(size_t /*count*/) { read_more(&Connection::discard); }

  State& server_;
  tcp::socket socket_;
  Phase phase_ = Phase::idle;
  double deadline_s_ = 0;
  bool timed_out_ = false;
  bool keep_alive_ = false;
  bool wants_no_body_ = false;
  size_t held_bytes_ = 0;

  std::array<char, max_head_bytes> chunk_{};
  std::string unread_;
  size_t head_bytes_ = 0;
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpRequest request_;
  asio::mutable_buffer missing_;

  std::string reply_head_;
  std::string reply_body_;
  std::array<asio::const_buffer, 2> unsent_;
};

// After a failure, as when no descriptor is left, the next sweep tries again.
void HttpServer::State::accept() {
  if (accepting || draining || open.size() >= options.max_connections + spare_connections) {
    return;
  }
  accepting = true;
  acceptor.async_accept([this](error_code error, tcp::socket socket) {
    accepting = false;
    if (!error) {
      const auto connection = std::make_shared<Connection>(*this, std::move(socket));
      open.insert(connection);
      open_count = open.size();
      connection->begin();
      accept();
    }
  });
}

// One timer for all, so that a request sets none.
void HttpServer::State::sweep() {
  const double now_s = os::now_s();
  for (const auto& connection : std::vector(open.begin(), open.end())) {
    connection->check_time(now_s);
  }
  accept();
  timer.expires_after(sweep_period);
  timer.async_wait([this](error_code /*error*/) { sweep(); });
}

std::string HttpRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpServer::HttpServer(const HttpOptions& options) : state_(new State{options}) {
  error_code error;
  const auto address =
      asio::ip::make_address(options.address == "localhost" ? "127.0.0.1" : options.address, error);
  if (error) {
    throw InputError("--bind takes an IP address of this machine, or 0.0.0.0 for all; not \"{}\"",
                     options.address);
  }
  try {
    // On Windows, reusing an address would take the port from a server that still listens on it.
    state_->acceptor = tcp::acceptor(state_->io, {address, options.port}, !os::is_windows);
    state_->endpoint = state_->acceptor.local_endpoint();
  } catch (const boost::system::system_error& failure) {
    throw SystemError("cannot listen on port {} of {}: {}; choose another --port or --bind",
                      options.port, options.address, failure.code().message());
  }
}

HttpServer::~HttpServer() {
  stop();
}

std::string HttpServer::url() const {
  const auto address = state_->endpoint.address();
  return text("http://{}:{}",
              address.is_v6() ? "[" + address.to_string() + "]" : address.to_string(),
              state_->endpoint.port());
}

bool HttpServer::is_loopback() const {
  return state_->endpoint.address().is_loopback();
}

size_t HttpServer::connections() const {
  return state_->open_count;
}

void HttpServer::start(HttpHandler& handler) {
  state_->handler = &handler;
  state_->sweep();
  state_->thread = std::thread([this] { state_->io.run(); });
}

void HttpServer::offload(std::function<void()> work) {
  asio::post(state_->pool, std::move(work));
}

void HttpServer::drain() {
  std::promise<void> closed;
  const std::future<void> is_closed = closed.get_future();
  asio::post(state_->io, [&] {
    error_code ignored;
    state_->draining = true;
    state_->acceptor.close(ignored);
    closed.set_value();
  });
  is_closed.wait();
}

void HttpServer::stop() {
  state_->io.stop();
  if (state_->thread.joinable()) {
    state_->thread.join();
  }
  state_->pool.stop();
  state_->pool.join();
}

}  // namespace runoff::serve
