#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/common.h"
#include "runtimes/spec.h"
#include "suite/run.h"
#include "workload/settings_file.h"

namespace runoff::cli {
namespace {

constexpr int64_t max_shards = 100'000;
constexpr size_t max_hosts = 100;

constexpr const char* examples = R"(
  runoff suite suites/edge-vision.toml --time 120 -o report.html
  runoff suite models.toml --host pi@kiosk --host jetson -o report.html
  runoff suite models.toml --shard 2/4 --results shared/results)";

struct SuiteCommand {
  std::string file;
  std::string folder;
  suite::Overrides overrides;
  suite::RunOptions run_options;
  int64_t shard = 1;
  int64_t shards = 1;
  Statistic statistic = Statistic::mean;
  JsonTarget json;
  ReportTargets reports;

  void set_shard(const std::string& typed) {
    const std::vector<std::string> parts = split(typed, '/');
    shard = parse_integer(parts[0]).value_or(-1);
    shards = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
    if (shards < 1 || shards > max_shards || shard < 0 || shard > shards) {
      throw InputError(
          "--shard takes I/N, such as 2/4, with I from 1 to N or from 0 to N-1; not \"{}\"", typed);
    }
  }

  void add_host(const std::string& host) {
    std::vector<std::string>& hosts = run_options.hosts;
    if (host.empty() || host.starts_with('-') ||
        (shell_word(host) != host && !contains(host, "["))) {
      throw InputError("--host takes [USER@]NAME or ssh://[USER@]NAME:PORT, not \"{}\"", host);
    }
    if (std::ranges::count(hosts, host) != 0) {
      throw InputError("--host {} is given twice; leave one out", host);
    }
    if (hosts.size() == max_hosts) {
      throw InputError("--host is past the limit of {} machines", max_hosts);
    }
    hosts.push_back(host);
  }

  void add_options(Options& options) {
    options.add_required({"FILE", "", "The suite, in TOML"}, file);
    options.section("For every race");
    options.add_positive(
        {"--time", "SECONDS", "Its budget, in place of the suite's runs and warm-up"}, max_budget_s,
        [this](double seconds) { overrides.time_s = seconds; });
    options.add_integer({"--runs", "N", "Timed calls for each contestant"}, 1, max_timed_calls,
                        [this](int64_t calls) { overrides.runs = calls; });
    options.add_integer({"--threads", "N", "For each contestant"}, 1, max_threads,
                        [this](int64_t count) { overrides.threads = static_cast<int>(count); });
    options.section("Machines");
    options.add_repeatable(
        {"--host", "USER@NAME", "Run it there over ssh, and not here; repeatable"},
        [this](const std::string& host) { add_host(host); });
    options.add({"--host-runoff", "PATH", "The program on those hosts (default: runoff)"},
                run_options.ssh.program);
    options.add({"--ssh-config", "FILE", "In place of ~/.ssh/config"}, run_options.ssh.config_file);
    options.add({"--shard", "I/N", "Only every Nth model, from the Ith on"},
                [this](const std::string& typed) { set_shard(typed); });
    options.add({"--label", "TEXT", "This machine's name (default: its host name)"},
                run_options.label);
    add_json_option(options, json);
    reports.add_option(options);
    add_statistic_option(options, statistic);
    options.add(
        {"--results", "DIR", "Where each race is saved (default: FILE's stem and -results)"},
        folder);
    options.add_flag({"--fresh", "", "Run the races that have a result there too"},
                     run_options.fresh);
  }

  suite::Suite read_suite() const {
    if (overrides.time_s && overrides.runs) {
      throw InputError("give --time or --runs, not both");
    }
    if (!run_options.label.empty() && !run_options.hosts.empty()) {
      throw InputError(
          "--label names this machine, and a host is named as in --host; leave one out");
    }
    suite::Suite read = suite::parse_suite(
        read_text_file(file), file, overrides,
        [](const std::string& option, const std::string& value) {
          users_settings(parse_bench({"runoff", "bench", "model.onnx", option, value}).subject);
        });
    suite::keep_shard(read, shard, shards);
    std::vector<std::string> used = {file};
    for (const suite::Race& race : read.races) {
      for (const Path& each : race.reads) {
        used.push_back(each.string());
      }
    }
    for (const std::string& other : used) {
      if (std::error_code missing; std::filesystem::equivalent(json.name, other, missing)) {
        throw InputError("--json would overwrite {}, which this command reads; choose another name",
                         other);
      }
    }
    json.require_writable();
    used.push_back(json.name);
    reports.require_writable(used);
    return read;
  }

  void publish(const suite::Suite& suite, const std::vector<StoredResult>& results,
               const std::vector<std::string>& failures) const {
    const auto with_failures = [&](Page page) {
      page.add_paragraphs(failures, Tone::doubtful);
      std::rotate(page.blocks.begin(), page.blocks.end() - std::ssize(failures), page.blocks.end());
      return page;
    };
    std::vector<Path> files(results.size());
    std::ranges::transform(results, files.begin(), &StoredResult::file);
    json.publish(
        [&](const Style& style) {
          return to_terminal(with_failures(overview_page(results, statistic, true)), style) + "\n" +
                 style.paragraph(text("The results are in {}.", folder), Tone::faint);
        },
        [&] { return suite_json(suite.name, files); });
    reports.write({with_failures(report_page(results, statistic)), &results});
  }

  int run() {
    suite::Suite suite = read_suite();
    ConsoleProgress progress;
    if (suite.races.empty()) {
      progress.note("this shard has no model, since there are fewer models than shards");
      return exit_done;
    }
    folder = folder.empty() ? Path(file).stem().string() + "-results" : folder;
    const suite::Store store(folder);
    suite::identify(suite, progress);
    const std::vector<std::string> failures =
        suite::run_suite(suite, store, run_options, run_bench, progress);
    progress.clear();
    const std::vector<StoredResult> results = store.results(suite);
    if (results.empty()) {
      throw Error("the suite has no result. {}", join(failures, " "));
    }
    publish(suite, results, failures);
    const bool failed =
        std::ranges::any_of(results, suite::has_failed_in_suite, &StoredResult::result);
    return failed || !failures.empty() ? exit_check_failed : exit_done;
  }
};

Action define(Options& options) {
  const auto command = std::make_shared<SuiteCommand>();
  command->add_options(options);
  return [command](const std::vector<std::string>& /*arguments*/) { return command->run(); };
}

}  // namespace

Command suite_command() {
  return {"suite", "Many models, on this machine or on several", examples, define};
}

}  // namespace runoff::cli
