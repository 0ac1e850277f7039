#include "result/reading.h"

namespace runoff {
namespace {

ColdStart read_cold_start(const Fields& parts) {
  return {parts.get("startup_ms", unknown_figure), parts.get("load_ms", unknown_figure),
          parts.get("first_call_ms", unknown_figure)};
}

Rounds read_rounds(const Fields& fields) {
  Rounds rounds;
  fields.read("rounds_ms", rounds.times_ms);
  fields.read("first_inputs", rounds.first_inputs);
  rounds.first_inputs.resize(rounds.times_ms.size());
  return rounds;
}

Heat read_heat(const Fields& fields) {
  Heat heat{.cold_start = read_cold_start(fields.object("cold_start")),
            .peak_rss_mb = fields.get("peak_rss_mb", unknown_figure),
            .cpus_used = fields.get("cpus_used", unknown_figure),
            .model = read_rounds(fields),
            .end_to_end = read_rounds(fields.object("end_to_end"))};
  fields.read("other_first_calls_ms", heat.other_first_calls_ms);
  fields.read("counters", heat.counters);
  if (const Fields gpu = fields.object("gpu"); fields.has("gpu")) {
    GpuState& state = heat.gpu.emplace();
    gpu.read("clock_mhz", state.clock_mhz);
    gpu.read("memory_clock_mhz", state.memory_clock_mhz);
    gpu.read("temperature_c", state.temperature_c);
    gpu.read("memory_mb", state.memory_mb);
    gpu.read("throttling", state.throttling);
  }
  fields.read("warmup_calls", heat.warmup_calls);
  fields.read("warmup_ms", heat.warmup_ms);
  fields.read("warmup_settled", heat.warmup_settled);
  fields.read("calls_per_sample", heat.calls_per_sample);
  fields.read("mixed_shapes", heat.mixed_shapes);
  fields.read("clock_overhead_ns", heat.clock_overhead_ns);
  fields.object("end_to_end").read("split", heat.splits_requests);
  return heat;
}

std::vector<Score> read_scores(const Fields& scores, bool against_labels) {
  std::vector<Score> read;
  for (const std::string& key : scores.keys()) {
    read.push_back({key, score_title(key, against_labels), scores.get(key, unknown_figure)});
  }
  return read;
}

Agreement read_agreement(const Fields& fields) {
  Agreement agreement{.inputs = fields.get<int64_t>("inputs"),
                      .scores = read_scores(fields.object("agreement"), false),
                      .labelled = fields.get<int64_t>("labelled"),
                      .accuracy = read_scores(fields.object("accuracy"), true)};
  fields.read("threshold", agreement.threshold);
  for (const Fields& worst : fields.objects("worst")) {
    agreement.worst.push_back({worst.get<std::string>("input"),
                               worst.get("agreement", unknown_figure),
                               worst.get<std::string>("detail")});
  }
  return agreement;
}

Placement read_placement(const Fields& devices) {
  Placement placement;
  for (const std::string& device : devices.keys()) {
    std::map<std::string, int> counts;
    devices.object(device).read("operators", counts);
    placement.nodes[device].insert(counts.begin(), counts.end());
  }
  return placement;
}

void read_times(const Fields& fields, Contestant& row) {
  row.latency_ms = read_latency(fields, "latency_ms");
  row.end_to_end_ms = read_latency(fields, "end_to_end_ms");
  if (!row.latency_ms) {
    if (row.end_to_end_ms) {
      fields.refuse("latency_ms", "is missing beside end_to_end_ms");
    }
    return;
  }
  for (const Stage& stage : all_stages) {
    fields.object("stages_ms").read(stage.key, row.stages_ms.*stage.time_ms);
  }
  for (const Fields& shape : fields.objects("by_shape")) {
    row.by_shape.push_back({shape.get<std::vector<Shape>>("shapes"),
                            read_latency(shape, "latency_ms"),
                            read_latency(shape, "end_to_end_ms")});
  }
  row.cold_start = read_cold_start(fields.object("cold_start"));
  fields.read("cold_start_ms", row.cold_start->stated_total_ms);
  row.peak_rss_mb = fields.get("peak_rss_mb", unknown_figure);
  for (const Fields& heat : fields.objects("heats")) {
    row.heats.push_back(read_heat(heat));
    row.heats.back().timed_by_service = row.is_service && !fields.get("includes_transport", false);
  }
}

}  // namespace

std::optional<Latency> read_latency(const Fields& owner, const char* key, double missing) {
  if (!owner.has(key)) {
    return std::nullopt;
  }
  const Fields fields = owner.object(key);
  const auto time_ms = [&](const char* name) {
    const double figure = fields.get(name, missing);
    if (figure < 0) {
      fields.refuse(name, "is below 0");
    }
    return figure;
  };
  Latency latency{.p50 = time_ms("p50"),
                  .p95 = time_ms("p95"),
                  .p99 = time_ms("p99"),
                  .mean = time_ms("mean"),
                  .min = time_ms("min"),
                  .max = time_ms("max")};
  if (std::isnan(latency.p50)) {
    fields.refuse("p50", "is missing");
  }
  fields.read("stddev", latency.stddev);
  fields.read("count", latency.count);
  fields.read("too_few_for", latency.too_few_for);
  return latency;
}

Status read_status(const Fields& row) {
  if (!row.has("status")) {
    row.refuse("status", "is missing");
  }
  return row.choice("status", status_name, Status::unavailable, Status::ok);
}

Contestant read_contestant(const Fields& fields) {
  Contestant row{.name = fields.get<std::string>("name")};
  if (row.name.empty()) {
    fields.refuse("name", "is missing");
  }
  row.runtime = fields.get("runtime", row.name);
  fields.read("version", row.version);
  fields.read("device", row.device);
  fields.read("precision", row.precision);
  fields.read("threads", row.threads);
  fields.read("reason", row.reason);
  fields.read("precision_allowed", row.precision_allowed);
  fields.read("service", row.is_service);
  fields.read("location", row.location);
  fields.read("model", row.model);
  fields.read("model_sha256", row.model_sha256);
  fields.read("options", row.options);
  fields.read("settings", row.settings);
  fields.read("flush_denormals", row.flush_denormals);
  fields.read("disk_mb", row.disk_mb);
  fields.read("sat_out", row.sat_out);
  fields.read("takes_turns", row.takes_turns);
  fields.read("cached_start_ms", row.cached_start_ms);
  fields.read("compiled_earlier", row.compiled_earlier);
  fields.read("device_memory_mb", row.device_memory_mb);
  fields.read("error_share", row.error_share);
  const Fields parity = fields.object("parity");
  parity.read("reference", row.is_reference);
  parity.read("error", row.parity_error);
  parity.read("limit", row.parity_limit);
  if (fields.has("placement")) {
    row.placement = read_placement(fields.object("placement").object("devices"));
  }
  if (fields.has("task_parity")) {
    row.agreement = read_agreement(fields.object("task_parity"));
  }
  read_times(fields, row);
  return row;
}

}  // namespace runoff
