// Task-level parity: how far a contestant's predictions agree with the reference's and the labels.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace runoff {

// At most 1, which is best.
struct Score {
  // In the result, as "top1"; and for people, as "top-1 agreement".
  std::string key;
  std::string title;
  double value = 0;
};

std::string score_title(const std::string& key, bool against_labels);

struct WorstInput {
  std::string name;
  double agreement = 0;
  // What each side predicted.
  std::string detail;
};

struct Agreement {
  int64_t inputs = 0;
  // Against the reference. The first is the one that can decide. Empty if there is nothing to judge
  // by, as in the reference's own row.
  std::vector<Score> scores;
  // Set if the first score decides the row's parity.
  std::optional<double> threshold;
  // The worst first.
  std::vector<WorstInput> worst;

  int64_t labelled = 0;
  // Against the labels.
  std::vector<Score> accuracy;
};

void to_json(nlohmann::ordered_json& json, const Agreement& agreement);

}  // namespace runoff
