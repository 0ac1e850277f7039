#include <algorithm>

#include "cli/commands.h"
#include "cli/common.h"
#include "race/profiling.h"
#include "report/terminal_profile.h"

namespace runoff::cli {
namespace {

constexpr int64_t max_calls = 10'000;
constexpr size_t default_top = 12;

constexpr const char* examples = R"(
  runoff profile model.onnx
  runoff profile timm:resnet18.a1_in1k --threads 1 --trace trace.json
  runoff profile model.onnx -r onnxruntime -r openvino --top all --json profile.json)";

struct ProfileCommand {
  ProfileOptions profile;
  std::optional<size_t> top = default_top;
  JsonTarget json;
  ReportTargets reports;
  std::string trace;

  void add_options(Options& options) {
    add_model_options(options, profile.subject);
    add_input_options(options, profile.subject);
    options.section("Contestants");
    options.add_repeatable({"-r,--runtime", "SPEC", "As for bench (default: all that are found)"},
                           profile.runtimes);
    add_worker_options(options, profile.threads, profile.timeout_s);
    options.section("Timing");
    options.add_positive(
        {"--time", "SECONDS",
         text("The budget for all calls (default {:g} a contestant)", default_profile_time_s)},
        max_budget_s, [this](double seconds) { profile.budget_s = seconds; });
    options.add_integer({"--runs", "N", "N calls with the profiler and N without, with no budget"},
                        1, max_calls, [this](int64_t calls) { profile.runs = calls; });
    options.add_integer({"--warmup", "N", "Exactly N warm-up calls before either"}, 0, max_calls,
                        [this](int64_t calls) { profile.warmup = calls; });
    add_processing_options(options, profile.subject);
    add_json_option(options, json);
    reports.add_option(options);
    options.add({"--trace", "FILE", "Write a Chrome trace, for Perfetto or chrome://tracing"},
                trace);
    options.add({"--top", "N|all", text("The lines of each table (default {})", default_top)},
                [this](const std::string& value) { set_top(value); });
  }

  void set_top(const std::string& value) {
    const int64_t count = parse_integer(value).value_or(0);
    if (count < 1 && value != "all") {
      throw InputError("--top takes a number above 0, or all; not \"{}\"", value);
    }
    top = count < 1 ? std::nullopt : std::optional(static_cast<size_t>(count));
  }

  void check_targets() const {
    cli::check_targets(json, reports, profile.subject, profile.runtimes);
    if (trace.empty()) {
      return;
    }
    if (trace == "-") {
      throw InputError("--trace takes a file; only --json writes to stdout");
    }
    protect_inputs("--trace", trace, profile.subject, profile.runtimes);
    os::require_writable(trace);
    reports.require_writable({trace});
    const auto resolved = [](const std::string& name) { return os::resolved(name); };
    if (!json.name.empty() && resolved(trace) == resolved(json.name)) {
      throw InputError("--json and --trace both name {}; choose two files", trace);
    }
  }

  int run(const std::vector<std::string>& arguments) const {
    check_targets();
    ConsoleProgress progress;
    if (profile.runs && profile.budget_s) {
      progress.note("--runs fixes the number of calls, so --time is not used");
    }
    Profile result = run_profile(profile, progress);
    progress.clear();
    result.context.command = arguments;
    json.publish([&](const Style& style) { return render_profile(result, top, style); },
                 [&] { return profile_json(result); });
    const bool has_tracks = std::ranges::any_of(
        result.rows, [](const ProfiledRow& row) { return row.breakdown.has_value(); });
    if (!trace.empty() && has_tracks) {
      os::write_atomically(trace, chrome_trace(result));
    } else if (!trace.empty()) {
      progress.note(text("no contestant was profiled, so {} was not written", trace));
    }
    reports.write_result([&] { return profile_json(result); });
    return has_failed(result) ? exit_check_failed : exit_done;
  }
};

Action define(Options& options) {
  const auto command = std::make_shared<ProfileCommand>();
  command->add_options(options);
  return [command](const std::vector<std::string>& arguments) { return command->run(arguments); };
}

}  // namespace

Command profile_command() {
  return {"profile", "Show where each runtime's time goes, by operator and node", examples, define};
}

}  // namespace runoff::cli
