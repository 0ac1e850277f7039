#include "sources/build_cache.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/sha256.h"
#include "os/environment.h"
#include "runtimes/cache_folder.h"

namespace runoff {
namespace {

using FileSizes = std::map<std::string, uintmax_t>;

// Its time is that of the build.
constexpr const char* record_file = "build.json";
constexpr auto provisional_life = std::chrono::hours(1);

FileSizes sizes_in(const Path& folder) {
  FileSizes sizes;
  std::error_code ignored;
  for (const Path& file : os::list_folder(folder)) {
    if (file.filename() != record_file) {
      sizes[file.filename().string()] = std::filesystem::file_size(file, ignored);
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

}  // namespace

BuildCache::BuildCache(const std::string& key, Environment environment)
    : builds_(cache_folder() / "builds" / key), environment_(std::move(environment)) {}

std::optional<Build> BuildCache::find() const {
  for (const Path& folder : os::list_folder(builds_)) {
    const std::optional<BuildRecord> record = read_if_whole(folder);
    if (!record || record->export_crashed ||
        (record->provisional && is_older_than(folder / record_file, provisional_life)) ||
        !is_current(record->dependencies)) {
      continue;
    }
    mark_as_used(folder);
    return Build{folder, *record};
  }
  return std::nullopt;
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
  std::random_device random;
  const Path folder = builds_ / text("{:08x}{:08x}", random(), random());
  add_to_cache(build.folder, folder);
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
