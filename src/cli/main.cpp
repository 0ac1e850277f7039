// The runoff program: a command, or one of its own workers.
#include "cli/commands.h"
#include "cli/console.h"
#include "os/interrupt.h"
#include "runtimes/catalog.h"
#include "worker/server.h"

namespace runoff::cli {
namespace {

// `runoff worker RUNTIME [LIBRARY]`, which only runoff itself starts.
int serve(const std::vector<std::string>& arguments) {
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
    return serve(arguments);
  }
  os::catch_interrupts();
  return parse_and_run({bench_command(), check_command(), profile_command(), export_command(),
                        run_command(), inspect_command(), doctor_command()},
                       arguments);
}

int complain(const std::string& message, int status) {
  const Style style = style_of(stderr);
  const std::string line = text("{} {}\n", style.paint("error:", Tone::bad), printable(message));
  std::fputs(line.c_str(), stderr);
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
  const int status = runoff::cli::run_program({arguments, arguments + count});
  runoff::os::exit_if_interrupted();
  return status;
}
