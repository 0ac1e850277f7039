#include "report/terminal.h"

#include <gmock/gmock.h>

#include "race/made_up_result.h"
#include "report/table.h"

namespace runoff {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string repeated(size_t count, const std::string& word) {
  return join(std::vector<std::string>(count, word), " ");
}

Result crowded_result() {
  Result result = made_up_result({{"onnxruntime", 305}, {"native", 21.4}, {"openvino", 30.2}});
  result.contestants[0].version = "1.31.0";
  result.contestants[0].is_reference = true;
  result.contestants[2].version = "2026.4.1-1234-abcdef";
  result.contestants[2].status = Status::inconclusive;
  result.contestants.push_back(
      {.name = "torch", .status = Status::failed, .reason = repeated(40, "because")});
  result.warnings = {repeated(60, "beware")};
  return concluded(result);
}

TEST(TerminalResult, FitsTheTerminalWithNoTrailingSpace) {
  for (const size_t columns : {60, 80, 100}) {
    for (const std::string& line :
         split(render_result(crowded_result(), {.columns = columns}), '\n')) {
      EXPECT_LE(display_width(line), columns) << line;
      EXPECT_FALSE(line.ends_with(' ')) << line;
    }
  }
}

TEST(TerminalResult, ListsTheFastestFirstAndMarksThinPercentiles) {
  const std::vector<std::string> lines = split(render_result(crowded_result(), {}), '\n');
  EXPECT_EQ(lines[0], "net.onnx   input 1x3x224x224 (synthetic)   fp32   2 threads   Some CPU");
  EXPECT_THAT(lines[3], testing::ContainsRegex("^  native +ok +21.4 ms +21.4 ms +~21.4 ms"));
  EXPECT_THAT(lines[4], testing::ContainsRegex("^  openvino 2026.4 +inconclusive.* 1.41x ±.01 "));
  EXPECT_THAT(lines[5], testing::ContainsRegex("^  onnxruntime 1.31 +reference"));
  EXPECT_THAT(lines, testing::Contains("~ too few samples for this percentile; raise --time."));
}

TEST(TerminalResult, HasColourOnlyWhenAsked) {
  EXPECT_THAT(render_result(crowded_result(), {.colour = true}), HasSubstr("\x1b[1m"));
  EXPECT_THAT(render_result(crowded_result(), {}), Not(HasSubstr("\x1b")));
}

TEST(TerminalResult, AUsersTextCannotDriveTheTerminal) {
  const std::string hostile = "a\x1b[2J\rb";
  Result result = made_up_result({{hostile, 10}, {"b", 20}});
  result.workload.model = result.contestants[1].reason = result.contestants[1].version = hostile;
  result.warnings = {hostile};
  EXPECT_EQ(render_result(concluded(result), {}).find_first_of("\x1b\r"), std::string::npos);
}

TEST(Table, AlignsByCharactersAndWrapsTheRest) {
  Table table({{""}, {"time", Align::right}});
  table.add({{"a"}, {"5 µs"}});
  table.add({{"bcd"}, {"120 ms"}});
  table.add({{"e"}}, {repeated(6, "123456789")});
  EXPECT_EQ(table.render({.columns = 47}),
            "         time\n"
            "  a      5 µs\n"
            "  bcd  120 ms\n"
            "  e    123456789 123456789 123456789 123456789\n"
            "       123456789 123456789\n");
}

TEST(TerminalOutputs, ShowsSmallOutputsWholeAndLargeOnesByRange) {
  std::vector<float> many(100, 1);
  many[3] = -2;
  many[4] = std::numeric_limits<float>::quiet_NaN();
  const std::string shown = render_outputs(
      {{"sum", Tensor::of(DType::int64, {1}, std::vector<int64_t>{9007199254740993})},
       {"many", Tensor::of(DType::float32, {100}, many)}},
      {});
  EXPECT_THAT(shown, HasSubstr("9007199254740993"));
  EXPECT_THAT(shown, HasSubstr("-2 to 1, mean 0.969697; 1 NaN or infinite"));
}

}  // namespace
}  // namespace runoff
