#include "runtimes/cache_folder.h"

#include "os/environment.h"
#include "os/folder.h"

namespace runoff {
namespace {

namespace fs = std::filesystem;
using Clock = fs::file_time_type::clock;

// No race or export is taken to last longer than this.
constexpr auto longest_use = std::chrono::hours(24);

[[noreturn]] void fail_to_make(const Path& folder, const std::error_code& error) {
  throw InputError("cannot make {}: {}; set RUNOFF_CACHE to a folder that you can write to",
                   folder.string(), error.message());
}

void make_folder(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    fail_to_make(folder, error);
  }
}

}  // namespace

Path cache_folder() {
  const std::string chosen = os::variable("RUNOFF_CACHE");
  return os::absolute_path(chosen.empty() ? os::cache_home() / "runoff" : Path(chosen));
}

Path cache_workshop() {
  Path workshop = cache_folder() / "unfinished-builds";
  make_folder(workshop);
  return workshop;
}

void add_to_cache(const Path& finished, const Path& entry) {
  make_folder(entry.parent_path());
  const std::error_code error = os::rename_folder(finished, entry);
  if (error && !os::is_folder(entry)) {
    fail_to_make(entry, error);
  }
  mark_as_used(entry);
  delete_unused_in(entry.parent_path(), longest_use);
  delete_unused_in(cache_workshop(), longest_use);
}

void delete_unused_in(const Path& parent, std::chrono::hours age) {
  std::error_code ignored;
  for (const Path& folder : os::list_folder(parent)) {
    if (is_older_than(folder, age)) {
      fs::remove_all(folder, ignored);
    }
  }
}

void mark_as_used(const Path& entry) {
  os::touch_folder(entry);  // A read-only cache still serves.
}

bool is_older_than(const Path& path, std::chrono::hours age) {
  std::error_code error;
  const auto written = fs::last_write_time(path, error);
  return !error && Clock::now() - written > age;
}

}  // namespace runoff
