// The runoff program: a command, or one of its own workers.
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/manual.h"
#include "os/environment.h"
#include "os/interrupt.h"
#include "runtimes/catalog.h"
#include "serve/service.h"
#include "suite/agent.h"
#include "worker/launch.h"
#include "worker/server.h"

namespace runoff::cli {
namespace {

// `runoff worker RUNTIME [LIBRARY]`, which only runoff itself starts.
int work(const std::vector<std::string>& arguments) {
  os::ignore_broken_pipes();
  if (arguments[2] == service_worker && arguments.size() > 4) {
    serve_worker(service_worker, [&] {
      return serve::open_behind_server({{arguments.begin() + 4, arguments.end()}}, arguments[3]);
    });
    return exit_done;
  }
  const RuntimeFacts& runtime = find_runtime(arguments[2]);
  if (runtime.open == nullptr) {
    throw InputError("{} has a worker of its own", arguments[2]);
  }
  const Path library = arguments.size() > 3 ? arguments[3] : "";
  serve_worker(arguments[2], [&] { return runtime.open(library); });
  return exit_done;
}

int dispatch(const std::vector<std::string>& arguments) {
  if (arguments.size() > 2 && arguments[1] == "worker") {
    return work(arguments);
  }
  os::catch_interrupts();
  // What `suite --host` starts over ssh.
  if (arguments.size() == 2 && arguments[1] == "agent") {
    suite::run_agent(run_bench);
    return exit_done;
  }
  const std::vector commands{
      bench_command(),  check_command(),   profile_command(), capacity_command(), suite_command(),
      report_command(), compare_command(), export_command(),  run_command(),      serve_command(),
      train_command(),  inspect_command(), doctor_command()};
  if (arguments.size() > 1 && arguments[1] == "manual") {
    print(stdout, manual(commands, arguments.size() == 3 ? arguments[2] : ""));
    return exit_done;
  }
  return parse_and_run(commands, arguments);
}

int complain(const std::string& message, int status) {
  const Style style = style_of(stderr);
  const std::string line = text("{} {}\n", style.paint("error:", Tone::bad), printable(message));
  os::write_text(stderr, line);
  return status;
}

int run_program(const std::vector<std::string>& arguments) {
  try {
    return dispatch(arguments);
  } catch (const InputError& error) {
    return complain(error.what(), exit_bad_input);
  } catch (const std::bad_alloc&) {
    return complain("out of memory; try smaller shapes or fewer inputs", exit_check_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_check_failed);
  }
}

}  // namespace
}  // namespace runoff::cli

int main(int count, char** arguments) {
  const int status = runoff::cli::run_program(runoff::os::start_program(count, arguments));
  runoff::os::exit_if_interrupted();
  return status;
}
