#include "race/clashes.h"

#include <array>

namespace runoff {
namespace {

// 0 if it is not known.
int64_t major_of(const std::string& version) {
  return parse_integer(split(version, '.')[0]).value_or(0);
}

std::string version_of(const Capability& runtime, const char* library) {
  const auto found = runtime.findings.versions.find(library);
  return found == runtime.findings.versions.end() ? "" : found->second;
}

}  // namespace

// Within one major version, a driver runs the later CUDA releases too.
std::vector<std::string> version_clashes(const std::vector<Capability>& runtimes,
                                         const std::string& driver_cuda) {
  std::vector<std::string> clashes;
  for (auto runtime = runtimes.begin(); runtime != runtimes.end(); ++runtime) {
    const std::string cuda = version_of(*runtime, "cuda");
    if (!driver_cuda.empty() && major_of(cuda) > major_of(driver_cuda)) {
      clashes.push_back(
          text("{} is built for CUDA {}, and the driver runs at most {}; update the driver, or "
               "install a build for CUDA {}.",
               runtime->name, cuda, driver_cuda, major_of(driver_cuda)));
    }
    for (auto other = runtimes.begin(); other != runtime; ++other) {
      for (const auto& [key, title] : {std::pair("cuda", "CUDA"), std::pair("cudnn", "cuDNN")}) {
        const int64_t own = major_of(version_of(*runtime, key));
        const int64_t theirs = major_of(version_of(*other, key));
        if (own > 0 && theirs > 0 && own != theirs && runtime->detail == other->detail) {
          clashes.push_back(
              text("{} needs {} {} and {} needs {}, in one environment; give one of them its own, "
                   "with env=.",
                   other->name, title, theirs, runtime->name, own));
        }
      }
    }
  }
  return clashes;
}

std::vector<std::string> package_clashes(const Environment& environment) {
  constexpr std::array families{
      "onnxruntime onnxruntime-gpu onnxruntime-directml onnxruntime-openvino",
      "nvidia-cudnn-cu11 nvidia-cudnn-cu12 nvidia-cudnn-cu13", "tensorflow tensorflow-cpu",
      "tensorrt-cu11 tensorrt-cu12 tensorrt-cu13"};
  std::vector<std::string> clashes;
  for (const char* family : families) {
    std::vector<std::string> present = split(family, ' ');
    std::erase_if(
        present, [&](const auto& package) { return environment.package_version(package).empty(); });
    if (present.size() > 1) {
      clashes.push_back(
          text("{} overwrite each other's files; run `{} -m pip uninstall {}`, and install one.",
               list_in_words(present), environment.python.string(), join(present, " ")));
    }
  }
  return clashes;
}

}  // namespace runoff
