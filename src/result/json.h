// JSON as runoff writes it for users.
#pragma once

#include <nlohmann/json.hpp>

#include "result/result.h"

namespace runoff {

using Document = nlohmann::ordered_json;

template <class T>
Document or_null(const std::optional<T>& value) {
  return value ? Document(*value) : Document();
}

Document machine_json(const os::Machine& machine, const std::vector<std::string>& cpu_features);
Document workload_json(const WorkloadRecord& workload);
Document placement_json(const Contestant& row);
Document latency_json(const std::optional<Latency>& measured);
Document capacity_json(const Capacity& capacity);
// How a point is set up.
Document setup_json(const LoadPoint& point);

// Throws InputError, without the file's name, unless the text has the outline of a result, a
// profile or a suite's results, in a schema that this version reads.
Document parse_document(std::string_view json);

// On one line. Broken UTF-8 is replaced.
std::string compact_json(const Document& document);
// Indented, but with each list of plain values on one line, since a result holds long ones.
std::string pretty_json(const Document& document);

}  // namespace runoff
