#include "serve/serve.h"

#include "base/units.h"
#include "cli/commands.h"
#include "cli/common.h"

namespace runoff::cli {
namespace {

constexpr int64_t max_count = 65536;
constexpr int64_t max_port = 65535;
constexpr double max_body_bytes = 0x1p33;

constexpr const char* examples = R"(
  runoff serve model.onnx                       at http://127.0.0.1:8000/v2/models/model
  runoff serve result.json                      the winner of a race
  runoff serve timm:resnet18.a1_in1k -r torch
  runoff serve model.onnx --instances 2 --max-batch 8
  RUNOFF_TOKEN=secret runoff serve model.onnx --bind 0.0.0.0 --port 9000)";

void add_contestant_options(Options& options, serve::ServeOptions& serve) {
  options.add_flag({"--fixed-shapes", "", "Specialise for --shape, and refuse other shapes"},
                   serve.fixed_shapes);
  options.add_flag({"--trust", "", "Let a result name a program or Python code to run"},
                   serve.trust);
  options.section("Runtime");
  options.add({"-r,--runtime", "SPEC", "RUNTIME[,KEY=VALUE...] (default: the first that loads it)"},
              serve.runtime);
  options.add_integer({"--instances", "N", "Workers, which share the cores (default 1)"}, 1,
                      max_callers,
                      [&](int64_t count) { serve.instances = static_cast<int>(count); });
  add_worker_options(options, serve.threads, serve.timeout_s);
}

void add_queue_options(Options& options, serve::DispatchOptions& dispatch) {
  options.section("Queue");
  options.add_integer({"--queue", "N", "Requests that may wait; more get 503 (default 128)"}, 1,
                      max_count, [&](int64_t count) { dispatch.queue = count; });
  options.add_integer({"--max-batch", "N", "Join waiting requests into calls of up to N rows"}, 1,
                      max_count, [&](int64_t rows) { dispatch.max_batch = rows; });
  options.add_duration({"--batch-wait", "TIME", "How long one waits for others (default 1ms)"},
                       [&](double time_ms) { dispatch.batch_wait_ms = time_ms; });
}

void add_server_options(Options& options, serve::ServeOptions& serve) {
  serve::HttpOptions& http = serve.http;
  options.section("Server");
  options.add({"--bind", "ADDRESS", "Where to listen (default 127.0.0.1: this machine alone)"},
              http.address);
  options.add_integer({"--port", "N", "Default 8000; 0 takes any that is free"}, 0, max_port,
                      [&](int64_t port) { http.port = static_cast<uint16_t>(port); });
  options.add({"--name", "NAME", "The model's name in addresses (default: its file's stem)"},
              serve.name);
  options.add({"--token-env", "VARIABLE",
               "Demand the bearer token that it holds (default: RUNOFF_TOKEN, if set)"},
              serve.token_variable);
  options.add({"--max-body", "SIZE", "The largest request (default 64MiB)"},
              [&](const std::string& typed) {
                const double bytes = parse_size_bytes(typed).value_or(0);
                if (bytes < 1 || bytes > max_body_bytes) {
                  throw InputError(
                      "--max-body takes a size of up to 8GiB, such as 16MB; not \"{}\"", typed);
                }
                http.max_body_bytes = static_cast<size_t>(bytes);
              });
  options.add_integer({"--max-connections", "N", "More get 503 (default 1000)"}, 1, max_count,
                      [&](int64_t count) { http.max_connections = count; });
  options.add_duration({"--client-timeout", "TIME", "For a request to arrive (default 10s)"},
                       [&](double time_ms) {
                         if (time_ms == 0) {
                           throw InputError("--client-timeout takes a time above 0, such as 10s");
                         }
                         http.client_timeout_s = time_ms / 1e3;
                       });
  options.add_duration(
      {"--drain-timeout", "TIME", "For the last requests on SIGTERM (default 30s)"},
      [&](double time_ms) { serve.drain_s = time_ms / 1e3; });
}

// A server goes on when nobody reads its log.
void write_line(std::FILE* stream, const std::string& line) {
  os::write_text(stream, printable(line) + "\n");
}

Action define(Options& options) {
  const auto serve = std::make_shared<serve::ServeOptions>();
  add_model_options(options, serve->subject);
  add_contestant_options(options, *serve);
  add_queue_options(options, serve->dispatch);
  add_server_options(options, *serve);
  return [serve](const std::vector<std::string>& /*arguments*/) {
    ConsoleProgress progress;
    const auto announce = [&](const std::string& line) {
      progress.clear();
      write_line(stdout, line);
    };
    const auto log = [](const std::string& line) {
      write_line(stderr, text("{} {}", os::utc_timestamp(), line));
    };
    serve::serve_model(*serve, {progress, announce, log});
    return exit_done;
  };
}

}  // namespace

Command serve_command() {
  return {"serve", "Serve a model, or a result's winner, over KServe v2 HTTP", examples, define};
}

}  // namespace runoff::cli
