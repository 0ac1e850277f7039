#include "report/predictions.h"

#include <algorithm>

#include "report/table.h"
#include "result/json.h"
#include "workload/sheets/schema.h"
#include "workload/tasks/classes.h"

namespace runoff {
namespace {

constexpr int predictions_schema = 1;
constexpr size_t most_listed_features = 6;
constexpr size_t longest_class_name = 50;

std::span<const Guess> best_guesses(const Processing& processing, const Prediction& prediction) {
  return std::span(prediction.guesses)
      .first(std::min<size_t>(processing.outputs.top_k, prediction.guesses.size()));
}

// The share of the pixels that each class has, the largest first.
std::vector<Guess> class_shares(const Mask& mask) {
  std::vector<size_t> counts(size_t{1} + std::ranges::max(mask.classes));
  for (const uint16_t index : mask.classes) {
    ++counts[index];
  }
  std::vector<Guess> shares;
  for (int64_t index = 0; index < std::ssize(counts); ++index) {
    if (counts[index] > 0) {
      shares.push_back(
          {index, static_cast<float>(counts[index]) / static_cast<float>(mask.classes.size())});
    }
  }
  std::ranges::stable_sort(shares, std::greater(), &Guess::score);
  return shares;
}

std::string embedding_text(const std::vector<float>& embedding) {
  std::vector<std::string> values;
  for (size_t index = 0; index < std::min(embedding.size(), most_listed_features); ++index) {
    values.push_back(text("{:.4f}", embedding[index]));
  }
  return text("{}: {}{}", counted(std::ssize(embedding), "value"), join(values, ", "),
              embedding.size() > most_listed_features ? ", ..." : "");
}

// With the digits that the float has, and no more.
Document number(float value) {
  return std::isfinite(value) ? Document::parse(text("{}", value)) : Document();
}

Document guess_json(const Processing& processing, const Guess& guess, const char* key) {
  return {{"class", guess.class_index},
          {"name", class_name(processing, guess.class_index)},
          {key, number(guess.score)}};
}

}  // namespace

std::string render_prediction(const Processing& processing, const Item& item,
                              const Prediction& prediction, const Style& style) {
  const auto name = [&](int64_t index) {
    return one_line(class_name(processing, index), longest_class_name);
  };
  const std::string heading = style.paint(one_line(item.name, style.columns), Tone::strong) + "\n";
  if (processing.task == Task::embed) {
    return heading + style.paragraph(embedding_text(prediction.embedding), Tone::plain, "  ");
  }
  if (processing.task == Task::detect && prediction.boxes.empty()) {
    return heading +
           style.paragraph(text("no box scores above {:g}", processing.outputs.confidence),
                           Tone::faint, "  ");
  }
  Table table({{"", Align::right}, {""}, {""}});
  for (const Guess& guess : best_guesses(processing, prediction)) {
    table.add({{text("{:.3f}", guess.score)}, {name(guess.class_index)}});
  }
  for (const Box& box : prediction.boxes) {
    const Area& area = box.area;
    table.add({{text("{:.3f}", box.score)},
               {name(box.class_index)},
               {text("x {:.0f} to {:.0f}, y {:.0f} to {:.0f}", area.left, area.right, area.top,
                     area.bottom)}});
  }
  if (processing.task == Task::segment) {
    for (const Guess& share : class_shares(prediction.mask)) {
      table.add({{text("{:.1f}%", 100 * share.score)}, {name(share.class_index)}});
    }
  }
  return heading + table.render(style);
}

std::string prediction_json(const Processing& processing, const Item& item,
                            const Prediction& prediction) {
  Document list = Document::array();
  for (const Guess& guess : best_guesses(processing, prediction)) {
    list.push_back(guess_json(processing, guess, "score"));
  }
  for (const Box& box : prediction.boxes) {
    const Area& area = box.area;
    list.push_back(guess_json(processing, {box.class_index, box.score}, "score"));
    list.back()["box"] = {number(area.left), number(area.top), number(area.right),
                          number(area.bottom)};
  }
  if (processing.task == Task::segment) {
    for (const Guess& share : class_shares(prediction.mask)) {
      list.push_back(guess_json(processing, share, "share"));
    }
  }
  for (const float value : prediction.embedding) {
    list.push_back(number(value));
  }
  const char* key = processing.task == Task::detect  ? "boxes"
                    : processing.task == Task::embed ? "embedding"
                                                     : "classes";
  return compact_json({{"input", item.name}, {key, list}});
}

std::string row_prediction_json(const Processing& processing, const Prepared& row,
                                const TensorSet& outputs) {
  const std::vector<float> values = outputs.at(0).tensor.to_vector<float>();
  const bool classifies = processing.task == Task::classify;
  const std::vector<TableSchema::Target>& targets = processing.table->targets;
  Document each = Document::object();
  for (size_t index = 0; index < values.size(); ++index) {
    each[classifies ? class_name(processing, static_cast<int64_t>(index))
                    : targets.at(index).name] = number(values[index]);
  }
  if (!classifies) {
    return compact_json({{"prediction", values.size() == 1 ? each.front() : each}});
  }
  const Guess best = postprocess(processing, row, outputs).at(0).guesses.at(0);
  return compact_json(
      {{"prediction", class_name(processing, best.class_index)}, {"probabilities", each}});
}

std::string predictions_json(const Processing& processing, const std::vector<std::string>& lines) {
  return text("{{\"schema\": {}, \"task\": \"{}\", \"predictions\": [\n{}\n]}}\n",
              predictions_schema, task_name(processing.task), join(lines, ",\n"));
}

}  // namespace runoff
