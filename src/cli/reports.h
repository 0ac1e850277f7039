// The -o option: reports, each in the format of its extension.
#pragma once

#include "cli/parser.h"
#include "report/formats/formats.h"
#include "report/pages.h"

namespace runoff::cli {

void add_statistic_option(Options& options, Statistic& statistic);

class ReportTargets {
 public:
  void add_option(Options& options);
  void add_file(const std::string& file) { files_.push_back(file); }
  // --format and --charts.
  void add_more_options(Options& options);

  const std::vector<std::string>& files() const { return files_; }
  bool empty() const { return files_.empty() && charts_folder_.empty() && format_.empty(); }
  // Before the work starts, so that none is lost to a bad path. Throws InputError, also if a file
  // is among the `others` that the command reads or writes.
  void require_writable(const std::vector<std::string>& others) const;

  // Tries all, even if one fails.
  void write(const Report& report) const;
  // From the text of a result, so that it is the report that `runoff report` would make of it.
  void write_result(const std::function<std::string()>& document) const;

 private:
  const ReportFormat& format_of(const std::string& file) const;

  std::vector<std::string> files_;
  std::string format_;
  std::string charts_folder_;
};

}  // namespace runoff::cli
