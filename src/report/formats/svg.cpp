#include "report/charts/svg.h"

#include "report/formats/formats.h"

namespace runoff {
namespace {

std::vector<Chart> charts_of(const Page& page) {
  std::vector<Chart> found;
  for (const Block& block : page.blocks) {
    if (const auto* chart = std::get_if<Chart>(&block)) {
      found.push_back(*chart);
    }
  }
  return found;
}

}  // namespace

std::string to_svg(const Report& report) {
  const std::vector<Chart> found = charts_of(report.page);
  if (found.empty()) {
    throw Error("this report has no chart to save as SVG; choose another format");
  }
  return charts::svg_of(found);
}

std::vector<std::pair<std::string, std::string>> chart_files(const Page& page) {
  std::vector<std::pair<std::string, std::string>> files;
  for (const Chart& chart : charts_of(page)) {
    files.emplace_back(text("{:02}-{}.svg", files.size() + 1, safe_file_name(lower(chart.title))),
                       charts::svg_of(std::vector{chart}));
  }
  return files;
}

}  // namespace runoff
