#include "sources/build_cache.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/sha256.h"
#include "os/environment.h"

namespace runoff {
namespace {

namespace fs = std::filesystem;
using Clock = fs::file_time_type::clock;
using FileSizes = std::map<std::string, uintmax_t>;

// Its time is that of the build. The time of the build's folder is that of its last use.
constexpr const char* record_file = "build.json";
constexpr auto provisional_life = std::chrono::hours(1);
// No race or export is taken to last longer than this.
constexpr auto longest_use = std::chrono::hours(24);

bool is_older_than(const Path& path, Clock::duration age) {
  std::error_code error;
  const auto written = fs::last_write_time(path, error);
  return !error && Clock::now() - written > age;
}

FileSizes sizes_in(const Path& folder) {
  FileSizes sizes;
  std::error_code ignored;
  for (const Path& file : os::list_folder(folder)) {
    if (file.filename() != record_file) {
      sizes[file.filename().string()] = fs::file_size(file, ignored);
    }
  }
  return sizes;
}

std::optional<BuildRecord> read_if_whole(const Path& folder) {
  try {
    const auto json = nlohmann::json::parse(os::read_text_or_empty(folder / record_file));
    const FileSizes present = sizes_in(folder);
    if (std::ranges::includes(present, json.at("sizes").get<FileSizes>())) {
      return json.get<BuildRecord>();
    }
    return std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

void delete_unused_in(const Path& parent) {
  std::error_code ignored;
  for (const Path& folder : os::list_folder(parent)) {
    if (is_older_than(folder, longest_use)) {
      fs::remove_all(folder, ignored);
    }
  }
}

Path made(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw InputError("cannot make {}: {}; set RUNOFF_CACHE to a folder that you can write to",
                     folder.string(), error.message());
  }
  return folder;
}

}  // namespace

Path cache_folder() {
  const std::string chosen = os::variable("RUNOFF_CACHE");
  return fs::absolute(chosen.empty() ? os::cache_home() / "runoff" : Path(chosen));
}

BuildCache::BuildCache(const Path& root, const std::string& key, Environment environment)
    : root_(root), builds_(root / "builds" / key), environment_(std::move(environment)) {}

std::optional<Build> BuildCache::find() const {
  for (const Path& folder : os::list_folder(builds_)) {
    const std::optional<BuildRecord> record = read_if_whole(folder);
    if (!record || record->export_crashed ||
        (record->provisional && is_older_than(folder / record_file, provisional_life)) ||
        !is_current(record->dependencies)) {
      continue;
    }
    std::error_code ignored;  // A read-only cache still serves.
    fs::last_write_time(folder, Clock::now(), ignored);
    return Build{folder, *record};
  }
  return std::nullopt;
}

Path BuildCache::workshop() const {
  return made(root_ / "unfinished-builds");
}

Build BuildCache::store(const Build& build) const {
  // Another run may have finished the same build meanwhile.
  if (const std::optional<Build> other = find()) {
    return *other;
  }
  nlohmann::json json = build.record;
  json["sizes"] = sizes_in(build.folder);
  os::write_atomically(build.folder / record_file,
                       json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace));
  delete_unused_in(builds_);
  std::random_device random;
  const Path folder = made(builds_) / text("{:08x}{:08x}", random(), random());
  fs::rename(build.folder, folder);
  delete_unused_in(workshop());
  return {folder, build.record};
}

bool BuildCache::is_current(const Dependencies& dependencies) const {
  const auto same_package = [&](const auto& package) {
    return environment_.package_version(package.first) == package.second;
  };
  const auto same_variable = [](const auto& variable) {
    return sha256(os::variable(variable.first.c_str())) == variable.second;
  };
  const auto same_file = [](const auto& file) {
    return (os::is_file(file.first) ? os::file_sha256(file.first) : "") == file.second;
  };
  return std::ranges::all_of(dependencies.packages, same_package) &&
         std::ranges::all_of(dependencies.variables, same_variable) &&
         std::ranges::all_of(dependencies.files, same_file);
}

}  // namespace runoff
