// Results as they come back from files: those of every version, and of every measuring command.
#pragma once

#include "result/profile.h"

namespace runoff {

inline constexpr uint64_t max_result_bytes = uint64_t{1} << 30U;
inline constexpr size_t max_results = 5000;

// A figure that the file lacks is NaN. The stages of single requests, the trials of a load and the
// steps of a profile stay in the file.
struct StoredResult {
  std::string file;
  // Of a profile, its context.
  Result result;
  std::optional<Profile> profile;
  // What `check --locate` found, in words.
  std::vector<std::string> located;

  bool is_race() const { return !profile && !result.capacity && result.timed; }
};

// One, or all those of a suite's document. `name` is for messages. Throws InputError.
std::vector<StoredResult> parse_results(std::string_view json, const std::string& name);
// A file, or the .json files in a folder and its subfolders.
std::vector<StoredResult> read_results(const Path& path);
// Whether it is a folder or a JSON file, and so no model.
bool names_results(const Path& path);

// One document that holds the results in these files.
std::string suite_json(const std::string& suite, const std::vector<Path>& files);

}  // namespace runoff
