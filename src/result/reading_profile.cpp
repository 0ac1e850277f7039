#include <algorithm>

#include "result/reading.h"

namespace runoff {
namespace {

Fate read_fate(const Fields& fields) {
  return fields.choice("fate", fate_name, Fate::folded, Fate::timed);
}

// The file tells what a node was fused into, and this needs it the other way round.
void mark_fusions(Breakdown& breakdown) {
  std::map<std::string, std::vector<std::string>> types_fused_into;
  for (const NodeTime& node : breakdown.nodes) {
    if (node.fate == Fate::fused) {
      types_fused_into[node.fused_into].push_back(node.op_type);
    }
  }
  std::map<std::string, bool> holds_other_types;
  for (NodeTime& node : breakdown.nodes) {
    const std::vector<std::string>& types = types_fused_into[node.name];
    node.has_fused = !types.empty();
    holds_other_types[node.op_type] |= std::ranges::count(types, node.op_type) < std::ssize(types);
  }
  for (OperatorTime& type : breakdown.operators) {
    type.has_fused = !type.inserted && holds_other_types[type.op_type];
  }
}

Breakdown read_breakdown(const Fields& row) {
  Breakdown breakdown{.calls = row.get<int64_t>("profiled_calls"),
                      .samples = row.get<int64_t>("profiled_samples"),
                      .call_ms = row.get<double>("profiled_ms"),
                      .unattributed_ms = row.get<double>("unattributed_ms")};
  for (const Fields& type : row.objects("operators")) {
    breakdown.operators.push_back({type.get<std::string>("op_type"), type.get("inserted", false),
                                   type.get<int64_t>("nodes"), type.get<int64_t>("steps"),
                                   read_fate(type), type.get<double>("time_ms")});
  }
  for (const Fields& node : row.objects("nodes")) {
    breakdown.nodes.push_back({.name = node.get<std::string>("name"),
                               .op_type = node.get<std::string>("op_type"),
                               .output = std::to_string(breakdown.nodes.size()),
                               .fate = read_fate(node),
                               .time_ms = node.get<double>("time_ms"),
                               .fused_into = node.get<std::string>("fused_into")});
  }
  mark_fusions(breakdown);
  return breakdown;
}

}  // namespace

Profile read_profile(const Fields& document) {
  Profile profile{.context = read_context(document), .sample = document.get<std::string>("sample")};
  for (const Fields& fields : document.objects("contestants")) {
    Contestant& row = profile.context.contestants.emplace_back(read_contestant(fields));
    const auto status = fields.get<std::string>("status");
    row.status = status == "failed"        ? Status::failed
                 : status == "unavailable" ? Status::unavailable
                                           : Status::ok;
    profile.context.method.threads = std::max(profile.context.method.threads, row.threads);
    row.latency_ms = row.end_to_end_ms = std::nullopt;
    ProfiledRow& times = profile.rows.emplace_back();
    fields.read("unprofiled_ms", times.unprofiled_ms);
    fields.read("unprofiled_calls", times.unprofiled_calls);
    if (fields.has("profiled_ms")) {
      times.breakdown = read_breakdown(fields);
    }
  }
  return profile;
}

}  // namespace runoff
