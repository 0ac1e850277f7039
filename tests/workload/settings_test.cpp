#include <gmock/gmock.h>

#include "base/testing.h"
#include "workload/declare.h"
#include "workload/settings_file.h"

namespace runoff {
namespace {

using testing::ElementsAre;

Processing resolve(const std::string& toml, const Model& model = {}) {
  return resolve_processing(model, parse_settings(toml, "s.toml"));
}

TEST(Settings, TheUsersLieOverTheModelsAndThoseOverTheTasks) {
  Model model;
  model.metadata[settings_metadata_key] = "task = 'classify'\nmean = 0.5\ntop_k = 2\nlater = 1";
  const Processing processing = resolve("top_k = 3", model);
  EXPECT_EQ(processing.outputs.top_k, 3);
  EXPECT_THAT(processing.image.mean, ElementsAre(0.5));
  EXPECT_THAT(processing.image.deviation, ElementsAre(1));
  EXPECT_EQ(processing.image.resize, Resize::crop);
  EXPECT_FALSE(processing.asked_for);
}

TEST(Settings, WhatIsDescribedReadsBackTheSame) {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const std::string task = text("task = '{}'\n", task_name(static_cast<Task>(1 + trial % 4)));
    const auto described = describe_processing(
        resolve(text("{}mean = [{}, 0, {}]\nsize = [{}, 7]\nconfidence = {}", task, random.normal(),
                     random.normal(), random.between(1, 999), random.uniform())),
        true);
    std::string toml = task;
    for (const auto& [key, value] : described) {
      toml += text("{} = '{}'\n", key, value);
    }
    EXPECT_EQ(describe_processing(resolve(toml), true), described);
  }
}

TEST(Settings, ABadValueIsNamedWithItsLine) {
  EXPECT_TRUE(fails_with("line 2: top_k takes a whole number", [] { resolve("\ntop_k = 0"); }));
  EXPECT_TRUE(fails_with("stretch, crop, letterbox or shortest", [] { resolve("resize = 'x'"); }));
  EXPECT_TRUE(fails_with("positive", [] { resolve("std = [1, 0, 1]"); }));
  EXPECT_TRUE(fails_with("from 0 to 1", [] { resolve("confidence = nan"); }));
  EXPECT_TRUE(fails_with("no [section]", [] { resolve("[image]\nsize = 2"); }));
  EXPECT_TRUE(fails_with("line 1", [] { resolve("task = classify"); }));
}

TEST(Settings, AModelMayNotNameAFile) {
  Model model;
  model.metadata[settings_metadata_key] = "classes = 'names.txt'";
  EXPECT_TRUE(fails_with("names a file", [&] { resolve("", model); }));
}

TEST(Settings, NestingHasLimits) {
  std::string key = "a";
  for (int part = 0; part < 100'000; ++part) {
    key += ".a";
  }
  EXPECT_TRUE(fails_with("more than 64 parts", [&] { resolve(key + " = 1"); }));
  EXPECT_TRUE(fails_with("depth", [] { resolve("a = " + std::string(100'000, '[')); }));
}

TEST(Settings, AFileNamesOthersBesideItAndHasItsKeysChecked) {
  const os::TemporaryFolder folder;
  const Path file = folder.path() / "s.toml";
  os::write_atomically(folder.path() / "names.txt", "\xEF\xBB\xBFgood\r\nbad\r\n\r\n");
  os::write_atomically(file, "classes = 'names.txt'\ntop-k = 1");
  EXPECT_THAT(resolve_processing({}, read_settings_file(file)).classes, ElementsAre("good", "bad"));
  os::write_atomically(file, "confidance = 0.3");
  EXPECT_TRUE(fails_with("the nearest is confidence", [&] { read_settings_file(file); }));
}

TEST(Settings, ComeFromTheMetadataThatUltralyticsWrites) {
  const Processing processing = resolve("", {.metadata = {{"author", "Ultralytics"},
                                                          {"task", "detect"},
                                                          {"imgsz", "[320, 480]"},
                                                          {"names", "{0: 'a, b', 1: \"c's\"}"}}});
  EXPECT_THAT(processing.classes, ElementsAre("a, b", "c's"));
  EXPECT_EQ(describe_processing(processing, true).at("size"), "320x480");
  EXPECT_EQ(processing.image.resize, Resize::letterbox);
}

TEST(Settings, AModelThatEndsInASigmoidGivesScoresAlready) {
  Model model;
  model.graph.outputs = {declare("y", "1,1")};
  model.graph.nodes = {{"Sigmoid", {"x"}, {"s"}}, {"QuantizeLinear", {"s"}, {"y"}}};
  EXPECT_EQ(resolve("task = 'classify'", model).outputs.scores, Scores::none);
  model.graph.nodes[0].op_type = "Gemm";
  EXPECT_EQ(resolve("task = 'classify'", model).outputs.scores, Scores::automatic);
}

}  // namespace
}  // namespace runoff
