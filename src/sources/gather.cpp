#include "sources/gather.h"

#include <algorithm>

#include "base/sha256.h"
#include "formats/onnx.h"
#include "runtimes/cache_folder.h"
#include "sources/external_data.h"

namespace runoff {
namespace {

namespace fs = std::filesystem;

// From a name in the model's folder to where the file truly is.
using Places = std::map<std::string, Path>;

// By size and time, since hashing gigabytes would take longer than linking them afresh.
std::string key_of(const Places& places) {
  Sha256 hash;
  for (const auto& [name, file] : places) {
    hash.update(text("{}\n{}\n{} {}\n", name, file.string(), fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count()));
  }
  return hash.finish().substr(0, key_digits);
}

void link_or_copy(const Path& file, const Path& twin, Progress& progress) {
  fs::create_directories(twin.parent_path());
  std::error_code error;
  fs::create_hard_link(file, twin, error);
  if (error) {
    progress.step(text("copying {} into the cache", printable(twin.filename().string())),
                  std::nullopt);
    os::AtomicFile copy(twin);
    copy.append_file(file);
    copy.commit();
  }
}

}  // namespace

Path gather_external_data(const Path& model, Progress& progress) {
  if (external_data_locations(model).empty()) {
    return model;
  }
  Places places = read_onnx(model).data_files;
  const Path folder = os::resolved(model.parent_path());
  if (std::ranges::all_of(places, [&](const auto& place) {
        return os::tidied(folder / place.first) == place.second;
      })) {
    return model;
  }
  places[model.filename().string()] = os::resolved(model);
  const Path entry = cache_folder() / "gathered" / key_of(places);
  if (!os::is_folder(entry)) {
    const os::TemporaryFolder scratch(cache_workshop());
    for (const auto& [name, file] : places) {
      link_or_copy(file, scratch.path() / "model" / name, progress);
    }
    add_to_cache(scratch.path() / "model", entry);
  }
  mark_as_used(entry);
  return entry / model.filename();
}

}  // namespace runoff
