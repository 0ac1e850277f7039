#include <gmock/gmock.h>

#include "race/breakdown.h"
#include "report/terminal_profile.h"

namespace runoff {
namespace {

using testing::ContainsRegex;

// A Conv with a Relu in it, and then five nodes of 1 ms each.
Profile made_up_profile(const std::vector<std::string>& names) {
  Graph graph{.inputs = {{.name = "x"}},
              .nodes = {{"Conv", {"x"}, {"c"}, {}, "/backbone/stages.0/blocks.12/µ/conv_dw/Conv"},
                        {"Relu", {"c"}, {"r"}}}};
  Recording recording{.steps = {{.type = "Conv", .outputs = {"r"}}},
                      .samples = {{1, 20'000'000, {12'000'000}}}};
  for (int index = 0; index < 5; ++index) {
    graph.nodes.push_back({"BatchNormalization", {"r"}, {text("n{}", index)}});
    recording.steps.push_back({.type = "Norm", .outputs = graph.nodes.back().outputs});
    recording.samples[0].times_ns.push_back(1'000'000);
  }
  Profile profile{.context = {.machine = {.cpu = "Some CPU"}}};
  for (const std::string& name : names) {
    profile.context.contestants.push_back({.name = name});
    profile.rows.push_back({18.0, 1, break_down(recording, graph)});
  }
  return profile;
}

TEST(TerminalProfile, HasColumnsThatAddUp) {
  const std::string tables = render_profile(made_up_profile({"native"}), 2, {});
  for (const char* line :
       {"Conv +1 +\\*12.0 ms +60%\n", "Relu +1 +fused\n", "5 others +4.00 ms +20%\n",
        "unattributed +3.00 ms +15%\n", " profiled call +20.0 ms\n", "profiler overhead +2.00 ms\n",
        "unprofiled call +18.0 ms\n", "So few are rough"}) {
    EXPECT_THAT(tables, ContainsRegex(line));
  }
}

TEST(TerminalProfile, FitsTheTerminalAndLeavesNobodyOut) {
  const std::vector<std::string> names = {"native", "onnxruntime",         "openvino",
                                          "torch",  "onnxruntime-nightly", "openvino-bf16"};
  for (const size_t columns : {60, 80, 120}) {
    const std::string tables = render_profile(made_up_profile(names), {}, {.columns = columns});
    std::string headings;
    for (const std::string& line : split(tables, '\n')) {
      EXPECT_LE(display_width(line), columns) << line;
      EXPECT_FALSE(line.ends_with(' ')) << line;
      headings += line.starts_with("  by node") ? line : "";
    }
    EXPECT_THAT(headings, ContainsRegex(join(names, ".*")));
    EXPECT_THAT(tables, ContainsRegex("µ/conv_dw/Conv "));
  }
}

}  // namespace
}  // namespace runoff
