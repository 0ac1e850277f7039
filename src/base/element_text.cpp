#include "base/element_text.h"

#include <cmath>

#include "base/text.h"

namespace runoff {

std::string element_text(const Tensor& tensor, int64_t index) {
  if (is_floating(tensor.dtype())) {
    const auto value = tensor.at<double>(index);
    return std::isnan(value) ? "NaN" : text("{:.6g}", value);
  }
  return tensor.dtype() == DType::uint64 ? std::to_string(tensor.at<uint64_t>(index))
                                         : std::to_string(tensor.at<int64_t>(index));
}

}  // namespace runoff
