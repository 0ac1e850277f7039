// A model behind a running server.
#pragma once

#include "serve/routes.h"

namespace runoff::serve {

struct ServiceOptions {
  DispatchOptions dispatch;
  // Empty if none is demanded.
  std::string token;
  Path scratch;
  Log log = [](const std::string& /*line*/) {};
};

class Service {
 public:
  // Starts the workers, and then has the server answer. Throws Error if a worker fails.
  Service(ServedModel model, HttpServer& server, const ServiceOptions& options, Progress& progress);
  // Stops the server at once.
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  const InEffect& effect() const { return dispatcher_->effect(); }

 private:
  ServedModel model_;
  HttpServer& server_;
  std::unique_ptr<Dispatcher> dispatcher_;
  Routes routes_;
};

// The worker of `command` behind a server on loopback, as a contestant.
std::unique_ptr<Runtime> open_behind_server(os::Command command, Path scratch);

}  // namespace runoff::serve
