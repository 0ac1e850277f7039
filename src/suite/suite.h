// A suite: races, each given as the arguments of `runoff bench` and the files that they name.
#pragma once

#include <functional>
#include <set>

#include "base/progress.h"
#include "result/result.h"

namespace runoff::suite {

// In a race's arguments, comes before each name that is relative to its folder.
inline constexpr char folder_mark = '\x01';

struct File {
  // Relative to the race's folder, with forward slashes.
  std::string name;
  std::string sha256;
  bool executable = false;
};

struct Race {
  // Names its result's file.
  std::string id;
  // The key is set by `identify`.
  SuiteRecord record;
  // Which of the suite's models it belongs to, from 0.
  size_t model = 0;
  // Those after `runoff bench`.
  std::vector<std::string> arguments;
  // Absolute. The files and folders that it reads, and the folder that holds them all.
  std::vector<Path> reads;
  Path folder;
  std::vector<File> files;
};

struct Suite {
  std::string name;
  std::vector<Race> races;
  // Of all its races, whichever shard they are in.
  std::set<std::string> ids;
};

// For a file or a folder. A hash follows if the words were cut short or, if `exact`, changed at
// all.
std::string file_name_for(const std::string& words, bool exact);

// What the command line sets for every race.
struct Overrides {
  std::optional<double> time_s;
  std::optional<int64_t> runs;
  std::optional<int> threads;
};

// Throws InputError if `bench` would refuse this option and value.
using CheckOption = std::function<void(const std::string& option, const std::string& value)>;
// Runs the race of a whole `runoff bench` command line.
using RunBench = std::function<Result(const std::vector<std::string>& command, Progress& progress)>;

// `file` names it in messages, and its paths are relative to that file's folder. Throws InputError,
// with the line.
Suite parse_suite(std::string_view toml, const Path& file, const Overrides& overrides,
                  const CheckOption& check);

// Keeps every `count`th model, from number `index` on. Models count from 1, and 0 means `count`.
void keep_shard(Suite& suite, int64_t index, int64_t count);

// Lists and hashes each race's files, and gives it its key. Throws InputError.
void identify(Suite& suite, Progress& progress);

// With the race's files under `folder`.
Result run_race_in(const Path& folder, const Race& race, const std::string& label,
                   const RunBench& run_bench, Progress& progress);

}  // namespace runoff::suite
