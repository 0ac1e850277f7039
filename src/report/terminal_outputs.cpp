#include <algorithm>
#include <cmath>

#include "base/element_text.h"
#include "report/table.h"
#include "report/terminal.h"

namespace runoff {
namespace {

constexpr int64_t most_listed_values = 16;
constexpr int64_t most_listed_rows = 32;

std::string list_values(const Tensor& tensor) {
  std::vector<std::string> values;
  for (int64_t index = 0; index < tensor.size(); ++index) {
    values.push_back(element_text(tensor, index));
  }
  return values.empty() ? "empty" : join(values, ", ");
}

std::string summarise(const Tensor& tensor) {
  const int64_t count = tensor.size();
  std::optional<int64_t> least;
  std::optional<int64_t> most;
  int64_t finite = 0;
  double sum = 0;
  for (int64_t index = 0; index < count; ++index) {
    const auto value = tensor.at<double>(index);
    if (std::isfinite(value)) {
      least = !least || value < tensor.at<double>(*least) ? index : *least;
      most = !most || value > tensor.at<double>(*most) ? index : *most;
      sum += value;
      ++finite;
    }
  }
  if (!least || !most) {
    return "NaN or infinite everywhere";
  }
  return text("{} to {}, mean {:.6g}{}", element_text(tensor, *least), element_text(tensor, *most),
              sum / static_cast<double>(finite),
              finite == count ? "" : text("; {} NaN or infinite", count - finite));
}

// A classifier's answers, if that is what the rows are.
std::string largest_in_rows(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  if (!is_floating(tensor.dtype()) || shape.size() != 2 || shape[1] < 2 || shape[0] == 0 ||
      shape[0] > most_listed_rows) {
    return "";
  }
  std::vector<std::string> places;
  for (int64_t row = 0; row < shape[0]; ++row) {
    const std::vector<double> values = tensor.rows(row, 1).to_vector<double>();
    const bool has_nan = std::ranges::any_of(values, [](double v) { return std::isnan(v); });
    places.push_back(has_nan ? "NaN"
                             : std::to_string(std::ranges::max_element(values) - values.begin()));
  }
  return "\nargmax: " + join(places, ", ");
}

}  // namespace

std::string render_outputs(const TensorSet& outputs, const Style& style) {
  Table table({{""}, {""}});
  for (const auto& [name, tensor] : outputs) {
    const std::string values =
        tensor.size() <= most_listed_values ? list_values(tensor) : summarise(tensor);
    table.add({{name, Tone::strong}, {tensor.type().describe()}},
              {values + largest_in_rows(tensor)});
  }
  return table.render(style);
}

}  // namespace runoff
