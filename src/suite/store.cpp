#include "suite/store.h"

#include <algorithm>

namespace runoff::suite {
namespace {

std::optional<StoredResult> result_of(const Race& race, const Path& file) {
  try {
    StoredResult stored = std::move(read_results(file).at(0));
    return stored.result.suite.key == race.record.key ? std::optional(std::move(stored))
                                                      : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Path Store::file_of(const std::string& machine, const Race& race) const {
  return folder_ / safe_file_name(machine) / (race.id + ".json");
}

void Store::prepare(const std::string& machine) const {
  const Path file = file_of(machine, {.id = "trial"});
  std::error_code error;
  if (std::filesystem::create_directories(file.parent_path(), error); error) {
    throw InputError("cannot make {}: {}; give --results another folder",
                     file.parent_path().string(), error.message());
  }
  os::require_writable(file);
}

bool Store::is_done(const std::string& machine, const Race& race) const {
  const std::optional<StoredResult> stored = result_of(race, file_of(machine, race));
  return stored && !stored->result.partial &&
         std::ranges::any_of(stored->result.contestants,
                             [](const Contestant& row) { return row.latency_ms.has_value(); });
}

void Store::save(const std::string& machine, const Race& race, std::string_view json) const {
  const Path file = file_of(machine, race);
  if (os::is_file(file)) {
    const Path replaced = file.parent_path() / ".replaced";
    std::filesystem::create_directories(replaced);
    os::AtomicFile copy(
        replaced / text("{}-{}.json", race.id, os::file_sha256(file).substr(0, shown_hash_digits)));
    copy.append_file(file);
    copy.commit();
  }
  os::write_atomically(file, json);
}

std::vector<StoredResult> Store::results(const Suite& suite) const {
  std::vector<StoredResult> found;
  const std::vector<Path> machines = os::list_folder(folder_);
  for (const Race& race : suite.races) {
    for (const Path& machine : machines) {
      if (std::optional<StoredResult> stored = result_of(race, machine / (race.id + ".json"))) {
        found.push_back(std::move(*stored));
      }
    }
  }
  return found;
}

}  // namespace runoff::suite
