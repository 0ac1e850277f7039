#include "suite/store.h"

#include <algorithm>

namespace runoff::suite {
namespace {

std::optional<StoredResult> read_if_sound(const Path& file) {
  try {
    return std::move(read_results(file).at(0));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<StoredResult> result_of(const Race& race, const Path& file) {
  std::optional<StoredResult> stored = read_if_sound(file);
  return stored && stored->result.suite.key == race.record.key ? std::move(stored) : std::nullopt;
}

}  // namespace

Path Store::file_of(const std::string& machine, const Race& race) const {
  return folder_ / file_name_for(machine, true) / (race.id + ".json");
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

void Store::retire(const std::string& machine, const Race& race) const {
  if (const Path file = file_of(machine, race); os::is_file(file)) {
    const Path replaced = file.parent_path() / ".replaced";
    const std::string hash = os::file_sha256(file).substr(0, shown_hash_digits);
    std::filesystem::create_directories(replaced);
    std::filesystem::rename(file, replaced / text("{}-{}.json", race.id, hash));
  }
}

void Store::retire_dropped(const std::string& machine, const Suite& suite) const {
  for (const Path& file : os::list_folder(file_of(machine, {}).parent_path())) {
    const Race race{.id = file.stem().string()};
    if (file.extension() == ".json" && !suite.ids.contains(race.id)) {
      if (const auto stored = read_if_sound(file);
          stored && stored->result.suite.name == suite.name) {
        retire(machine, race);
      }
    }
  }
}

void Store::save(const std::string& machine, const Race& race, std::string_view json) const {
  os::write_atomically(file_of(machine, race), json);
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
