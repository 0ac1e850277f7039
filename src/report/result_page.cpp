// The report on one model and one machine.
#include <algorithm>

#include "report/charts/result_charts.h"
#include "report/pages.h"
#include "report/summary.h"
#include "report/terminal.h"
#include "report/timing_tables.h"

namespace runoff {
namespace {

Table comparisons_table(const Result& result) {
  Table table({{"pair"}, {"time ratio", Align::right}, {"outcome"}, {"interval"}});
  for (const Comparison& stored : result.comparisons) {
    const Comparison pair = stored.ratio < 1 ? stored.reversed() : stored;
    table.add({{text("{} over {}", pair.a, pair.b)},
               {text("{:.2f}", pair.ratio)},
               {outcome_name(pair.outcome)},
               {pair.observations == 0 && !pair.low ? "none" : interval_text(pair)}});
  }
  return table;
}

void add_timing(const Result& result, Page& page) {
  const TimingTables tables = timing_tables(result, unbounded, false);
  page.add(Heading{"Latency"});
  page.add(tables.race);
  page.add_paragraphs(race_notes(result), Tone::faint);
  charts::add_latency_charts(result, page);
  if (!result.comparisons.empty()) {
    page.add(comparisons_table(result));
  }
  if (tables.shapes) {
    page.add(*tables.shapes);
  }
  charts::add_sample_charts(result, page);
  if (tables.other_boundary) {
    page.add(Heading{"End to end"});
    page.add(*tables.other_boundary);
    if (tables.stages) {
      page.add(*tables.stages);
      charts::add_stages_chart(result, page);
    }
  }
  page.add(Heading{"Cold start, memory and size"});
  charts::add_cost_charts(result, page);
  page.add(tables.details);
}

void add_parity(const StoredResult& stored, Page& page) {
  const Result& result = stored.result;
  page.add(parity_table(result));
  if (!result.method.reference.empty()) {
    page.add(Paragraph{
        text("The error is the largest difference from {}, relative to the output's scale.",
             result.method.reference),
        Tone::faint});
  }
  add_agreement(result, unbounded, page);
  page.add_paragraphs(stored.located, Tone::plain);
}

void add_placement(const Result& result, Page& page) {
  constexpr size_t most_named = 8;
  Table table({{""}, {"device"}, {"nodes", Align::right}, {"operators"}});
  for (const Contestant& row : result.contestants) {
    const Placement placement = row.placement.value_or(Placement());
    for (const auto& [device, counts] : placement.nodes) {
      std::vector<std::pair<std::string, int64_t>> types(counts.begin(), counts.end());
      std::ranges::stable_sort(types, {}, [](const auto& type) { return -type.second; });
      std::vector<std::string> named;
      for (size_t index = 0; index < std::min(types.size(), most_named); ++index) {
        named.push_back(text("{} {}", types[index].second, types[index].first));
      }
      const bool fell_back = device == "cpu" && row.device != "cpu";
      table.add({{row.name},
                 {fell_back ? "cpu (fallback)" : device, fell_back ? Tone::doubtful : Tone::plain},
                 {std::to_string(placement.count_on(device))},
                 {join(named, ", ") + (types.size() > most_named ? ", and others" : "")}});
    }
  }
  if (!table.rows().empty()) {
    page.add(Heading{"Placement"});
    page.add(table);
    page.add(Paragraph{"The nodes are each runtime's own, after its rewriting.", Tone::faint});
  }
}

std::string machine_traits(const os::Machine& machine) {
  std::vector<std::string> traits = {
      machine.board,
      machine.physical_cores > 0 ? counted(machine.physical_cores, "core") : "",
      machine.little_cores > 0 ? text("{} of them little", machine.little_cores) : "",
      machine.logical_cpus > 0 ? counted(machine.logical_cpus, "logical CPU") : "",
      machine.quota_cpus ? text("a quota of {:g} CPUs", *machine.quota_cpus) : "",
      machine.memory_bytes > 0 ? format_bytes(static_cast<double>(machine.memory_bytes)) : "",
      machine.governor.empty() ? "" : machine.governor + " governor",
      machine.power_mode.empty() ? "" : "power mode " + machine.power_mode,
      machine.virtual_machine ? "virtual" : "",
      machine.wsl ? "WSL" : "",
      machine.emulated ? "emulated" : "",
      machine.on_battery ? "on battery" : ""};
  std::erase(traits, "");
  return join(traits, ", ");
}

Table environment_table(const Result& result) {
  Table table({{""}, {""}});
  const auto add = [&](const char* name, const std::string& value) {
    if (!trim(value).empty()) {
      table.add({{name, Tone::faint}, {value}});
    }
  };
  const WorkloadRecord& workload = result.workload;
  add("machine", result.machine_name());
  add("CPU", describe_cpu(result.machine, result.cpu_features));
  add("resources", machine_traits(result.machine));
  add("GPU", join(result.machine.gpus, ", "));
  add("GPU driver", result.machine.gpu_driver);
  add("system", result.machine.system + " " + result.machine.architecture);
  add("model", workload.model + (workload.seeded_weights ? " (seeded weights)" : ""));
  add("SHA-256", workload.sha256);
  add("opset", workload.opset > 0 ? std::to_string(workload.opset) : "");
  add("exporter", workload.exporter);
  add("producer", workload.producer);
  add("inputs", describe_inputs(workload));
  add("processing", pairs_text(workload.processing));
  if (const Disturbance& lost = result.disturbance; result.method.elapsed_s > 0) {
    add("duration", format_duration_ms(result.method.elapsed_s * 1e3));
    add("CPUs lost",
        std::isnan(lost.other_load + lost.stolen + lost.throttled)
            ? ""
            : text("{:.2f} to other programs, {:.2f} to the hypervisor, {:.2f} to throttling",
                   lost.other_load, lost.stolen, lost.throttled));
  }
  add("runoff", result.runoff_version);
  return table;
}

Table versions_table(const Result& result) {
  Table table(
      {{""}, {"version"}, {"device"}, {"precision"}, {"threads", Align::right}, {"settings"}});
  for (const Contestant& row : result.contestants) {
    if (row.status != Status::unavailable) {
      std::map<std::string, std::string> settings = row.options;
      settings.insert(row.settings.begin(), row.settings.end());
      if (!row.model.empty()) {
        settings["model"] = row.model;
      }
      table.add({{row.name},
                 {row.version},
                 {row.device},
                 {row.precision},
                 {row.threads > 0 && row.runs_here() ? std::to_string(row.threads) : "-"},
                 {pairs_text(settings)}});
    }
  }
  return table;
}

int kind_of(const StoredResult& stored) {
  return stored.profile ? 2 : stored.result.capacity ? 1 : 0;
}

// In the order race, capacity, profile; or none if they do not belong together.
std::vector<const StoredResult*> parts_of_one_page(const std::vector<StoredResult>& results) {
  std::map<int, const StoredResult*> by_kind;
  for (const StoredResult& stored : results) {
    const Result& first = results[0].result;
    const Result& result = stored.result;
    if (!by_kind.emplace(kind_of(stored), &stored).second ||
        result.machine_name() != first.machine_name() || result.machine.cpu != first.machine.cpu ||
        result.workload.sha256 != first.workload.sha256 ||
        result.workload.shapes_text() != first.workload.shapes_text()) {
      return {};
    }
  }
  std::vector<const StoredResult*> parts;
  parts.reserve(by_kind.size());
  for (const auto& entry : by_kind) {
    parts.push_back(entry.second);
  }
  return parts;
}

void add_verdict(const Result& result, Page& page) {
  const Verdict& verdict = result.verdict;
  if (!verdict.text.empty() || verdict.winner) {
    page.add(Paragraph{verdict.text.empty() ? text("Use {}.", *verdict.winner) : verdict.text,
                       Tone::strong});
  }
}

Page single_page(const std::vector<const StoredResult*>& parts) {
  const Result& first = parts[0]->result;
  std::vector<std::string> fields = heading_fields(first);
  if (!first.created.empty()) {
    fields.push_back(first.created);
  }
  Page page{text("{} on {}", first.model_name(), first.machine_name()),
            join({fields.begin() + 1, fields.end()}, " · ")};
  std::vector<std::string> warnings;
  for (const StoredResult* part : parts) {
    add_verdict(part->result, page);
    std::ranges::copy_if(
        part->result.warnings, std::back_inserter(warnings),
        [&](const std::string& one) { return !std::ranges::count(warnings, one); });
  }
  if (!warnings.empty()) {
    page.add(
        Paragraph{text("Read the {} under Environment before you rely on this.",
                       warnings.size() == 1 ? "warning" : counted(std::ssize(warnings), "warning")),
                  Tone::doubtful});
  }
  if (!timed_rows(first, first.method.boundary).empty()) {
    add_timing(first, page);
  }
  for (const StoredResult* part : parts) {
    if (part->result.capacity) {
      page.add(Heading{"Throughput"});
      add_own_section(*part, page);
    }
  }
  if (!parts[0]->profile) {
    page.add(Heading{"Parity"});
    add_parity(*parts[0], page);
  }
  add_placement(first, page);
  if (parts.back()->profile) {
    page.add(Heading{"Profile"});
    add_own_section(*parts.back(), page);
  }
  page.add(Heading{"Environment"});
  page.add_paragraphs(warnings, Tone::doubtful);
  page.add(environment_table(first));
  page.add(versions_table(first));
  if (!first.command.empty()) {
    page.add(Heading{"To repeat it"});
    for (const StoredResult* part : parts) {
      page.add(Code{repeat_command(part->result.command)});
    }
  }
  return page;
}

}  // namespace

std::string repeat_command(const std::vector<std::string>& command) {
  std::vector<std::string> words = {"runoff"};
  for (size_t index = 1; index < command.size(); ++index) {
    const std::string& word = command[index];
    if (word == "--json" || word == "-o" || word == "--output") {
      ++index;
    } else if (!word.starts_with("--json=") && !word.starts_with("--output=") &&
               !word.starts_with("-o")) {
      words.push_back(shell_word(word));
    }
  }
  return join(words, " ");
}

void add_own_section(const StoredResult& stored, Page& page) {
  if (stored.profile) {
    charts::add_profile_chart(*stored.profile, page);
    add_profile_tables(*stored.profile, page);
  } else if (stored.result.capacity) {
    charts::add_capacity_chart(stored.result, page);
    add_capacity_tables(stored.result, unbounded, page);
    page.add_paragraphs(capacity_notes(stored.result), Tone::faint);
  } else {
    add_parity(stored, page);
  }
}

Page report_page(const std::vector<StoredResult>& results, Statistic statistic) {
  const std::vector<const StoredResult*> parts = parts_of_one_page(results);
  return parts.empty() ? overview_page(results, statistic, false) : single_page(parts);
}

}  // namespace runoff
