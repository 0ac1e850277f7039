// Options that several commands share, so that they are spelled alike everywhere.
#pragma once

#include "cli/console.h"
#include "cli/parser.h"
#include "cli/reports.h"
#include "race/race.h"

namespace runoff::cli {

inline constexpr double max_budget_s = 1e6;
inline constexpr int64_t max_timed_calls = 10'000'000;

// MODEL, --weights, --opset and --shape.
void add_model_options(Options& options, SubjectOptions& subject);
// Those without MODEL.
void add_build_options(Options& options, SubjectOptions& subject);
// --input and --seed.
void add_input_options(Options& options, SubjectOptions& subject);
// --task, and an option for each other setting.
void add_processing_options(Options& options, SubjectOptions& subject);
void add_worker_options(Options& options, std::optional<int>& threads,
                        std::optional<double>& timeout_s);
// --time, --runs, --warmup and --boundary.
void add_timing_options(Options& options, RaceOptions& race);
// --require, --prefer, --tie and --allow-precision.
void add_verdict_options(Options& options, RaceOptions& race);
void add_json_option(Options& options, JsonTarget& json);

// A command that ends in a result: bench, capacity, check or export.
struct RaceCommand {
  RaceOptions race;
  JsonTarget json;
  ReportTargets reports;
  std::function<Result(const RaceOptions&, Progress&)> job = run_race;

  // All but -o and those of timing. They end in the section on output.
  void add_options(Options& options);
  // The same without those of the model.
  void add_race_options(Options& options);
  void check_targets() const;
  // Runs it, and prints and writes the result.
  Result run(const std::vector<std::string>& arguments) const;
};

// A whole `runoff bench` command line, which a suite makes for each race.
RaceOptions parse_bench(const std::vector<std::string>& arguments);
Result run_bench(const std::vector<std::string>& arguments, Progress& progress);

// Throws InputError unless all can be written, and none is a file that the command reads.
void check_targets(const JsonTarget& json, const ReportTargets& reports,
                   const SubjectOptions& subject, const std::vector<std::string>& runtimes);

// Throws InputError if the option's file is one that the command reads.
void protect_inputs(const std::string& option, const std::string& file,
                    const SubjectOptions& subject, const std::vector<std::string>& runtimes = {});

}  // namespace runoff::cli
