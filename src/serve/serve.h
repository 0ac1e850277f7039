// The job of `runoff serve`: from a model's name, or a result, to a server that runs until it is
// asked to stop.
#pragma once

#include "race/subject.h"
#include "serve/dispatcher.h"
#include "serve/http_server.h"

namespace runoff::serve {

// As the user typed them.
struct ServeOptions {
  SubjectOptions subject;
  // Empty takes a result's winner, or else the first runtime that can load the model.
  std::string runtime;
  std::optional<int> threads;
  std::optional<int> instances;
  std::optional<double> timeout_s;
  std::string name;
  std::string token_variable;
  bool fixed_shapes = false;
  bool trust = false;
  double drain_s = 30;
  HttpOptions http;
  DispatchOptions dispatch;
};

struct Console {
  Progress& progress;
  // Once requests are answered.
  std::function<void(const std::string& line)> announce;
  Log log;
};

// Returns after an interrupt, once every request that was accepted has its answer. Throws Error if
// some had to be left.
void serve_model(ServeOptions options, const Console& console);

}  // namespace runoff::serve
