// What each command prints for people.
#pragma once

#include "report/style.h"
#include "result/checkup.h"
#include "result/inspection.h"
#include "result/result.h"

namespace runoff {

std::string render_result(const Result& result, const Style& style);
std::string render_capacity(const Result& result, const Style& style);
// The part of a result on task-level parity, with an empty line after it; or "".
std::string render_agreement(const Result& result, const Style& style);
std::string render_inspection(const Inspection& inspection, const Style& style);
std::string render_checkup(const Checkup& checkup, const Style& style);
// Each output's type and range, and the values of a small one.
std::string render_outputs(const TensorSet& outputs, const Style& style);

// "AMD EPYC (AVX2)".
std::string describe_cpu(const os::Machine& machine, const std::vector<std::string>& features);

}  // namespace runoff
