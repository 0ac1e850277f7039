#include "race/compare/changes.h"

#include <algorithm>

namespace runoff {
namespace {

using Traits = std::vector<std::pair<std::string, std::string>>;

std::string known_count(int64_t count) {
  return count > 0 ? std::to_string(count) : "";
}

Traits hardware_traits(const Result& result) {
  const os::Machine& machine = result.machine;
  return {{"CPU", trim(machine.cpu + " " + machine.architecture)},
          {"CPU features", join(result.cpu_features, " ")},
          {"cores", known_count(machine.physical_cores)},
          {"CPU quota", machine.quota_cpus ? text("{:g}", *machine.quota_cpus) : ""},
          {"GPU", join(machine.gpus, ", ")}};
}

Traits other_traits(const Result& result) {
  const WorkloadRecord& workload = result.workload;
  return {{"model", workload.hash_text()},           {"opset", known_count(workload.opset)},
          {"model's precision", workload.precision}, {"exporter", workload.exporter},
          {"producer", workload.producer},           {"shapes", workload.shapes_text()},
          {"inputs", workload.origin_text()},        {"processing", workload.processing_text()},
          {"machine", result.machine_name()},        {"system", result.machine.system},
          {"governor", result.machine.governor},     {"GPU driver", result.machine.gpu_driver},
          {"power mode", result.machine.power_mode}, {"runoff", result.runoff_version}};
}

Traits row_traits(const Contestant& row) {
  return {{"runtime", row.runtime},
          {"version", row.version},
          {"device", row.device},
          {"precision", row.precision},
          {"threads", known_count(row.threads)},
          {"options", pairs_text(row.options)},
          {"model", row.model_sha256.substr(0, shown_hash_digits)}};
}

void add_changes(const Traits& before, const Traits& after, const std::string& owner,
                 std::vector<Change>& changes) {
  const auto shown = [](const std::string& value) { return value.empty() ? "-" : value; };
  for (size_t index = 0; index < before.size(); ++index) {
    if (before[index].second != after[index].second) {
      changes.push_back(
          {owner + before[index].first, shown(before[index].second), shown(after[index].second)});
    }
  }
}

}  // namespace

const Contestant* find_contestant(const Result& result, const std::string& name) {
  const auto found = std::ranges::find(result.contestants, name, &Contestant::name);
  return found == result.contestants.end() ? nullptr : &*found;
}

std::vector<Change> list_changes(const Result& before, const Result& after) {
  std::vector<Change> changes;
  add_changes(other_traits(before), other_traits(after), "", changes);
  add_changes(hardware_traits(before), hardware_traits(after), "", changes);
  for (const Contestant& row : after.contestants) {
    if (const Contestant* earlier = find_contestant(before, row.name)) {
      add_changes(row_traits(*earlier), row_traits(row), row.name + " ", changes);
    } else {
      changes.push_back({row.name, "-", "a new contestant"});
    }
  }
  return changes;
}

bool has_same_hardware(const Result& before, const Result& after) {
  return hardware_traits(before) == hardware_traits(after);
}

bool is_unchanged(const Result& before, const Result& after, const std::string& name) {
  const Contestant& row = *find_contestant(after, name);
  const bool same_model =
      !row.model_sha256.empty() ||
      (!after.workload.sha256.empty() && before.workload.sha256 == after.workload.sha256 &&
       before.workload.data_sha256 == after.workload.data_sha256);
  // Nothing is known of what a remote server runs.
  return same_model && row.runs_here() && !row.version.empty() &&
         row_traits(*find_contestant(before, name)) == row_traits(row) &&
         has_same_hardware(before, after) && before.machine.system == after.machine.system &&
         before.machine.governor == after.machine.governor &&
         before.machine.power_mode == after.machine.power_mode &&
         before.workload.processing == after.workload.processing &&
         (row.device == "cpu" || before.machine.gpu_driver == after.machine.gpu_driver);
}

}  // namespace runoff
