// The forms that a report takes. Each is in the file of its name.
#pragma once

#include "report/page.h"
#include "result/stored.h"

namespace runoff {

struct Report {
  Page page;
  // CSV is made from the figures themselves, unrounded. Without results it holds the page's tables.
  const std::vector<StoredResult>* results = nullptr;
};

struct ReportFormat {
  // The first is its name too.
  std::vector<std::string> extensions;
  std::string (*write)(const Report& report);
};

// By a name or an extension, such as "md". Nothing if there is none.
const ReportFormat* find_report_format(const std::string& name);
// "html, md, csv, tex and svg".
std::string report_format_names();

std::string to_html(const Report& report);
std::string to_markdown(const Report& report);
std::string to_csv(const Report& report);
// One cell of it.
std::string csv_text(const std::string& words);
std::string to_latex(const Report& report);
// Throws Error if the page has no chart.
std::string to_svg(const Report& report);
std::string to_terminal(const Page& page, const Style& style);

// Each chart as a file of its own: a name that is safe to use, and the content.
std::vector<std::pair<std::string, std::string>> chart_files(const Page& page);

}  // namespace runoff
