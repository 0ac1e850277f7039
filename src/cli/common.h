// Options that several commands share, so that they are spelled alike everywhere.
#pragma once

#include "cli/console.h"
#include "cli/parser.h"
#include "race/race.h"

namespace runoff::cli {

inline constexpr double max_budget_s = 1e6;

// MODEL, --weights, --opset and --shape.
void add_model_options(Options& options, SubjectOptions& subject);
// --input and --seed.
void add_input_options(Options& options, SubjectOptions& subject);
// --task, and an option for each other setting.
void add_processing_options(Options& options, SubjectOptions& subject);
void add_worker_options(Options& options, std::optional<int>& threads,
                        std::optional<double>& timeout_s);
// --require, --prefer, --tie and --allow-precision.
void add_verdict_options(Options& options, RaceOptions& race);
void add_json_option(Options& options, JsonTarget& json);

// A command that ends in a result: bench, capacity, check or export.
struct RaceCommand {
  RaceOptions race;
  JsonTarget json;
  std::function<Result(const RaceOptions&, Progress&)> job = run_race;

  // All but those of timing.
  void add_options(Options& options);
  // Runs it, and prints and writes the result.
  Result run(const std::vector<std::string>& arguments) const;
};

// Throws InputError if the option's file is one that the command reads.
void protect_inputs(const std::string& option, const std::string& file,
                    const SubjectOptions& subject, const std::vector<std::string>& runtimes = {});

}  // namespace runoff::cli
