#include "result/json.h"

#include <algorithm>

namespace runoff {
namespace {

void write_pretty(const Document& value, const std::string& indent, std::string& out) {
  const auto is_plain = [](const Document& item) { return item.is_primitive(); };
  if (value.empty() || (!value.is_object() && std::all_of(value.begin(), value.end(), is_plain))) {
    out += compact_json(value);
    return;
  }
  const std::string inner = indent + "  ";
  const char* before = value.is_object() ? "{\n" : "[\n";
  for (const auto& item : value.items()) {
    out += before + inner + (value.is_object() ? compact_json(item.key()) + ": " : "");
    write_pretty(item.value(), inner, out);
    before = ",\n";
  }
  out += "\n" + indent + (value.is_object() ? "}" : "]");
}

Document cold_start_json(const ColdStart& cold) {
  return {{"startup_ms", cold.startup_ms},
          {"load_ms", cold.load_ms},
          {"first_call_ms", cold.first_call_ms}};
}

Document requests_json(const Heat& heat) {
  if (heat.stages.empty()) {
    return nullptr;
  }
  Document json = {{"rounds_ms", heat.end_to_end.times_ms},
                   {"first_inputs", heat.end_to_end.first_inputs},
                   {"split", heat.splits_requests}};
  for (const Stage& stage : all_stages) {
    Document& times = json["stages_ms"][stage.key];
    for (const Stages& request : heat.stages) {
      times.push_back(request.*stage.time_ms);
    }
  }
  return json;
}

Document gpu_json(const std::optional<GpuState>& gpu) {
  if (!gpu) {
    return nullptr;
  }
  return {{"clock_mhz", or_null(gpu->clock_mhz)},
          {"memory_clock_mhz", or_null(gpu->memory_clock_mhz)},
          {"temperature_c", or_null(gpu->temperature_c)},
          {"memory_mb", or_null(gpu->memory_mb)},
          {"throttling", or_null(gpu->throttling)}};
}

Document heat_json(const Heat& heat) {
  return {{"cold_start", cold_start_json(heat.cold_start)},
          {"other_first_calls_ms", heat.other_first_calls_ms},
          {"warmup_calls", heat.warmup_calls},
          {"warmup_ms", heat.warmup_ms},
          {"warmup_settled", heat.warmup_settled},
          {"calls_per_sample", heat.calls_per_sample},
          {"mixed_shapes", heat.mixed_shapes},
          {"clock_overhead_ns", heat.clock_overhead_ns},
          {"peak_rss_mb", heat.peak_rss_mb},
          {"cpus_used", heat.cpus_used},
          {"counters", heat.counters},
          {"gpu", gpu_json(heat.gpu)},
          {"rounds_ms", heat.model.times_ms},
          {"first_inputs", heat.model.first_inputs},
          {"end_to_end", requests_json(heat)}};
}

Document stages_json(const Stages& stages) {
  Document json;
  for (const Stage& stage : all_stages) {
    json[stage.key] = stages.*stage.time_ms;
  }
  return json;
}

Document shapes_json(const std::vector<ShapeFigures>& by_shape) {
  Document json = Document::array();
  for (const ShapeFigures& figures : by_shape) {
    json.push_back({{"shapes", figures.shapes},
                    {"latency_ms", latency_json(figures.latency_ms)},
                    {"end_to_end_ms", latency_json(figures.end_to_end_ms)}});
  }
  return json;
}

Document contestant_json(const Contestant& row) {
  const bool has_costs = row.latency_ms && row.cold_start && row.runs_here();
  Document heats = Document::array();
  for (const Heat& heat : row.heats) {
    heats.push_back(heat_json(heat));
    for (const char* key : {"cold_start", "peak_rss_mb", "cpus_used"}) {
      heats.back()[key] = row.runs_here() ? heats.back()[key] : Document();
    }
  }
  return {
      {"name", row.name},
      {"runtime", row.runtime},
      {"version", row.version},
      {"device", row.device},
      {"precision", row.precision},
      {"threads", row.runs_here() ? Document(row.threads) : Document()},
      {"status", status_name(row.status)},
      {"reason", row.reason},
      {"latency_ms", latency_json(row.latency_ms)},
      {"end_to_end_ms", latency_json(row.end_to_end_ms)},
      {"stages_ms", row.end_to_end_ms ? stages_json(row.stages_ms) : Document()},
      {"by_shape", shapes_json(row.by_shape)},
      {"cold_start_ms", has_costs ? Document(row.cold_start->total_ms()) : Document()},
      {"cold_start", has_costs ? cold_start_json(*row.cold_start) : Document()},
      {"peak_rss_mb", has_costs ? Document(row.peak_rss_mb) : Document()},
      {"cached_start_ms", or_null(row.cached_start_ms)},
      {"compiled_earlier", row.compiled_earlier},
      {"device_memory_mb", or_null(row.device_memory_mb)},
      {"disk_mb", row.runs_here() ? or_null(row.disk_mb) : Document()},
      {"service", row.is_service},
      {"includes_transport", row.includes_transport()},
      {"placement", placement_json(row)},
      {"parity",
       {{"reference", row.is_reference},
        {"error", or_null(row.parity_error)},
        {"limit", row.parity_limit}}},
      {"task_parity", or_null(row.agreement)},
      {"precision_allowed", row.precision_allowed},
      {"location", row.location},
      {"model", row.model},
      {"model_file", row.model_file},
      {"model_sha256", row.model_sha256},
      {"model_data_sha256", row.model_data_sha256},
      {"options", row.options},
      {"settings", row.settings},
      {"flush_denormals", or_null(row.flush_denormals)},
      {"sat_out", row.sat_out},
      {"takes_turns", row.takes_turns},
      {"error_share", row.error_share},
      {"heats", heats},
  };
}

Document verdict_json(const Result& result) {
  const Verdict& verdict = result.verdict;
  Document json = {{"winner", or_null(verdict.winner)}, {"tied", verdict.tied},
                   {"undecided", verdict.undecided},    {"by_device", verdict.by_device},
                   {"ruled_out", Document::array()},    {"text", verdict.text},
                   {"deploy", verdict.deploy}};
  for (const Shortfall& shortfall : verdict.ruled_out) {
    json["ruled_out"].push_back({{"name", shortfall.name},
                                 {"requirement", shortfall.requirement},
                                 {"measured", or_null(shortfall.measured)},
                                 {"reason", shortfall.reason}});
  }
  if (result.capacity) {
    json["setup"] =
        verdict.point ? setup_json(result.capacity->points[*verdict.point]) : Document();
  }
  return json;
}

Document method_json(const MethodRecord& method, bool timed) {
  Document requirements = Document::array();
  for (const Requirement& requirement : method.requirements) {
    requirements.push_back(requirement.typed);
  }
  return {{"timed", timed},
          {"boundary", boundary_name(method.boundary)},
          {"reference", method.reference},
          {"parity_samples", method.parity_samples},
          {"threads", method.threads},
          {"seed", method.seed},
          {"tie_margin", method.tie_margin},
          {"budget_s", method.budget_s},
          {"runs", or_null(method.runs)},
          {"warmup", or_null(method.warmup)},
          {"require", requirements},
          {"prefer", preference_name(method.prefer)},
          {"left_out", method.left_out},
          {"elapsed_s", method.elapsed_s}};
}

Document comparisons_json(const std::vector<Comparison>& comparisons) {
  Document json = Document::array();
  for (const Comparison& pair : comparisons) {
    json.push_back({{"a", pair.a},
                    {"b", pair.b},
                    {"ratio", pair.ratio},
                    {"low", or_null(pair.low)},
                    {"high", or_null(pair.high)},
                    {"outcome", outcome_name(pair.outcome)},
                    {"over", pair.over_rounds ? "rounds" : "heats"},
                    {"observations", pair.observations}});
  }
  return json;
}

}  // namespace

std::string compact_json(const Document& document) {
  return document.dump(-1, ' ', false, Document::error_handler_t::replace);
}

std::string pretty_json(const Document& document) {
  std::string out;
  write_pretty(document, "", out);
  return out + "\n";
}

Document machine_json(const os::Machine& machine, const std::vector<std::string>& cpu_features) {
  return {{"label", machine.host},
          {"cpu", machine.cpu},
          {"os", machine.system},
          {"gpus", machine.gpus},
          {"gpu_driver", machine.gpu_driver},
          {"architecture", machine.architecture},
          {"cpu_features", cpu_features},
          {"physical_cores", machine.physical_cores},
          {"logical_cpus", machine.logical_cpus},
          {"quota_cpus", or_null(machine.quota_cpus)},
          {"memory_mb", machine.memory_bytes / 1'000'000},
          {"governor", machine.governor},
          {"board", machine.board},
          {"power_mode", machine.power_mode},
          {"little_cores", machine.little_cores},
          {"on_battery", machine.on_battery},
          {"virtual_machine", machine.virtual_machine},
          {"wsl", machine.wsl},
          {"emulated", machine.emulated}};
}

Document workload_json(const WorkloadRecord& workload) {
  Document inputs = Document::array();
  for (const auto& [name, type] : workload.inputs) {
    inputs.push_back({{"name", name}, {"dtype", dtype_name(type.dtype)}, {"shape", type.shape}});
  }
  Document timed = Document::array();
  for (const TimedSample& sample : workload.timed_samples) {
    timed.push_back({{"name", sample.name}, {"shapes", sample.shapes}});
  }
  return {{"model", workload.model},
          {"sha256", workload.sha256},
          {"inputs", inputs},
          {"synthetic_inputs", workload.synthetic_inputs},
          {"input_files", workload.input_files},
          {"samples", workload.samples},
          {"batch", workload.batch},
          {"distinct_shapes", workload.distinct_shapes},
          {"fixed_shapes", workload.fixed_shapes},
          {"timed_samples", timed},
          {"task", workload.task.empty() ? Document() : Document(workload.task)},
          {"processing", workload.processing},
          {"metadata", workload.metadata},
          {"outputs", workload.outputs},
          {"outputs_left_out", workload.outputs_left_out},
          {"file", workload.file},
          {"data_sha256", workload.data_sha256},
          {"opset", workload.opset},
          {"precision", workload.precision},
          {"exporter", workload.exporter},
          {"producer", workload.producer},
          {"export_error", workload.export_error},
          {"seeded_weights", workload.seeded_weights}};
}

Document latency_json(const std::optional<Latency>& measured) {
  if (!measured) {
    return nullptr;
  }
  const Latency& latency = *measured;
  return {{"p50", latency.p50},
          {"p95", latency.p95},
          {"p99", latency.p99},
          {"mean", latency.mean},
          {"stddev", or_null(latency.stddev)},
          {"count", latency.count},
          {"min", latency.min},
          {"max", latency.max},
          {"too_few_for", latency.too_few_for}};
}

Document placement_json(const Contestant& row) {
  if (!row.placement) {
    return nullptr;
  }
  Document devices = Document::object();
  for (const auto& [device, types] : row.placement->nodes) {
    devices[device] = {{"nodes", row.placement->count_on(device)}, {"operators", types}};
  }
  return {{"devices", devices}, {"cpu_fallback", !row.cpu_fallback().empty()}};
}

std::string result_json(const Result& result) {
  Document document = {
      {"schema", result_schema},
      {"runoff_version", RUNOFF_VERSION},
      {"created", result.created},
      {"command", result.command},
      {"partial", result.partial},
      {"machine", machine_json(result.machine, result.cpu_features)},
      {"workload", workload_json(result.workload)},
      {"method", method_json(result.method, result.timed)},
      {"disturbance",
       {{"other_load_cpus", result.disturbance.other_load},
        {"stolen_cpus", result.disturbance.stolen},
        {"throttled_cpus", result.disturbance.throttled}}},
      {"verdict", verdict_json(result)},
      {"warnings", result.warnings},
      {"comparisons", comparisons_json(result.comparisons)},
      {"other_comparisons", comparisons_json(result.other_comparisons)},
      {"contestants", Document::array()},
  };
  if (!result.label.empty()) {
    document["machine"]["label"] = result.label;
  }
  for (const Contestant& row : result.contestants) {
    document["contestants"].push_back(contestant_json(row));
  }
  if (const SuiteRecord& suite = result.suite; !suite.key.empty()) {
    document["suite"] = {{"name", suite.name}, {"model", suite.model}, {"key", suite.key}};
  }
  if (result.capacity) {
    document["capacity"] = capacity_json(*result.capacity);
  }
  return pretty_json(document);
}

}  // namespace runoff
