#include "workload/files.h"
#include "workload/sheets/csv.h"

namespace runoff {
namespace {

std::string random_cell(Random& random) {
  constexpr std::string_view letters = "ab1 ,;\t|\"\r\n";
  std::string cell = "c";
  for (int64_t count = random.between(0, 5); count > 0; --count) {
    cell.insert(random.between(0, 1), 1, letters[random.between(0, letters.size() - 1)]);
  }
  return cell;
}

std::string as_written(const std::string& cell) {
  const bool is_plain = cell.find_first_of(",;\t|\"\r\n") == std::string::npos;
  return is_plain ? cell : text("\"{}\"", join(split(cell, '"'), "\"\""));
}

TEST(Csv, ReadsBackAnyCellsInAnyDialect) {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const std::string separator(1, ",;\t|"[random.between(0, 3)]);
    const std::string line_end = Strings{"\n", "\r\n", "\r"}[random.between(0, 2)];
    const Strings blank_row(random.between(1, 4));
    std::vector<Strings> rows(random.between(1, 4), blank_row);
    Strings lines;
    for (Strings& cells : rows) {
      std::ranges::generate(cells, [&] { return random_cell(random); });
      Strings written = cells;
      std::ranges::transform(cells, written.begin(), as_written);
      lines.push_back(join(written, separator));
    }
    const std::string content = join(lines, line_end) + (trial % 2 == 0 ? line_end : "");
    CsvReader reader(content, "t.csv");
    std::vector<Strings> read;
    for (CsvRow row; reader.next(row);) {
      read.push_back(row.cells);
    }
    ASSERT_EQ(read, rows) << content;
  }
}

class Table : public UserFiles {
 protected:
  Workload read(std::string_view content) const { return build({write("t.csv", content)}); }

