#include "race/clashes.h"

#include <gmock/gmock.h>

namespace runoff {
namespace {

Capability built_with(const char* name, const char* cuda, const char* cudnn, const char* place) {
  return {
      .name = name, .detail = place, .findings = {.versions = {{"cuda", cuda}, {"cudnn", cudnn}}}};
}

TEST(Clashes, ADriverRunsEveryCudaOfItsMajorVersion) {
  const std::vector runtimes{built_with("torch", "12.8", "9.1", "here")};
  EXPECT_THAT(version_clashes(runtimes, "12.2"), testing::IsEmpty());
  EXPECT_THAT(version_clashes(runtimes, ""), testing::IsEmpty());
  EXPECT_THAT(version_clashes(runtimes, "11.4"),
              testing::ElementsAre(testing::HasSubstr("a build for CUDA 11")));
}

TEST(Clashes, OnlyRuntimesInOneEnvironmentMustShareTheirLibraries) {
  const Capability torch = built_with("torch", "12.1", "8.9", "here");
  EXPECT_THAT(version_clashes({torch, built_with("tensorflow", "12.5", "9", "there")}, "12.8"),
              testing::IsEmpty());
  EXPECT_THAT(
      version_clashes({torch, built_with("tensorflow", "12.5", "9", "here")}, "12.8"),
      testing::ElementsAre(testing::HasSubstr("torch needs cuDNN 8 and tensorflow needs 9")));
}

TEST(Clashes, TwoBuildsOfOnePackageAreFound) {
  const os::TemporaryFolder folder;
  const Environment environment{"python", {folder.path()}};
  std::filesystem::create_directory(folder.path() / "onnxruntime-1.20.0.dist-info");
  EXPECT_THAT(package_clashes(environment), testing::IsEmpty());
  std::filesystem::create_directory(folder.path() / "onnxruntime_gpu-1.20.0.dist-info");
  EXPECT_THAT(package_clashes(environment),
              testing::ElementsAre(testing::HasSubstr("uninstall onnxruntime onnxruntime-gpu")));
}

}  // namespace
}  // namespace runoff
