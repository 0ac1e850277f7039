#include "worker/embedded_workers.h"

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

constexpr auto dotnet_files = std::to_array<EmbeddedFile>({
#include "dotnet_files.inc"
});

void unpack(std::span<const EmbeddedFile> files, const Path& folder) {
  for (const EmbeddedFile& file : files) {
    std::filesystem::create_directories((folder / file.path).parent_path());
    os::WritableFile(folder / file.path).write_at(0, as_bytes(file.content));
  }
}

std::string sha256_of(std::span<const EmbeddedFile> files) {
  Sha256 hash;
  for (const EmbeddedFile& file : files) {
    hash.update(file.content);
  }
  return hash.finish();
}

}  // namespace

os::Command python_worker_command(const Path& python, const std::string& job, const Path& scratch) {
  const Path folder = scratch / "workers" / "python";
  if (!os::is_folder(folder)) {
    unpack(python_files, scratch);
  }
  return {.arguments = {python.string(), folder.string(), job}};
}

Path unpack_dotnet_worker(const Path& folder) {
  unpack(dotnet_files, folder);
  return folder / "workers" / "dotnet" / "Worker.csproj";
}

std::string python_worker_sha256() {
  return sha256_of(python_files);
}

std::string dotnet_worker_sha256() {
  return sha256_of(dotnet_files);
}

}  // namespace runoff
