#include "race/compile_cache.h"

#include "base/sha256.h"
#include "runtimes/cache_folder.h"

namespace runoff {
namespace {

constexpr const char* start_file = "start-microseconds";
constexpr auto longest_disuse = std::chrono::hours(30 * 24);

}  // namespace

Path compile_folder(const Entry& entry, const std::string& model_sha256) {
  const LoadOptions& load = entry.load;
  std::vector<std::string> parts{model_sha256,
                                 entry.spec.runtime,
                                 entry.launch.location.string(),
                                 load.device,
                                 load.precision,
                                 text("{} {}", load.threads, load.fixed_shapes),
                                 pairs_text(load.options),
                                 os::describe_machine().cpu};
  for (const InputSignature& input : load.inputs) {
    parts.push_back(text("{} {} {}", shape_text(input.type.shape), shape_text(input.min_shape),
                         shape_text(input.max_shape)));
  }
  const Path folder = cache_folder() / "compiled" / sha256(join(parts, "\n")).substr(0, key_digits);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  mark_as_used(folder);
  delete_unused_in(folder.parent_path(), longest_disuse);
  return error ? Path() : folder;
}

void store_compiling_start(const Path& folder, const ColdStart& start) {
  os::write_atomically(folder / start_file,
                       text("{:.0f} {:.0f}", start.startup_ms * 1e3, start.load_ms * 1e3));
}

std::optional<ColdStart> stored_compiling_start(const Path& folder) {
  const std::vector<std::string> words = split(os::read_text_or_empty(folder / start_file), ' ');
  if (words.size() != 2 || !parse_integer(words[0]) || !parse_integer(words[1])) {
    return std::nullopt;
  }
  return ColdStart{static_cast<double>(parse_integer(words[0]).value_or(0)) / 1e3,
                   static_cast<double>(parse_integer(words[1]).value_or(0)) / 1e3};
}

}  // namespace runoff