  testing::AssertionResult refused(std::string_view content, std::string_view words) const {
    return refuses({write("t.csv", content)}, words);
  }
};

TEST_F(Table, WhatSpreadsheetsAndDataFramesWriteGivesTheSameValues) {
  for (const char* content : {
           "1.5,2\n-3,4e2",
           "\xEF\xBB\xBFwidth,height\r\n1.5,2\r\n-3,400\r\n,\r\n",
           "a;b\n1,5;2\n\n-3;400,0\n",
           "1,5;2\n-3;400\n",
           "sep=;\n1,5;+2\n\u22123;400\n",
           "a\tb\n1,5\t2\n-3\t400\n",
           "\"a\",\"b\"\n\"1,5\",\"2\"\n\"-3\", \"400\"\n",
           ",a,b\n0,1.5,2\n1,-3,400\n",
           "0,1\n1.5,2\n-3,400\n",
           ",0,1\n0,1.5,2\n1,-3,400\n",
           "# a,b\n 1.5 , 2 ,\n-3,400,\n",
           "a,remark,b,id\n1.5,odd,2,7\n-3,,400,8\n",
           "x,y\n1.5,2\n-3,400\n",
       }) {
    const Workload workload = read(content);
    EXPECT_EQ(workload.size(), 2) << content;
    EXPECT_EQ(all_values(workload), (Values{1.5, 2, -3, 400})) << content;
  }
  EXPECT_EQ(all_values(read("0,1\n2,3\n")), (Values{0, 1, 2, 3}));
}

TEST_F(Table, AFaultIsNamedByLineAndColumn) {
  EXPECT_TRUE(refused("a,b\n1,2\n\n3,4x\n", "t.csv, line 4, column 2: \"4x\" is not a number"));
  EXPECT_TRUE(refused("1,2o\n3,4\n", "line 1, column 2"));
  EXPECT_TRUE(refused("a,b\n1,\n", "line 2, column 2 is empty"));
  EXPECT_TRUE(refused("\"a\nb\",c\n1,2\n3\n", "line 4 has 1 column, but line 1 has 2"));
  EXPECT_TRUE(refused("1,2\n3,\"4\n", "line 2, column 2: the quote is never closed"));
  EXPECT_TRUE(refused("1,2\n\"3\"4,5\n", "line 2, column 1: text follows"));
  EXPECT_TRUE(refused("1,1e39\n", "float32, which cannot hold 1e39"));
  EXPECT_TRUE(refused("a,b\n", "no row of numbers"));
  EXPECT_TRUE(refused("", "no row of numbers"));
}

TEST_F(Table, WhatCouldBeReadTwoWaysIsRefused) {
  EXPECT_TRUE(refused("\"1,234\",5\n", "thousands mark"));
  EXPECT_TRUE(refused("1.234;5\n", "thousands mark"));
  EXPECT_TRUE(refused("1.234;5,5\n", "\"1.234\" stands beside"));
  EXPECT_TRUE(refused("1.234,5;5\n", "is not a number"));
  EXPECT_TRUE(refused("1,2,0\n3,4,1\n", "call it \"label\""));
  EXPECT_TRUE(refused("id,a,b\n1,2,3\nTotal,2,3\n", "line 3 holds totals"));
  EXPECT_TRUE(refused("a,label\n1,0\n", "1 column of values"));
  EXPECT_EQ(all_values(read("1,250;5")), (Values{1.25, 5}));
}

TEST_F(Table, AColumnOfLabelsIsKnownByItsTitleOrItsWords) {
  for (const char* content : {"1,2,cat\n3,4,dog\n", "a,b,species\n1,2,cat\n3,4,dog\n",
                              "id,Label,a,b\n7,cat,1,2\n9, dog,3,4\n", "cat,1,2\ndog,3,4\n"}) {
    const Workload workload = read(content);
    EXPECT_EQ(all_values(workload), (Values{1, 2, 3, 4})) << content;
    EXPECT_EQ(items_of(workload, &Item::label), (Strings{"cat", "dog"})) << content;
    EXPECT_TRUE(noted(workload, "--task classify"));
  }
  EXPECT_EQ(items_of(read("a,b,y\n1,2,1.0\n3,4,NaN\n"), &Item::label), (Strings{"1", ""}));
  request_.processing.task = Task::classify;
  const Workload numbered = read("a,b,y\n1,2,1.0\n3,4,0.0\n");
  EXPECT_EQ(numbered.processing.class_of_label.at("1"), 1);
  EXPECT_EQ(items_of(numbered, &Item::name), (Strings{"line 2", "line 3"}));
}

TEST_F(Table, ColumnsGoToTheInputsOfTheirNames) {
  graph_.inputs = {declare("age", "n,1", DType::int64), declare("f", "n,2"),
                   declare("member", "n", DType::boolean)};
  const Workload workload = read("member,name,f_0,f_1,Age\nTRUE,Ann,1,2,9007199254740993\n");
  const TensorSet inputs = workload.sample(0).prepared.inputs;
  EXPECT_EQ(inputs[0].tensor.at<int64_t>(0), 9007199254740993);
  EXPECT_EQ(values_of(inputs[1].tensor), (Values{1, 2}));
  EXPECT_EQ(inputs[2].tensor.type(), (TensorType{DType::boolean, {1}}));
  EXPECT_TRUE(noted(workload, "passing over column \"name\""));
  EXPECT_TRUE(refused("age\n1.5\n", "int64, which cannot hold 1.5"));
  EXPECT_TRUE(refused("1,2\n", "cannot tell which input"));
  EXPECT_EQ(all_values(build({"f=" + path("t.csv")}), 1), (Values{1, 2}));
}

TEST_F(Table, AFixedBatchTakesSeveralRowsAndTheLastFillsIt) {
  graph_.inputs = {declare("x", "2,1,1,2")};
  const Workload workload = read("1,2\n3,4\n5,6\n");
  EXPECT_EQ(all_values(workload), (Values{1, 2, 3, 4, 5, 6, 5, 6}));
  EXPECT_EQ(workload.sample(0).name, "line 1 to line 2");
  EXPECT_EQ(workload.sample(1).items.size(), 1);
  EXPECT_TRUE(noted(workload, "repeated to fill"));
}

}  // namespace
}  // namespace runoff
