// Opening a session in the library that holds the engine alone.
#include "api/engine_backend.h"
#include "formats/onnx.h"
#include "os/machine.h"

namespace runoff::api {
namespace {

[[noreturn]] void needs_whole_library(std::string_view what) {
  throw UnavailableError(
      "this program has the engine alone; for {}, link runoff::runoff (-lrunoff)", what);
}

engine::Options options_in(const std::string& spec) {
  const std::vector<std::string> pieces = split(spec.empty() ? "native" : spec, ',');
  if (trim(pieces[0]) != "native") {
    needs_whole_library("another runtime than native");
  }
  std::optional<int64_t> threads;
  std::map<std::string, std::string> settings;
  for (const std::string& piece : std::span(pieces).subspan(1)) {
    const std::vector<std::string> sides = split(piece, '=');
    const std::string key = sides.size() == 2 ? trim(sides[0]) : "";
    if (key.starts_with("opt.")) {
      settings[key.substr(key.find('.') + 1)] = sides[1];
    } else if (key == "threads" &&
               parse_integer(sides[1]) == convert<int>(parse_integer(sides[1]).value_or(0))) {
      threads = parse_integer(sides[1]);
    } else {
      throw InputError("cannot read \"{}\"; the engine alone takes threads=N and opt.KEY=VALUE",
                       piece);
    }
  }
  return engine::parse_options(
      threads ? static_cast<int>(*threads) : os::describe_machine().default_threads(), settings);
}

}  // namespace

Deployment open_deployment(const OpenRequest& request) {
  if (lower(request.path).ends_with(".json")) {
    needs_whole_library("a result");
  }
  if (!request.processing.empty()) {
    needs_whole_library("processing");
  }
  const engine::Options options = options_in(request.runtime);
  Model model = read_onnx(request.path);
  Deployment deployment{Signature::of(model.graph), "native", RUNOFF_VERSION};
  load_engine(std::move(model), options, deployment);
  deployment.predict = [](const Deployment&, const Tensor&) -> Answer {
    needs_whole_library("processing");
  };
  deployment.predict_row = [](const Deployment&, const RawRow&) -> Answer {
    needs_whole_library("rows by name");
  };
  return deployment;
}

}  // namespace runoff::api
