// What a model holds, as `runoff inspect` shows it.
#pragma once

#include "graph/survey.h"

namespace runoff {

struct Inspection {
  std::string model;
  std::string file;
  // With its external weights.
  uint64_t file_bytes = 0;
  std::vector<std::string> data_files;
  int64_t ir_version = 0;
  std::map<std::string, int64_t> opsets;
  std::string producer;
  std::map<std::string, std::string> metadata;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  Survey survey;
  std::vector<std::string> native_lacks;
  std::vector<std::string> warnings;
  // As in engine::Support.
  std::string native_refusal;
  bool native_checked = false;
};

std::string inspection_json(const Inspection& inspection);

}  // namespace runoff
