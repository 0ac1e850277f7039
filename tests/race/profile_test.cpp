#include <gmock/gmock.h>

#include "base/testing.h"
#include "race/attribution.h"
#include "race/breakdown.h"
#include "race/placing.h"
#include "runtimes/onnxruntime_profile.h"
#include "runtimes/recorded_profile.h"

namespace runoff {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each line is "output Type operand...". The input is x.
Graph graph_of(const std::vector<std::string>& lines) {
  Graph graph{.inputs = {{.name = "x"}}};
  for (const std::string& line : lines) {
    const std::vector<std::string> words = split(line, ' ');
    graph.nodes.push_back(
        {.op_type = words[1], .inputs = {words.begin() + 2, words.end()}, .outputs = {words[0]}});
  }
  return graph;
}

// For each node, its fate or the step that it is fused into.
std::string fates(const std::vector<std::string>& lines, const std::vector<RecordedStep>& steps) {
  std::vector<std::string> words;
  for (const NodeTime& node : attribute(steps, graph_of(lines)).nodes) {
    words.push_back(node.fate == Fate::fused ? "in " + node.fused_into : fate_name(node.fate));
  }
  return join(words, ", ");
}

const std::vector<std::string> residual = {"a Conv x w", "b Conv x w", "sum Add a b", "r Relu sum"};

TEST(Attribution, AStepNamedForItsActivationIsItsConvolutions) {
  EXPECT_EQ(fates({"c Conv x w", "n BatchNormalization c", "r Relu n"},
                  {{.type = "Conv", .outputs = {"r"}}}),
            "timed, in c, in c");
}

TEST(Attribution, ASumGoesToTheLaterStepThatCouldHoldIt) {
  const RecordedStep a{.type = "Conv", .outputs = {"a"}, .open_ended = true};
  const RecordedStep b{.type = "Conv", .outputs = {"b"}, .open_ended = true};
  EXPECT_EQ(fates(residual, {a, b}), "timed, timed, in b, in b");
  EXPECT_EQ(fates(residual, {b, a}), "timed, timed, in a, in a");
  EXPECT_EQ(fates(residual, {a, {.type = "Conv", .outputs = {"b"}}}), "timed, timed, in a, in a");
}

TEST(Attribution, TwoConvolutionsThatLostTheirNamesAreNotGuessed) {
  const std::vector<RecordedStep> steps = {{.name = "k1", .type = "Conv"},
                                           {.name = "k2", .type = "Conv", .nodes = {"sum", "r"}}};
  EXPECT_EQ(fates(residual, steps), "no step, no step, in k2, in k2");
  for (const StepTime& step : attribute(steps, graph_of(residual)).steps) {
    EXPECT_EQ(step.kind, StepKind::unmatched);
    EXPECT_EQ(step.op_type, "Conv");
  }
}

TEST(Attribution, ACompoundStepTakesWhatFeedsOnlyItButNoView) {
  const std::vector<std::string> lines = {"size Shape x", "v Reshape x size", "s Sigmoid v",
                                          "m Mul s s"};
  const std::vector<RecordedStep> steps = {{.type = "QuickGelu", .nodes = {"m/Fusion/"}}};
  EXPECT_EQ(fates(lines, steps), "folded, no step, in m, timed");
  EXPECT_EQ(attribute(steps, graph_of(lines)).steps[0].op_type, "QuickGelu");
}

TEST(Attribution, APlainStepTakesNoNodeThatWasRemovedBeforeIt) {
  EXPECT_EQ(fates({"one Mul x w", "r Relu one"}, {{.type = "Relu", .nodes = {"r"}}}),
            "no step, timed");
  EXPECT_EQ(fates({"p Pad x", "c Conv p w"}, {{.type = "Conv", .nodes = {"c"}}}), "in c, timed");
}

TEST(Attribution, ACastThatTookOverANodesOutputIsInserted) {
  const Attribution found =
      attribute({{.type = "Relu", .nodes = {"r"}}, {.type = "Cast", .outputs = {"r"}}},
                graph_of({"r Relu x"}));
  EXPECT_EQ(found.steps[0].kind, StepKind::node);
  EXPECT_EQ(found.steps[1].kind, StepKind::inserted);
}

TEST(Breakdown, TakesMediansAndTracesTheMiddleCall) {
  const Breakdown breakdown =
      break_down({.steps = {{.name = "in", .type = "Reorder", .inserted = true},
                            {.type = "Conv", .outputs = {"r"}}},
                  .samples = {{1, 90'000'000, {1'000'000, 80'000'000}},
                              {1, 10'000'000, {3'000'000, 6'000'000}},
                              {1, 8'000'000, {2'000'000, 5'000'000}}}},
                 graph_of({"c Conv x w", "r Relu c"}));
  EXPECT_EQ(breakdown.call_ms, 10);
  EXPECT_EQ(breakdown.nodes[0].time_ms, 6);
  EXPECT_EQ(breakdown.unattributed_ms, 2);
  EXPECT_FALSE(breakdown.measured_starts);
  EXPECT_EQ(breakdown.steps[1].traced_start_ms, 3);
  ASSERT_EQ(breakdown.operators.size(), 3);
  EXPECT_TRUE(breakdown.operators[0].has_fused);
  EXPECT_TRUE(breakdown.operators[1].inserted);
  EXPECT_EQ(breakdown.operators[2].fate, Fate::fused);
}

TEST(Breakdown, CountsEachStepOnceWhateverTheGraphAndTheNames) {
  Random random(3);
  const std::vector<std::string> types = {"Conv", "Gemm", "Add", "Relu", "Reshape", "Pad", "Shape"};
  const auto any_type = [&] { return types[random.between(0, std::ssize(types) - 1)]; };
  const auto any_value = [&](int64_t last) {
    const int64_t value = random.between(-1, last);
    return value < 0 ? "x" : text("v{}", value);
  };
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::string> lines;
    Recording recording{.samples = {{.call_ns = 100'000}}};
    for (int64_t node = 0; node < 12; ++node) {
      lines.push_back(text("v{} {} {} {}", node, any_type(), any_value(node - 1), any_value(node)));
      if (random.between(0, 1) == 0) {
        recording.steps.push_back({.type = any_type(),
                                   .nodes = {any_value(15)},
                                   .outputs = {any_value(25)},
                                   .inserted = random.between(0, 5) == 0,
                                   .open_ended = random.between(0, 1) == 0});
        recording.samples[0].times_ns.push_back(random.between(1, 5000));
      }
    }
    const Breakdown breakdown = break_down(recording, graph_of(lines));
    double by_operator_ms = breakdown.unattributed_ms;
    double by_node_ms = breakdown.unattributed_ms;
    for (const OperatorTime& type : breakdown.operators) {
      by_operator_ms += type.time_ms;
    }
    for (const NodeTime& node : breakdown.nodes) {
      by_node_ms += node.time_ms;
      EXPECT_EQ(node.fate == Fate::timed, node.time_ms > 0);
    }
    for (const StepTime& step : breakdown.steps) {
      by_node_ms += step.kind == StepKind::node ? 0 : step.time_ms;
    }
    EXPECT_NEAR(by_operator_ms, 0.1, 1e-12);
    EXPECT_NEAR(by_node_ms, 0.1, 1e-12);
  }
}

TEST(Placement, ACpuKernelInAGpusProfileIsAFallback) {
  const Recording recording =
      ort::read_profile(profile_text({kernel_record("c", "Conv", 1, 2, "CUDA"),
                                      kernel_record("r", "Resize", 4, 2), call_record(0, 9)}),
                        0);
  const Placement placement = placement_in(break_down(recording, {}));
  std::vector<std::string> warnings;
  Contestant on_cpu{.name = "plain"};
  record_placement(placement, on_cpu, warnings);
  Contestant on_gpu{.name = "fast", .device = "cuda:1"};
  record_placement(placement, on_gpu, warnings);
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("1 of 2 nodes ran on the CPU, not on cuda:1: 1 Resize")));
  EXPECT_TRUE(fails_with<UnavailableError>("3 of 3 nodes", [&] {
    record_placement({{{"cpu", {{"Conv", 3}}}}}, on_gpu, warnings);
  }));
}

TEST(Placement, ATensorRtRowMustHaveANodeOnTensorRt) {
  Contestant row{.runtime = "onnxruntime", .device = "cuda", .options = {{"mode", "tensorrt"}}};
  std::vector<std::string> warnings;
  EXPECT_THROW(record_placement({{{"cuda", {{"Conv", 3}}}}}, row, warnings), UnavailableError);
  record_placement({{{"cuda", {{"TopK", 2}}}, {"tensorrt", {{"Conv", 3}}}}}, row, warnings);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("2 nodes to the CUDA provider")));
}

}  // namespace
}  // namespace runoff
