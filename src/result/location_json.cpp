#include <array>

#include "result/json.h"
#include "result/location.h"

namespace runoff {
namespace {

constexpr std::array finding_names{"fault", "amplification", "drift", "not_located"};
constexpr std::array obstacle_names{"hides_fault", "fails", "not_shared", "harmless",
                                    "not_the_cause"};

// JSON has no infinity, and null stands for what was not measured.
Document error_json(double error) {
  return std::isfinite(error) ? Document(error) : Document("inf");
}

Document node_json(const NodeRecord& node) {
  return {{"name", node.name}, {"op_type", node.op_type}, {"outputs", node.outputs}};
}

Document measurement_json(const Measurement& measurement) {
  return {{"tensor", measurement.tensor},
          {"node", measurement.node.name},
          {"op_type", measurement.node.op_type},
          {"error", error_json(measurement.error)}};
}

Document passed_over_json(const PassedOver& entry) {
  return {{"tensor", entry.tensor},
          {"why", obstacle_names.at(static_cast<size_t>(entry.obstacle))},
          {"message", entry.message}};
}

Document reproducer_json(const Reproducer& reproducer) {
  return {{"folder", reproducer.folder},           {"nodes", reproducer.nodes},
          {"error", error_json(reproducer.error)}, {"tolerance", reproducer.tolerance},
          {"command", reproducer.command},         {"confirmed", reproducer.confirmed},
          {"failure", reproducer.failure}};
}

template <class Item>
Document list_json(const std::vector<Item>& items, Document (*item_json)(const Item&)) {
  Document list = Document::array();
  for (const Item& item : items) {
    list.push_back(item_json(item));
  }
  return list;
}

Document location_json(const Location& location) {
  const bool found = location.finding != Finding::not_located;
  std::vector<std::string> sentences = evidence(location);
  sentences.insert(sentences.begin(), headline(location));
  return {{"contestant", location.contestant},
          {"finding", finding_names.at(static_cast<size_t>(location.finding))},
          {"reason", location.reason},
          {"text", join(sentences, " ")},
          {"sample", location.sample},
          {"reference", location.reference},
          {"nodes", list_json(location.nodes, node_json)},
          {"tensor", found ? Document(location.tensor) : Document()},
          {"error", found ? error_json(location.error) : Document()},
          {"input_error", found ? error_json(location.input_error) : Document()},
          {"own_error", location.own_error ? error_json(*location.own_error) : Document()},
          {"limit", found ? Document(location.limit) : Document()},
          {"amplified_at",
           location.amplified_at ? measurement_json(*location.amplified_at) : Document()},
          {"explains_outputs", or_null(location.explains_outputs)},
          {"differences", location.differences},
          {"passed_over", list_json(location.passed_over, passed_over_json)},
          {"measurements", list_json(location.measurements, measurement_json)},
          {"probes", location.probes},
          {"gave_up", location.gave_up},
          {"reproducer", location.reproducer ? reproducer_json(*location.reproducer) : Document()},
          {"no_reproducer", location.no_reproducer}};
}

}  // namespace

std::string located_result_json(const Result& result, const std::vector<Location>& locations) {
  Document document = Document::parse(result_json(result));
  document["locations"] = list_json(locations, location_json);
  return pretty_json(document);
}

}  // namespace runoff
