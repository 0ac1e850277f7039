#include "result/regression.h"

#include "result/json.h"

namespace runoff {
namespace {

// "the speed of openvino".
std::vector<std::string> graded(const Regression& regression, Grade grade) {
  std::vector<std::string> found;
  for (const ComparedPair& pair : regression.pairs) {
    for (const Check& check : pair.checks) {
      if (check.grade == grade) {
        found.push_back(text("the {} of {}{}{}", check.aspect, check.name,
                             regression.pairs.size() > 1 ? " for " + pair.title : "",
                             check.ratio && grade == Grade::regression
                                 ? text(" ({:+.0f}%)", 100 * (*check.ratio - 1))
                                 : ""));
      }
    }
  }
  constexpr size_t most_listed = 6;
  if (const size_t count = found.size(); count > most_listed + 1) {
    found.resize(most_listed);
    found.push_back(text("{} more", count - most_listed));
  }
  return found;
}

Document pair_json(const ComparedPair& pair) {
  Document json = {{"title", pair.title},
                   {"changes", Document::array()},
                   {"checks", Document::array()},
                   {"notes", pair.notes},
                   {"warnings", pair.warnings}};
  for (const Change& change : pair.changes) {
    json["changes"].push_back(
        {{"what", change.what}, {"old", change.before}, {"new", change.after}});
  }
  for (const Check& check : pair.checks) {
    json["checks"].push_back({{"name", check.name},
                              {"aspect", check.aspect},
                              {"old", check.before},
                              {"new", check.after},
                              {"grade", grade_name(check.grade)},
                              {"reason", check.reason},
                              {"ratio", or_null(check.ratio)},
                              {"low", or_null(check.low)},
                              {"high", or_null(check.high)},
                              {"margin", or_null(check.margin)},
                              {"controls", check.controls}});
  }
  return json;
}

}  // namespace

const char* grade_name(Grade grade) {
  static constexpr std::array names{"better", "ok", "suspect", "cannot judge", "regression"};
  return names.at(static_cast<size_t>(grade));
}

bool Regression::has_failed() const {
  return !graded(*this, Grade::regression).empty() || !graded(*this, Grade::cannot_judge).empty();
}

std::string Regression::verdict() const {
  std::vector<std::string> sentences;
  const auto add = [&](const char* opening, Grade grade) {
    if (const std::vector<std::string> found = graded(*this, grade); !found.empty()) {
      sentences.push_back(text("{} {}.", opening, list_in_words(found)));
    }
  };
  add("Regression in", Grade::regression);
  add("Cannot judge", Grade::cannot_judge);
  if (sentences.empty()) {
    sentences.emplace_back("No regression was shown.");
  }
  add("Look again at", Grade::suspect);
  return join(sentences, " ");
}

std::string regression_json(const Regression& regression) {
  Document json = {{"schema", result_schema},
                   {"kind", "comparison"},
                   {"runoff_version", RUNOFF_VERSION},
                   {"old", regression.old_name},
                   {"new", regression.new_name},
                   {"live", regression.live},
                   {"passed", !regression.has_failed()},
                   {"text", regression.verdict()},
                   {"pairs", Document::array()}};
  for (const ComparedPair& pair : regression.pairs) {
    json["pairs"].push_back(pair_json(pair));
  }
  return pretty_json(json);
}

}  // namespace runoff
