#include <algorithm>

#include "cli/commands.h"
#include "cli/common.h"
#include "race/compare/duel.h"
#include "race/compare/gate.h"

namespace runoff::cli {
namespace {

constexpr double max_margin_percent = 1000;

constexpr const char* examples = R"(
  runoff compare old.onnx new.onnx -r onnxruntime           two models, raced side by side
  runoff compare before.json after.json -o comparison.md    two results
  runoff compare baseline/ edge-vision-results/             two runs of a suite)";

// All other options steer a race.
void require_no_race_options(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (name.starts_with('-') && !name.starts_with("-o") &&
        !contains(" - -- --output --json --margin ", " " + name + " ")) {
      throw InputError("{} applies to two models, and these are results; leave it out", name);
    }
  }
}

struct CompareCommand : RaceCommand {
  DuelOptions duel;

  Regression compare(const std::vector<std::string>& arguments) {
    const std::string& old_name = race.subject.model;
    Regression regression{old_name, duel.new_model, !names_results(old_name)};
    if (regression.live == names_results(duel.new_model)) {
      throw InputError("one of {} and {} is a result and the other a model; give two of a kind",
                       old_name, duel.new_model);
    }
    if (regression.live) {
      ConsoleProgress progress;
      duel.race = race;
      regression.pairs = {run_duel(duel, progress)};
    } else {
      require_no_race_options(arguments);
      const std::vector<StoredResult> before = read_results(old_name);
      const std::vector<StoredResult> after = read_results(duel.new_model);
      for (const auto* results : {&before, &after}) {
        for (const StoredResult& stored : *results) {
          protect_inputs("--json", json.name, {.weights = stored.file});
        }
      }
      regression.pairs = compare_stored(before, after, duel.margin);
    }
    return regression;
  }

  int gate(const std::vector<std::string>& arguments) {
    check_targets();
    SubjectOptions new_subject = race.subject;
    new_subject.model = duel.new_model;
    protect_inputs("--json", json.name, new_subject);
    const Regression regression = compare(arguments);
    const Page page = regression_page(regression);
    json.publish([&](const Style& style) { return to_terminal(page, style); },
                 [&] { return regression_json(regression); });
    reports.write({page});
    return regression.has_failed() ? exit_check_failed : exit_done;
  }
};

Action define(Options& options) {
  const auto command = std::make_shared<CompareCommand>();
  options.add_required({"OLD", "", "A model, a result, or a folder of results"},
                       command->race.subject.model);
  options.add_required({"NEW", "", "Another of the same kind"}, command->duel.new_model);
  options.section("Gate");
  options.add_positive(
      {"--margin", "PERCENT",
       text(
           "How much slower is a regression (default {:g} for models; for results,\n{:g} against a "
           "control and {:g} without)",
           100 * live_margin, 100 * controlled_margin, 100 * wide_margin)},
      max_margin_percent, [command](double percent) { command->duel.margin = percent / 100; });
  options.add_flag({"--same-outputs", "", "The new model must give the old one's outputs"},
                   command->duel.same_outputs);
  options.section("Two models");
  add_build_options(options, command->race.subject);
  command->add_race_options(options);
  command->reports.add_option(options);
  add_timing_options(options, command->race);
  return [command](const std::vector<std::string>& arguments) { return command->gate(arguments); };
}

}  // namespace

Command compare_command() {
  return {"compare", "A regression gate: exits 1 if the new model or result is worse", examples,
          define};
}

}  // namespace runoff::cli
