#include "training/record.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_depth.h"

namespace runoff::training {
namespace {

using Json = nlohmann::ordered_json;

constexpr int record_schema = 1;

// NaN is written as null.
double figure(const Json& object, const char* key) {
  return object.contains(key) && object.at(key).is_number() ? object.at(key).get<double>() : NAN;
}

Json metrics_json(const Metrics& metrics) {
  if (!metrics.confusion.empty() || !std::isnan(metrics.accuracy)) {
    return {{"accuracy", metrics.accuracy},
            {"balanced_accuracy", metrics.balanced_accuracy},
            {"auc", metrics.auc},
            {"confusion", metrics.confusion}};
  }
  Json document = Json::object();
  double total = 0;
  for (const TargetMetrics& target : metrics.targets) {
    total += target.r2;
    document["r2"] = total / static_cast<double>(metrics.targets.size());
    document["targets"].push_back(
        {{"name", target.name}, {"r2", target.r2}, {"rmse", target.rmse}, {"mae", target.mae}});
  }
  return document;
}

Metrics parse_metrics(const Json& document, size_t classes) {
  Metrics metrics{.accuracy = figure(document, "accuracy"),
                  .balanced_accuracy = figure(document, "balanced_accuracy"),
                  .auc = figure(document, "auc"),
                  .confusion = document.value("confusion", std::vector<std::vector<int64_t>>())};
  for (const Json& target : document.value("targets", Json::array())) {
    metrics.targets.push_back(
        {target.at("name"), figure(target, "r2"), figure(target, "rmse"), figure(target, "mae")});
  }
  for (const std::vector<int64_t>& row : metrics.confusion) {
    if (row.size() != classes || metrics.confusion.size() != classes) {
      throw InputError("its confusion matrix does not fit its classes");
    }
  }
  return metrics;
}

}  // namespace

std::string record_json(const TrainingRecord& record) {
  Json document{{"kind", "training"},
                {"schema", record_schema},
                {"data", record.data},
                {"model", record.model},
                {"task", record.classes.empty() ? "regression" : "classification"},
                {"classes", record.classes},
                {"training_examples", record.training_examples},
                {"held_out_examples", record.held_out_examples},
                {"parameters", record.parameters},
                {"choices", Json::object()},
                {"notes", record.notes},
                {"metrics", metrics_json(record.metrics)},
                {"kept_epoch", record.kept_epoch},
                {"chosen_by_held_out", record.is_chosen_by_held_out},
                {"load_s", record.load_s},
                {"train_s", record.train_s},
                {"examples_per_s", record.examples_per_s},
                {"epochs", Json::array()}};
  for (const auto& [name, choice] : record.choices) {
    document["choices"][name] = choice;
  }
  for (const Epoch& epoch : record.epochs) {
    document["epochs"].push_back({{"loss", epoch.loss}, {"held_out_loss", epoch.held_out_loss}});
  }
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

bool is_training_record(std::string_view json) {
  return contains(json, "\"held_out_examples\"") && contains(json, "\"kept_epoch\"");
}

TrainingRecord parse_record(std::string_view json, const std::string& name) {
  constexpr int deepest = 16;
  constexpr size_t most_members = 1000;
  try {
    if (is_nested_past(json, deepest) || has_object_past(json, most_members)) {
      throw InputError("it is nested too deeply, or has too many fields");
    }
    const Json document = Json::parse(json);
    if (figure(document, "schema") > record_schema) {
      throw InputError("a later runoff wrote it");
    }
    TrainingRecord record{.data = document.at("data"),
                          .model = document.at("model"),
                          .notes = document.at("notes"),
                          .classes = document.at("classes")};
    const auto count = [&](const char* key) {
      const double value = figure(document, key);
      return value >= 0 && value < 1e18 ? static_cast<int64_t>(value) : 0;
    };
    record.training_examples = count("training_examples");
    record.held_out_examples = count("held_out_examples");
    record.parameters = count("parameters");
    record.kept_epoch = count("kept_epoch");
    record.is_chosen_by_held_out = document.at("chosen_by_held_out");
    record.metrics = parse_metrics(document.at("metrics"), record.classes.size());
    record.load_s = figure(document, "load_s");
    record.train_s = figure(document, "train_s");
    record.examples_per_s = figure(document, "examples_per_s");
    for (const auto& entry : document.at("choices").items()) {
      record.choices.emplace_back(entry.key(), entry.value().get<std::string>());
    }
    for (const Json& epoch : document.at("epochs")) {
      record.epochs.push_back({figure(epoch, "loss"), figure(epoch, "held_out_loss")});
    }
    return record;
  } catch (const std::exception& error) {
    throw InputError("{} is not a whole record of training ({}); write it again with --json", name,
                     one_line(error.what(), 120));
  }
}

}  // namespace runoff::training
