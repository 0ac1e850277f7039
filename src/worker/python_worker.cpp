#include "worker/python_worker.h"

#include <array>

#include "base/sha256.h"

namespace runoff {
namespace {

struct EmbeddedFile {
  std::string_view path;
  std::string_view content;
};

constexpr auto python_files = std::to_array<EmbeddedFile>({
#include "python_files.inc"
});

}  // namespace

os::Command python_worker_command(const Path& python, const std::string& job, const Path& scratch) {
  const Path folder = scratch / "python";
  if (!os::is_folder(folder)) {
    for (const EmbeddedFile& file : python_files) {
      std::filesystem::create_directories((folder / file.path).parent_path());
      os::WritableFile(folder / file.path).write_at(0, as_bytes(file.content));
    }
  }
  return {.arguments = {python.string(), folder.string(), job}};
}

std::string python_worker_sha256() {
  Sha256 hash;
  for (const EmbeddedFile& file : python_files) {
    hash.update(file.content);
  }
  return hash.finish();
}

}  // namespace runoff
