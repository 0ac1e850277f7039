#include <set>
#include <utility>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/reports.h"
#include "os/environment.h"
#include "report/pages.h"
#include "report/terminal.h"
#include "report/training_page.h"

namespace runoff::cli {
namespace {

constexpr const char* examples = R"(
  runoff report result.json -o report.html
  runoff report result.json profile.json capacity.json -o report.html
  runoff report desktop.json jetson.json --statistic percentiles -o table.tex
  runoff report edge-vision-results/ --format md)";

struct ReportCommand {
  std::vector<std::string> paths;
  Statistic statistic = Statistic::mean;
  ReportTargets reports;

  // A file that is named twice, or also lies in a folder that is named, counts once.
  std::vector<StoredResult> read() const {
    std::vector<StoredResult> results;
    std::set<Path> seen;
    for (const std::string& path : paths) {
      const std::set<Path> earlier = seen;
      for (StoredResult& stored : read_results(path)) {
        const Path file = os::resolved(stored.file);
        seen.insert(file);
        if (!earlier.contains(file)) {
          results.push_back(std::move(stored));
        }
      }
    }
    return results;
  }

  std::optional<Page> page_of_training() const {
    if (paths.size() != 1 || !os::is_file(paths[0])) {
      return std::nullopt;
    }
    const os::MappedFile file(paths[0]);
    const std::string_view json = as_text(file.bytes());
    return json.size() <= max_result_bytes && training::is_training_record(json)
               ? std::optional(training_page(training::parse_record(json, paths[0]), false))
               : std::nullopt;
  }

  int run() {
    for (const std::string& typed : std::exchange(paths, {})) {
      std::ranges::copy(os::expand_wildcards(typed), std::back_inserter(paths));
    }
    reports.require_writable(paths);
    if (const std::optional<Page> page = page_of_training()) {
      reports.empty() ? print(stdout, to_terminal(*page, style_of(stdout)))
                      : reports.write({*page});
      return exit_done;
    }
    const std::vector<StoredResult> results = read();
    const Style style = style_of(stdout);
    if (!reports.empty()) {
      reports.write({report_page(results, statistic), &results});
    } else if (results.size() == 1 && !results[0].profile) {
      print(stdout, render_result(results[0].result, style));
    } else {
      print(stdout, to_terminal(report_page(results, statistic), style));
    }
    return exit_done;
  }
};

Action define(Options& options) {
  const auto command = std::make_shared<ReportCommand>();
  options.add_required({"RESULT", "", "Files from --json, or folders of them"}, command->paths);
  options.section("Output");
  command->reports.add_option(options);
  command->reports.add_more_options(options);
  add_statistic_option(options, command->statistic);
  return [command](const std::vector<std::string>& /*arguments*/) { return command->run(); };
}

}  // namespace

Command report_command() {
  return {"report", "HTML, Markdown, CSV, LaTeX or SVG from one or many results", examples, define};
}

}  // namespace runoff::cli
