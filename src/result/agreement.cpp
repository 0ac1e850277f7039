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

std::string score_title(const std::string& key, bool against_labels) {
  if (key == "top1" || key == "top5") {
    return text("top-{} {}", key.back(), against_labels ? "accuracy" : "agreement");
  }
  static const std::map<std::string, std::string> titles = {
      {"boxes_matched", "boxes matched"}, {"box_iou", "their IoU"},
      {"mask_iou", "mask IoU"},           {"pixels", "pixels alike"},
      {"cosine", "mean cosine"},          {"least_cosine", "least cosine"}};
  return titles.contains(key) ? titles.at(key) : key;
}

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
