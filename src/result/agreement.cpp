#include "result/agreement.h"

#include "result/json.h"

namespace runoff {
namespace {

Document scores_json(const std::vector<Score>& scores) {
  Document json = Document::object();
  for (const Score& score : scores) {
    json[score.key] = score.value;
  }
  return json;
}

}  // namespace

void to_json(Document& json, const Agreement& agreement) {
  json = {{"inputs", agreement.inputs},
          {"agreement", scores_json(agreement.scores)},
          {"threshold", or_null(agreement.threshold)},
          {"worst", Document::array()},
          {"labelled", agreement.labelled},
          {"accuracy", scores_json(agreement.accuracy)}};
  for (const WorstInput& input : agreement.worst) {
    json["worst"].push_back(
        {{"input", input.name}, {"agreement", input.agreement}, {"detail", input.detail}});
  }
}

}  // namespace runoff
