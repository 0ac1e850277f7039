// A tensor's values as a JSON list. A general parser would take 16 bytes and ten times as long for
// each, and refuse the NaN and Infinity that servers write.
#pragma once

#include "base/tensor.h"

namespace runoff::kserve {

inline constexpr const char* list_mark = "list";

// A body's JSON, with each tensor's `data` replaced by [{"list": INDEX}].
struct Outline {
  std::string json;
  std::vector<std::string_view> lists;
};

// Throws InputError past the limits on nesting and size.
Outline cut_out_values(std::string_view document);

// The list may be flat or nested. Some servers write NaN as null, which `null_is_nan` allows.
Tensor parse_values(std::string_view list, const TensorType& type, bool null_is_nan);
// A flat list, with enough digits to give back every bit.
void append_values(const Tensor& tensor, std::string& document);

}  // namespace runoff::kserve
