#include "suite/suite.h"

#include <algorithm>

#include "base/sha256.h"

namespace runoff::suite {
namespace {

constexpr size_t max_files_in_race = 50'000;
constexpr int max_depth = 16;

// Hidden files are no input, and Python's bytecode changes when it is run.
void list_files(const Path& path, int depth, std::vector<Path>& files) {
  if (depth > max_depth || files.size() > max_files_in_race) {
    throw InputError("{} is past the limit of {} files in a race, or of {} levels of folders",
                     path.string(), max_files_in_race, max_depth);
  }
  if (os::is_file(path)) {
    files.push_back(path);
  }
  for (const Path& entry : os::list_folder(path)) {
    if (!entry.filename().string().starts_with('.') && entry.filename() != "__pycache__") {
      list_files(entry, depth + 1, files);
    }
  }
}

bool is_executable(const Path& file) {
  using std::filesystem::perms;
  return (std::filesystem::status(file).permissions() & perms::owner_exec) != perms::none;
}

}  // namespace

std::string file_name_for(const std::string& words, bool exact) {
  constexpr size_t hash_digits = 8;
  const std::string name = safe_file_name(words);
  const bool is_enough = exact ? name == words : display_width(words) <= longest_file_name;
  return is_enough ? name : name + "-" + sha256(words).substr(0, hash_digits);
}

void keep_shard(Suite& suite, int64_t index, int64_t count) {
  std::erase_if(suite.races, [&](const Race& race) {
    return (static_cast<int64_t>(race.model) + 1 - index) % count != 0;
  });
}

void identify(Suite& suite, Progress& progress) {
  std::map<Path, std::string> hashes;
  for (Race& race : suite.races) {
    progress.step("reading the files of " + race.id, std::nullopt);
    std::vector<Path> files;
    for (const Path& path : race.reads) {
      list_files(path, 0, files);
    }
    std::ranges::sort(files);
    files.erase(std::unique(files.begin(), files.end()), files.end());
    std::vector<std::string> identity = race.arguments;
    for (const Path& file : files) {
      std::string& hash = hashes[file];
      hash = hash.empty() ? os::file_sha256(file) : hash;
      race.files.push_back(
          {file.lexically_relative(race.folder).generic_string(), hash, is_executable(file)});
      identity.push_back(race.files.back().name + hash);
    }
    identity.push_back(race.record.name);
    identity.push_back(race.record.model);
    race.record.key = sha256(join(identity, std::string(1, '\0')));
  }
}

Result run_race_in(const Path& folder, const Race& race, const std::string& label,
                   const RunBench& run_bench, Progress& progress) {
  const std::string prefix = (folder / "").string();
  std::vector<std::string> command = {"runoff", "bench"};
  for (const std::string& argument : race.arguments) {
    command.push_back(join(split(argument, folder_mark), prefix));
  }
  Result result = run_bench(command, progress);
  result.command = command;
  result.label = label;
  result.suite = race.record;
  return result;
}

}  // namespace runoff::suite
