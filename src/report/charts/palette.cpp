#include "report/charts/palette.h"

#include <array>
#include <map>

namespace runoff::charts {

// Okabe and Ito's colours, and for the rarer runtimes some of Paul Tol's. Both sets were made for
// colour-blind readers. Every mark is named as well.
Pen runtime_pen(const std::string& runtime, size_t variant) {
  static const std::map<std::string, std::string> colours = {
      {"native", "#0072b2"},   {"onnxruntime", "#e69f00"},
      {"openvino", "#009e73"}, {"torch", "#d55e00"},
      {"tensorrt", "#cc79a7"}, {"remote", "#56b4e9"},
      {"litert", "#999933"},   {"tensorflow", "#aa4499"},
      {"mlnet", "#88ccee"},    {"onnxruntime-csharp", "#ddcc77"}};
  static constexpr std::array opacities{1.0, 0.65, 0.42, 0.8};
  static constexpr std::array dashes{"", "6 3", "2 3", "8 3 2 3"};
  const auto found = colours.find(runtime);
  return {found == colours.end() ? "#8a8f98" : found->second,
          opacities.at(variant % opacities.size()), dashes.at(variant % dashes.size())};
}

}  // namespace runoff::charts
