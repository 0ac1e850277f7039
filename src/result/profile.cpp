#include "result/profile.h"

#include "result/json.h"

namespace runoff {
namespace {

const char* kind_name(StepKind kind) {
  static constexpr std::array names{"node", "inserted", "unmatched"};
  return names.at(static_cast<size_t>(kind));
}

Document time_if_timed(Fate fate, double time_ms) {
  return fate == Fate::timed ? Document(time_ms) : Document();
}

Document step_json(const StepTime& step, const Breakdown& breakdown) {
  std::vector<std::string> nodes;
  nodes.reserve(step.nodes.size());
  for (const size_t node : step.nodes) {
    nodes.push_back(breakdown.nodes[node].name);
  }
  return {{"name", step.name},      {"type", step.type}, {"op_type", step.op_type},
          {"device", step.device},  {"nodes", nodes},    {"kind", kind_name(step.kind)},
          {"time_ms", step.time_ms}};
}

Document breakdown_json(const Breakdown& breakdown) {
  Document json = {{"profiled_ms", breakdown.call_ms},
                   {"profiled_calls", breakdown.calls},
                   {"profiled_samples", breakdown.samples},
                   {"unattributed_ms", breakdown.unattributed_ms},
                   {"operators", Document::array()},
                   {"nodes", Document::array()},
                   {"steps", Document::array()}};
  for (const OperatorTime& type : breakdown.operators) {
    json["operators"].push_back({{"op_type", type.op_type},
                                 {"inserted", type.inserted},
                                 {"nodes", type.nodes},
                                 {"steps", type.steps},
                                 {"fate", fate_name(type.fate)},
                                 {"time_ms", time_if_timed(type.fate, type.time_ms)}});
  }
  for (const NodeTime& node : breakdown.nodes) {
    json["nodes"].push_back(
        {{"name", node.name},
         {"op_type", node.op_type},
         {"fate", fate_name(node.fate)},
         {"time_ms", time_if_timed(node.fate, node.time_ms)},
         {"fused_into", node.fate == Fate::fused ? Document(node.fused_into) : Document()}});
  }
  for (const StepTime& step : breakdown.steps) {
    json["steps"].push_back(step_json(step, breakdown));
  }
  return json;
}

Document row_json(const Profile& profile, size_t index) {
  const Contestant& row = profile.context.contestants[index];
  const ProfiledRow& times = profile.rows[index];
  Document json = {{"name", row.name},
                   {"runtime", row.runtime},
                   {"version", row.version},
                   {"device", row.device},
                   {"precision", row.precision},
                   {"threads", row.threads},
                   {"model", row.model},
                   {"options", row.options},
                   {"status", profile.status(index)},
                   {"reason", row.reason},
                   {"placement", placement_json(row)},
                   {"unprofiled_ms", or_null(times.unprofiled_ms)},
                   {"unprofiled_calls", times.unprofiled_calls}};
  const Document parts = breakdown_json(times.breakdown.value_or(Breakdown()));
  for (const auto& part : parts.items()) {
    json[part.key()] = times.breakdown ? part.value() : Document();
  }
  return json;
}

std::string track_title(const Breakdown& breakdown) {
  if (breakdown.measured_starts) {
    return "the median call, as measured";
  }
  return text("{}; steps laid end to end, start times not measured",
              breakdown.samples < breakdown.calls ? "means over calls" : "the median call");
}

// Each contestant is a process with one thread, and its call starts at 0.
void add_track(const Contestant& row, const Breakdown& breakdown, size_t track,
               std::vector<std::string>& events) {
  const auto add = [&](Document event) {
    event["pid"] = track;
    event["tid"] = track;
    events.push_back(compact_json(event));
  };
  add({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", row.name}}}});
  add({{"ph", "M"}, {"name", "thread_name"}, {"args", {{"name", track_title(breakdown)}}}});
  // Rounded counters can add up to more than the call, and a viewer wants the steps inside it.
  double end_ms = breakdown.traced_call_ms;
  for (const StepTime& step : breakdown.steps) {
    end_ms = std::max(end_ms, step.traced_start_ms + step.traced_ms);
  }
  add({{"ph", "X"},
       {"name", "call"},
       {"cat", "call"},
       {"ts", 0},
       {"dur", end_ms * 1e3},
       {"args", {{"time_ms", breakdown.call_ms}, {"measured_starts", breakdown.measured_starts}}}});
  for (const StepTime& step : breakdown.steps) {
    if (step.traced_ms > 0) {
      add({{"ph", "X"},
           {"name", step.kind == StepKind::node ? breakdown.nodes[step.nodes[0]].name : step.name},
           {"cat", step.op_type},
           {"ts", step.traced_start_ms * 1e3},
           {"dur", step.traced_ms * 1e3},
           {"args", step_json(step, breakdown)}});
    }
  }
}

}  // namespace

const char* fate_name(Fate fate) {
  static constexpr std::array names{"timed", "fused", "no step", "folded"};
  return names.at(static_cast<size_t>(fate));
}

std::string Profile::status(size_t row) const {
  const Contestant& contestant = context.contestants[row];
  if (!contestant.may_run()) {
    return status_name(contestant.status);
  }
  if (rows[row].breakdown) {
    return "ok";
  }
  return rows[row].unprofiled_ms ? "no profiler" : "interrupted";
}

std::string profile_json(const Profile& profile) {
  const Result& context = profile.context;
  Document document = {{"schema", profile_schema},
                       {"kind", "profile"},
                       {"runoff_version", RUNOFF_VERSION},
                       {"created", context.created},
                       {"command", context.command},
                       {"partial", context.partial},
                       {"machine", machine_json(context.machine, context.cpu_features)},
                       {"workload", workload_json(context.workload)},
                       {"sample", profile.sample},
                       {"warnings", context.warnings},
                       {"contestants", Document::array()}};
  for (size_t row = 0; row < profile.rows.size(); ++row) {
    document["contestants"].push_back(row_json(profile, row));
  }
  return pretty_json(document);
}

std::string chrome_trace(const Profile& profile) {
  std::vector<std::string> events;
  for (size_t row = 0; row < profile.rows.size(); ++row) {
    if (const std::optional<Breakdown>& breakdown = profile.rows[row].breakdown) {
      add_track(profile.context.contestants[row], *breakdown, row + 1, events);
    }
  }
  return "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n" + join(events, ",\n") + "\n]}\n";
}

}  // namespace runoff
