// The addresses of KServe v2, and /metrics.
#pragma once

#include "formats/kserve.h"
#include "serve/http_server.h"
#include "serve/metrics.h"

namespace runoff::serve {

class Routes : public HttpHandler {
 public:
  // With a token, all but the health checks demand it.
  Routes(const ServedModel& model, std::string token, HttpServer& server, Dispatcher& dispatcher);

  std::optional<HttpReply> screen(const HttpRequest& head) override;
  void handle(HttpRequest request, Respond respond) override;
  HttpReply refuse(int status, const std::string& message) override;

 private:
  enum class Route {
    unknown,
    other_model,
    live,
    ready,
    model_ready,
    server,
    model,
    infer,
    metrics
  };
  struct Inference;

  Route route_of(const std::string& path) const;
  bool is_authorised(const HttpRequest& head) const;
  HttpReply describe(Route route) const;
  void begin_inference(const std::shared_ptr<Inference>& inference);
  void end_inference(const Inference& inference, const Outcome& outcome);
  template <class Work>
  void or_refuse(const Inference& inference, Work work);

  const ServedModel& model_;
  std::string token_;
  HttpServer& server_;
  Dispatcher& dispatcher_;
  Metrics metrics_;
};

}  // namespace runoff::serve
