#include "result/reading.h"

#include <algorithm>
#include <set>

#include "runtimes/spec.h"

namespace runoff {
namespace {

void read_machine(const Fields& fields, Result& result) {
  os::Machine& machine = result.machine;
  fields.read("label", machine.host);
  fields.read("cpu", machine.cpu);
  fields.read("os", machine.system);
  fields.read("gpus", machine.gpus);
  fields.read("gpu_driver", machine.gpu_driver);
  fields.read("architecture", machine.architecture);
  fields.read("cpu_features", result.cpu_features);
  machine.physical_cores = fields.get("physical_cores", 0);
  machine.logical_cpus = fields.get("logical_cpus", 0);
  fields.read("quota_cpus", machine.quota_cpus);
  machine.memory_bytes = fields.get<uint64_t>("memory_mb") * 1'000'000;
  fields.read("governor", machine.governor);
  fields.read("board", machine.board);
  fields.read("power_mode", machine.power_mode);
  machine.little_cores = fields.get("little_cores", 0);
  fields.read("on_battery", machine.on_battery);
  fields.read("virtual_machine", machine.virtual_machine);
  fields.read("wsl", machine.wsl);
  fields.read("emulated", machine.emulated);
}

WorkloadRecord read_workload(const Fields& fields) {
  WorkloadRecord workload;
  fields.read("model", workload.model);
  fields.read("file", workload.file);
  fields.read("sha256", workload.sha256);
  fields.read("data_sha256", workload.data_sha256);
  fields.read("opset", workload.opset);
  fields.read("precision", workload.precision);
  fields.read("exporter", workload.exporter);
  fields.read("producer", workload.producer);
  fields.read("export_error", workload.export_error);
  fields.read("seeded_weights", workload.seeded_weights);
  fields.read("input_files", workload.input_files);
  fields.read("synthetic_inputs", workload.synthetic_inputs);
  fields.read("samples", workload.samples);
  fields.read("batch", workload.batch);
  fields.read("distinct_shapes", workload.distinct_shapes);
  fields.read("fixed_shapes", workload.fixed_shapes);
  fields.read("task", workload.task);
  fields.read("processing", workload.processing);
  fields.read("outputs", workload.outputs);
  fields.read("outputs_left_out", workload.outputs_left_out);
  for (const Fields& input : fields.objects("inputs")) {
    const DType dtype = dtype_from_name(input.get<std::string>("dtype")).value_or(DType::undefined);
    workload.inputs.emplace_back(input.get<std::string>("name"),
                                 TensorType{dtype, input.get<Shape>("shape")});
  }
  for (const Fields& sample : fields.objects("timed_samples")) {
    workload.timed_samples.push_back(
        {sample.get<std::string>("name"), sample.get<std::vector<Shape>>("shapes")});
  }
  return workload;
}

void read_method(const Fields& fields, Result& result) {
  MethodRecord& method = result.method;
  const auto any = [&](auto test) { return std::ranges::any_of(result.contestants, test); };
  const bool has_requests =
      any([](const Contestant& row) { return !!row.end_to_end_ms; }) &&
      !any([](const Contestant& row) { return row.latency_ms && !row.end_to_end_ms; });
  result.timed = fields.get("timed", true);
  method.boundary = fields.choice("boundary", boundary_name, Boundary::end_to_end,
                                  has_requests ? Boundary::end_to_end : Boundary::model);
  method.prefer = fields.choice("prefer", preference_name, Preference::memory, method.prefer);
  fields.read("reference", method.reference);
  fields.read("parity_samples", method.parity_samples);
  fields.read("threads", method.threads);
  fields.read("seed", method.seed);
  fields.read("tie_margin", method.tie_margin);
  fields.read("budget_s", method.budget_s);
  fields.read("runs", method.runs);
  fields.read("warmup", method.warmup);
  fields.read("elapsed_s", method.elapsed_s);
  fields.read("left_out", method.left_out);
  for (const std::string& typed : fields.get<std::vector<std::string>>("require")) {
    method.requirements.push_back(parse_requirement(typed));
  }
}

Verdict read_verdict(const Fields& fields) {
  Verdict verdict;
  fields.read("winner", verdict.winner);
  fields.read("tied", verdict.tied);
  fields.read("undecided", verdict.undecided);
  fields.read("by_device", verdict.by_device);
  fields.read("text", verdict.text);
  fields.read("deploy", verdict.deploy);
  for (const Fields& out : fields.objects("ruled_out")) {
    verdict.ruled_out.push_back({out.get<std::string>("name"), out.get<std::string>("requirement"),
                                 out.get<std::optional<double>>("measured"),
                                 out.get<std::string>("reason")});
  }
  return verdict;
}

// A pair that the file leaves out gets the ratio of its medians, with no interval.
std::vector<Comparison> read_comparisons(const Fields& document, const char* key,
                                         const Result& result, Boundary boundary) {
  std::vector<Comparison> comparisons;
  std::set<std::pair<std::string, std::string>> known;
  for (const Fields& fields : document.objects(key)) {
    Comparison pair{fields.get<std::string>("a"),
                    fields.get<std::string>("b"),
                    fields.get("ratio", 0.0),
                    fields.get<std::optional<double>>("low"),
                    fields.get<std::optional<double>>("high"),
                    fields.choice("outcome", outcome_name, Outcome::undecided, Outcome::undecided),
                    fields.get<std::string>("over") == "rounds",
                    fields.get<int64_t>("observations")};
    if (pair.ratio <= 0) {
      fields.refuse("ratio", "is not above 0");
    }
    if (pair.low.value_or(0) <= 0 || pair.high.value_or(0) <= 0) {
      pair.low = pair.high = std::nullopt;
    }
    if (known.insert(std::minmax(pair.a, pair.b)).second) {
      comparisons.push_back(std::move(pair));
    }
  }
  for (const Contestant& a : result.contestants) {
    for (const Contestant& b : result.contestants) {
      const auto& ours = a.latency_at(boundary);
      const auto& theirs = b.latency_at(boundary);
      if (ours && theirs && a.name < b.name && !known.contains({a.name, b.name})) {
        comparisons.push_back({a.name, b.name, ours->p50 / theirs->p50});
      }
    }
  }
  return comparisons;
}

}  // namespace

Result read_context(const Fields& document) {
  Result result{.workload = read_workload(document.object("workload"))};
  result.runoff_version = document.get<std::string>("runoff_version");
  document.read("created", result.created);
  document.read("command", result.command);
  document.read("partial", result.partial);
  document.read("warnings", result.warnings);
  read_machine(document.object("machine"), result);
  if (document.objects("contestants").size() > max_contestants) {
    document.refuse("contestants", text("is past the limit of {}", max_contestants));
  }
  return result;
}

Result read_result(const Fields& document) {
  Result result = read_context(document);
  for (const Fields& fields : document.objects("contestants")) {
    Contestant row = read_contestant(fields);
    row.status = read_status(fields);
    if (std::ranges::count(result.contestants, row.name, &Contestant::name) != 0) {
      fields.refuse("name", "is that of an earlier contestant");
    }
    result.contestants.push_back(std::move(row));
  }
  read_method(document.object("method"), result);
  const Boundary boundary = result.method.boundary;
  result.comparisons = read_comparisons(document, "comparisons", result, boundary);
  result.other_comparisons =
      read_comparisons(document, "other_comparisons", result, other_than(boundary));
  result.verdict = read_verdict(document.object("verdict"));
  const Fields disturbance = document.object("disturbance");
  result.disturbance = {disturbance.get("other_load_cpus", unknown_figure),
                        disturbance.get("stolen_cpus", unknown_figure),
                        disturbance.get("throttled_cpus", unknown_figure)};
  const Fields suite = document.object("suite");
  result.suite = {suite.get<std::string>("name"), suite.get<std::string>("model"),
                  suite.get<std::string>("key")};
  if (document.has("capacity")) {
    read_capacity(document, result);
  }
  return result;
}

}  // namespace runoff
