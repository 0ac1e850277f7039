#include "report/formats/formats.h"

#include <algorithm>

namespace runoff {
namespace {

const std::vector<ReportFormat>& report_formats() {
  static const std::vector<ReportFormat> formats = {{{"html", "htm"}, to_html},
                                                    {{"md", "markdown"}, to_markdown},
                                                    {{"csv"}, to_csv},
                                                    {{"tex", "latex"}, to_latex},
                                                    {{"svg"}, to_svg}};
  return formats;
}

}  // namespace

const ReportFormat* find_report_format(const std::string& name) {
  for (const ReportFormat& format : report_formats()) {
    if (std::ranges::count(format.extensions, lower(name)) != 0) {
      return &format;
    }
  }
  return nullptr;
}

std::string report_format_names() {
  std::vector<std::string> names;
  for (const ReportFormat& format : report_formats()) {
    names.push_back(format.extensions[0]);
  }
  return list_in_words(names);
}

}  // namespace runoff
