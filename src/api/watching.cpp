#include "api/backends.h"

namespace runoff::api {

std::function<void()> watch_files(const Subject& subject) {
  const auto stamp_of = [](const Path& file) {
    std::error_code gone;
    return std::pair(std::filesystem::file_size(file, gone),
                     std::filesystem::last_write_time(file, gone));
  };
  std::map<Path, decltype(stamp_of(Path()))> stamps{
      {subject.files.onnx, stamp_of(subject.files.onnx)}};
  for (const auto& [location, file] : subject.model.data_files) {
    stamps[file] = stamp_of(file);
  }
  return [stamps, stamp_of] {
    for (const auto& [file, stamp] : stamps) {
      if (stamp_of(file) != stamp) {
        throw InputError(
            "{} has changed or gone since the session was opened, and must be read again; open a "
            "new session",
            file.string());
      }
    }
  };
}

}  // namespace runoff::api
