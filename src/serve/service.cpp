#include "serve/service.h"

#include <random>

#include "runtimes/remote.h"

namespace runoff::serve {
namespace {

// So that no other user of the machine can join in.
std::string random_token() {
  std::random_device source;
  return text("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

// The client and the server share a process, so the row is suspended and measured as one.
class BehindServer : public Runtime {
 public:
  BehindServer(os::Command command, Path scratch)
      : command_(std::move(command)),
        options_{.token = random_token(), .scratch = std::move(scratch)} {}

  std::string version() const override { return {}; }
  bool is_service() const override { return true; }

  InEffect load(const LoadOptions& options) override {
    // The coordinator has the time limits, which stand still while this process is suspended.
    constexpr double forever_s = 1e9;
    ServedModel model{
        .name = "model", .command = command_, .load = options, .timeout_s = forever_s};
    model.load.instances = 1;
    for (const InputSignature& input : options.inputs) {
      model.signature.inputs.push_back({.name = input.name, .dtype = input.type.dtype});
    }
    for (const std::string& output : options.outputs) {
      model.signature.outputs.push_back({.name = output});
    }
    options_.dispatch = {.instances = options.instances, .queue = max_callers};
    server_.emplace(HttpOptions{.port = 0,
                                .max_body_bytes = max_allocation_bytes,
                                .max_connections = 2 * max_callers,
                                .client_timeout_s = forever_s,
                                .idle_timeout_s = forever_s});
    service_.emplace(std::move(model), *server_, options_, silent_);
    client_ = connect_to(parse_endpoint(server_->url() + "/v2/models/model"), options_.token);
    client_->load({.inputs = options.inputs, .outputs = options.outputs});
    return service_->effect();
  }

  std::unique_ptr<Call> bind(TensorSet inputs) override { return client_->bind(std::move(inputs)); }
  std::unique_ptr<Runtime> share() override { return client_->share(); }
  void set_timeout(double timeout_s) override { client_->set_timeout(timeout_s); }

 private:
  os::Command command_;
  ServiceOptions options_;
  Progress silent_;
  std::optional<HttpServer> server_;
  std::optional<Service> service_;
  std::unique_ptr<Runtime> client_;
};

}  // namespace

Service::Service(ServedModel model, HttpServer& server, const ServiceOptions& options,
                 Progress& progress)
    : model_(std::move(model)),
      server_(server),
      dispatcher_(std::make_unique<Dispatcher>(model_, options.dispatch, options.scratch,
                                               options.log, progress)),
      routes_(model_, options.token, server, *dispatcher_) {
  server.start(routes_);
}

// Both call into the routes.
Service::~Service() {
  server_.stop();
  dispatcher_.reset();
}

std::unique_ptr<Runtime> open_behind_server(os::Command command, Path scratch) {
  return std::make_unique<BehindServer>(std::move(command), std::move(scratch));
}

}  // namespace runoff::serve
