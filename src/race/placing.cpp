#include "race/placing.h"

namespace runoff {
namespace {

std::optional<Placement> ask_placement(Field& field, Entry entry, const PlacedSample& sample,
                                       Contestant& row, std::vector<std::string>& warnings) {
  entry.load.for_placement = true;
  try {
    entry.spec.via_http = false;
    field.relaunch(entry);
    const std::unique_ptr<LiveWorker> worker = field.start(entry, row);
    if (!worker->offers("placement")) {
      return std::nullopt;
    }
    worker->resume();
    return worker->placement(sample, field.scratch());
  } catch (const Error& error) {
    // Its times are good without it.
    warnings.push_back(text("Where {} runs its nodes is not known: {}.", row.name, error.what()));
    return std::nullopt;
  }
}

}  // namespace

void find_placements(Field& field, std::vector<Seat>& seats, const PlacedSample& sample,
                     Result& result, Progress& progress) {
  for (size_t index = 0; index < seats.size(); ++index) {
    Contestant& row = result.contestants[index];
    const std::optional<Entry>& entry = seats[index].entry;
    if (!row.may_run() || !entry || !row.runs_here()) {
      continue;
    }
    if (!row.tells_placement && !row.is_service) {
      if (row.device != "cpu") {
        result.warnings.push_back(
            text("{}'s worker does not say where its nodes run, so a CPU fallback would go unseen; "
                 "see `placement` in docs/protocol.md.",
                 row.name));
      }
      continue;
    }
    // The device may have no room for two.
    if (row.device != "cpu") {
      seats[index].worker.reset();
    }
    progress.step("finding where " + row.name + " runs its nodes", std::nullopt);
    try {
      if (auto placement = ask_placement(field, *entry, sample, row, result.warnings)) {
        record_placement(std::move(*placement), row, result.warnings);
      }
    } catch (const UnavailableError& error) {
      mark_failure(row, error);
      seats[index].worker.reset();
    }
  }
}

void record_placement(Placement placement, Contestant& row, std::vector<std::string>& warnings) {
  const bool all_on_cpu = placement.count_on("cpu") == placement.count();
  row.placement = std::move(placement);
  if (row.runtime == "onnxruntime" && row.options.contains("mode")) {
    if (row.placement->count_on("tensorrt") == 0) {
      throw UnavailableError("its TensorRT provider took no node; leave out mode=");
    }
    if (const int64_t left = row.placement->count_on("cuda"); left > 0) {
      warnings.push_back(
          text("{} leaves {} to the CUDA provider.", row.name, counted(left, "node")));
    }
  }
  const std::string fallback = row.cpu_fallback();
  if (fallback.empty()) {
    return;
  }
  if (all_on_cpu) {
    throw UnavailableError(fallback);
  }
  warnings.push_back(
      text("{} falls back to the CPU: {}. Each change of device may copy tensors{}.", row.name,
           fallback, row.runtime == "command" ? "; `runoff profile` shows what they cost" : ""));
}

}  // namespace runoff
