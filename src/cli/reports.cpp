#include "cli/reports.h"

#include <set>

#include "cli/console.h"

namespace runoff::cli {
namespace {

void write_file(const Path& file, const std::string& content) {
  os::write_atomically(file, content);
  print(stderr, text("Wrote {}.\n", printable(file.string())));
}

}  // namespace

void add_statistic_option(Options& options, Statistic& statistic) {
  options.add({"--statistic", "NAME",
               "In the tables of many results: mean (default), percentiles, p50,\np95 or p99"},
              [&statistic](const std::string& name) { statistic = parse_statistic(name); });
}

void ReportTargets::add_option(Options& options) {
  options.add_repeatable(
      {"-o,--output", "FILE", "Write a report: .html, .md, .csv, .tex or .svg; repeatable"},
      files_);
}

void ReportTargets::add_more_options(Options& options) {
  options.add({"--format", "FORMAT", "One of those, whatever the name; without -o, to stdout"},
              format_);
  options.add({"--charts", "DIR", "Save each chart there as SVG"}, charts_folder_);
}

const ReportFormat& ReportTargets::format_of(const std::string& file) const {
  const std::string extension = Path(file).extension().string().erase(0, 1);
  const ReportFormat* format = find_report_format(format_.empty() ? extension : format_);
  if (format == nullptr) {
    throw InputError("{} names no format of report; the formats are {}{}",
                     format_.empty() ? "the extension of -o " + file : "--format " + format_,
                     report_format_names(), extension == "json" ? ", and --json writes JSON" : "");
  }
  return *format;
}

void ReportTargets::require_writable(const std::vector<std::string>& others) const {
  std::set<Path> taken;
  for (const std::string& other : others) {
    if (!other.empty() && other != "-") {
      taken.insert(os::resolved(other));
    }
  }
  if (!format_.empty()) {
    format_of("");
  }
  for (const std::string& file : files_) {
    format_of(file);
    if (file == "-") {
      continue;
    }
    if (!taken.insert(os::resolved(file)).second) {
      throw InputError("-o would overwrite {}, which this command also uses; choose another name",
                       file);
    }
    os::require_writable(file);
  }
  std::error_code error;
  if (!charts_folder_.empty()) {
    std::filesystem::create_directories(charts_folder_, error);
  }
  if (error) {
    throw InputError("cannot make {}: {}; give --charts another folder", charts_folder_,
                     error.message());
  }
}

void ReportTargets::write(const Report& report) const {
  std::exception_ptr failure;
  for (const std::string& file :
       files_.empty() && !format_.empty() ? std::vector<std::string>{"-"} : files_) {
    try {
      const std::string content = format_of(file).write(report);
      file == "-" ? print(stdout, content) : write_file(file, content);
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
  if (!charts_folder_.empty()) {
    for (const auto& [name, content] : chart_files(report.page)) {
      write_file(Path(charts_folder_) / name, content);
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void ReportTargets::write_result(const std::function<std::string()>& document) const {
  if (!empty()) {
    const std::vector<StoredResult> results = parse_results(document(), "the result");
    write({report_page(results, Statistic::mean), &results});
  }
}

}  // namespace runoff::cli
