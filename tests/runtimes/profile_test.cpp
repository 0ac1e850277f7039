#include <gmock/gmock.h>

#include "base/testing.h"
#include "runtimes/onnxruntime_profile.h"
#include "runtimes/openvino_profile.h"
#include "runtimes/recorded_profile.h"

namespace runoff {
namespace {

using testing::ElementsAre;

TEST(OnnxRuntimeProfile, LeavesOutTheWarmupAndWhatRunsInsideALoop) {
  const Recording recording = ort::read_profile(
      profile_text({profile_record("Session", "session_initialization", 0, 90, ""),
                    kernel_record("loop", "Loop", 101, 800), call_record(100, 900),
                    kernel_record("inner", "Tanh", 1010, 5),
                    kernel_record("inner", "Tanh", 1020, 5),
                    kernel_record("loop", "Loop", 1010, 30), kernel_record("last", "Neg", 1040, 7),
                    call_record(1000, 50), kernel_record("cut off", "Loop", 1100, 30)}),
      1);
  ASSERT_EQ(recording.samples.size(), 1);
  EXPECT_EQ(recording.steps[0].name, "loop");
  EXPECT_THAT(recording.samples[0].times_ns, ElementsAre(30'000, 7'000));
  EXPECT_THAT(recording.samples[0].starts_ns, ElementsAre(10'000, 40'000));
}

TEST(OnnxRuntimeProfile, KeepsANameWhetherOrNotItIsEscaped) {
  Random random(1);
  const std::string letters = "ab\"\\{}[],: \n/\t\xff";
  for (int trial = 0; trial < 300; ++trial) {
    std::string name = "\"";
    for (int64_t length = random.between(0, 12); length > 0; --length) {
      name += letters[random.between(0, std::ssize(letters) - 1)];
    }
    const std::string profile = profile_text({kernel_record(name, "Neg", 1, 2), call_record(0, 9)});
    EXPECT_EQ(ort::read_profile(profile, 0).steps.at(0).name, name);
  }
  const std::string escaped =
      profile_text({kernel_record(R"(a\"\\)", "Neg", 1, 2), call_record(0, 9)});
  EXPECT_EQ(ort::read_profile(escaped, 0).steps.at(0).name, "a\"\\");
}

TEST(OnnxRuntimeProfile, NamesEachKernelsDevice) {
  const Recording recording =
      ort::read_profile(profile_text({kernel_record("a", "Conv", 1, 2, "CUDA"),
                                      kernel_record("b", "Resize", 4, 2), call_record(0, 9)}),
                        0);
  EXPECT_EQ(recording.steps.at(0).device, "cuda");
  EXPECT_EQ(recording.steps.at(1).device, "cpu");
}

TEST(OnnxRuntimeProfile, WithoutAWholeCallIsRefused) {
  EXPECT_TRUE(fails_with<Error>("no whole call",
                                [] { ort::read_profile(profile_text({call_record(0, 9)}), 1); }));
  EXPECT_TRUE(fails_with<Error>("cannot be read", [] { ort::read_profile("[\n{\"cat\" : 1", 0); }));
}

TEST(OnnxRuntimeProfile, TracesKernelsByTheirNamesIfNoGraphWasSaved) {
  const Graph graph{.nodes = {{.op_type = "Conv", .outputs = {"c"}, .name = "conv"},
                              {.op_type = "BatchNormalization", .outputs = {"c_bn"}},
                              {.op_type = "Neg", .outputs = {"y"}}}};
  std::vector<RecordedStep> steps = {{"ReorderInput_token_1", "ReorderInput"},
                                     {"c_bn_nchwc", "Conv"},
                                     {"c_bn_bn_nchwc", "Conv"},
                                     {"Neg_2", "Neg"},
                                     {"Neg_1", "Neg"}};
  ort::trace_steps(steps, graph, {});
  EXPECT_TRUE(steps[0].inserted);
  EXPECT_THAT(steps[1].outputs, ElementsAre("c_bn"));
  EXPECT_THAT(steps[2].outputs, ElementsAre("c_bn"));
  EXPECT_THAT(steps[3].outputs, ElementsAre("y"));
  EXPECT_THAT(steps[4].outputs, ElementsAre());
}

TEST(OnnxRuntimeProfile, FollowsAKernelsOutputThroughAnInsertedNode) {
  const Graph graph{.nodes = {{"Neg", {"x"}, {"n"}}, {"MatMul", {"n", "w"}, {"y"}}}};
  const Graph optimized{.nodes = {{"Fancy", {"x"}, {"n"}, {}, "k1"},
                                  {"Reshape", {"n"}, {"flat"}, {}, "gemm_input_reshape"},
                                  {"Gemm", {"flat", "w"}, {"wide"}, {}, "k2"},
                                  {"Reshape", {"wide"}, {"y"}, {}, "gemm_output_reshape"}}};
  std::vector<RecordedStep> steps;
  steps.reserve(optimized.nodes.size());
  for (const Node& node : optimized.nodes) {
    steps.push_back({node.name, node.op_type});
  }
  ort::trace_steps(steps, graph, optimized);
  EXPECT_THAT(steps[0].outputs, ElementsAre("n"));
  EXPECT_TRUE(steps[1].inserted);
  EXPECT_THAT(steps[2].outputs, ElementsAre("y"));
}

// Readings of a Conv whose first call is slow, as OpenVINO rounds them.
std::vector<ov::Reading> readings_of(int64_t first_us, int64_t later_us, int64_t window) {
  std::vector<ov::Reading> readings;
  for (int64_t calls = 2; calls <= 2 + ov::counter_windows * window; calls += window) {
    const int64_t total_us = first_us + (calls - 1) * later_us;
    readings.push_back({calls,
                        total_us * 1000,
                        {{"x", "Parameter", "unknown_f32", 0},
                         {"conv", "Convolution", "jit_f32", total_us / calls},
                         {"relu", "Relu", "undef", 0}}});
  }
  return readings;
}

TEST(OpenVinoProfile, TakesTheWarmupOutOfTheRunningMeans) {
  Random random(2);
  for (int trial = 0; trial < 500; ++trial) {
    const int64_t later_us = random.between(1, trial % 2 == 0 ? 25 : 5000);
    const Recording recording = ov::recording_between(
        readings_of(random.between(0, 100'000), later_us, random.between(2, 40)));
    const double limit_ns = recording.samples.size() == 1 ? 1200 : 1000 * (ov::counter_windows + 1);
    for (const RecordedSample& sample : recording.samples) {
      EXPECT_EQ(sample.call_ns, later_us * 1000);
      EXPECT_NEAR(static_cast<double>(sample.times_ns.at(0) - later_us * 1000), 0, limit_ns);
    }
  }
}

TEST(OpenVinoProfile, GivesAFusedNodeToTheStepBeforeIt) {
  const std::vector<ov::Reading> readings = readings_of(100, 100, 1);
  const Recording recording = ov::recording_between(readings);
  ASSERT_EQ(recording.steps.size(), 1);
  EXPECT_EQ(recording.steps[0].op_type, "Conv");
  EXPECT_THAT(recording.steps[0].nodes, ElementsAre("conv", "relu"));
  EXPECT_EQ(ov::placement_of(readings[0].counters, "cpu").count(), 2);
}

}  // namespace
}  // namespace runoff
