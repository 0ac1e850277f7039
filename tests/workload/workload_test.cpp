#include "workload/workload.h"

#include <algorithm>
#include <set>

#include "base/testing.h"
#include "formats/encode.h"
#include "formats/npy.h"
#include "workload/files.h"

namespace runoff {
namespace {

using Distinct = std::set<double>;

Distinct distinct_values(const Workload& workload, size_t input) {
  Distinct seen;
  for (size_t index = 0; index < workload.size(); ++index) {
    const TensorSet sample = workload.sample(index).prepared.inputs;
    const Values values = values_of(sample.at(input).tensor);
    seen.insert(values.begin(), values.end());
  }
  return seen;
}

Graph lookup_in(int64_t rows) {
  return {.inputs = {declare("ids", "n,2", DType::int64)},
          .weights = {{"table", StoredTensor::of(Tensor(DType::float32, {rows, 4}))}},
          .nodes = {{"Gather", {"table", "ids"}, {"y"}}}};
}

TEST(Generated, EachInputHasItsOwnTypeAndVaries) {
  for (const DType dtype : plain_dtypes) {
    const Workload workload = build_workload({.inputs = {declare("x", "n,50", dtype)}}, {});
    ASSERT_EQ(workload.size(), 4);
    EXPECT_EQ(workload.sample(0).prepared.inputs[0].tensor.type(), (TensorType{dtype, {1, 50}}));
    EXPECT_FALSE(identical(workload.sample(0).prepared.inputs[0].tensor,
                           workload.sample(1).prepared.inputs[0].tensor));
    EXPECT_TRUE(workload.synthetic());
  }
}

TEST(Generated, TheSeedDecidesTheValues) {
  const auto values = [](uint64_t seed) {
    return distinct_values(build_workload({.inputs = {declare("x", "8")}}, {.seed = seed}), 0);
  };
  EXPECT_EQ(values(1), values(1));
  EXPECT_NE(values(1), values(2));
}

TEST(Generated, IndicesStayInsideTheirTable) {
  const WorkloadRequest many{.shapes = {{"n", {50}}}};
  EXPECT_EQ(distinct_values(build_workload(lookup_in(1), many), 0), Distinct{0});
  EXPECT_EQ(distinct_values(build_workload(lookup_in(2), many), 0), (Distinct{0, 1}));
  EXPECT_EQ(distinct_values(build_workload(lookup_in(5), many), 0), (Distinct{0, 1, 2, 3, 4}));
}

TEST(Generated, MasksAreOnesTokenTypesZerosAndPositionsCount) {
  const Workload workload =
      build_workload({.inputs = {declare("attention_mask", "2,3", DType::int64),
                                 declare("token_type_ids", "2,3", DType::int64),
                                 declare("position_ids", "2,3", DType::int64),
                                 declare("masked_image", "1,3,2,2")}},
                     {});
  EXPECT_EQ(distinct_values(workload, 0), Distinct{1});
  EXPECT_EQ(distinct_values(workload, 1), Distinct{0});
  EXPECT_EQ(values_of(workload.sample(0).prepared.inputs[2].tensor), (Values{0, 1, 2, 0, 1, 2}));
  EXPECT_GT(distinct_values(workload, 3).size(), 10);
}

TEST(Generated, ADivisorIsPositive) {
  for (const DType dtype : {DType::float32, DType::int32}) {
    const Graph graph{.inputs = {declare("x", "99", dtype)}, .nodes = {{"Div", {"w", "x"}, {"y"}}}};
    EXPECT_GT(*distinct_values(build_workload(graph, {}), 0).begin(), 0);
  }
}

TEST(Workload, RefusesInputsThatItCannotFeed) {
  EXPECT_TRUE(fails_with("only numeric", [] {
    build_workload({.inputs = {declare("words", "1", DType::string)}}, {});
  }));
  EXPECT_TRUE(
      fails_with("8 GiB", [] { build_workload({.inputs = {declare("x", "99999,99999")}}, {}); }));
}

TEST(Workload, NamesTheOutputsThatItLeavesOut) {
  const Workload workload = build_workload({.outputs = {declare("y", "1"),
                                                        declare("y", "1"),
                                                        declare("label", "1", DType::string),
                                                        {.name = "scores", .kind = "sequence"}}},
                                           {});
  EXPECT_EQ(workload.outputs.size(), 1);
  ASSERT_EQ(workload.left_out.size(), 2);
  EXPECT_EQ(workload.left_out[1].name, "scores");
}

TEST(Workload, ShapesAreFixedOnlyIfEveryRuntimeCanFixThem) {
  EXPECT_TRUE(build_workload({.inputs = {declare("x", "n,2")}}, {}).can_fix_shapes());
  EXPECT_FALSE(build_workload({.inputs = {declare("x", "?,2")}}, {}).can_fix_shapes());
}

using Data = UserFiles;

TEST_F(Data, AnotherTypeAndAMissingBatchAxisAreConvertedWithANote) {
  const Workload workload = build({save("a.npy", counting(DType::float64, {2}))});
  EXPECT_TRUE(
      identical(workload.sample(0).prepared.inputs[0].tensor, counting(DType::float32, {1, 2})));
  EXPECT_TRUE(noted(workload, "from float64 to float32") && noted(workload, "batch axis"));
  EXPECT_FALSE(workload.synthetic());

  graph_.inputs[0].dtype = DType::int64;
  EXPECT_EQ(distinct_values(build({save("b.npy", {-7, 3}, DType::int32)}), 0), (Distinct{-7, 3}));
  EXPECT_EQ(distinct_values(build({save("c.npy", {-0.0, 3})}), 0), (Distinct{0, 3}));
}

TEST_F(Data, AConversionThatWouldChangeAValueIsRefused) {
  const auto refused = [&](double value, DType from, DType to) {
    graph_.inputs[0].dtype = to;
    return fails_with("cannot hold", [&] { build({save("a.npy", {0, value}, from)}); });
  };
  EXPECT_TRUE(refused(0.5, DType::float32, DType::int64));
  EXPECT_TRUE(refused(NAN, DType::float32, DType::int64));
  EXPECT_TRUE(refused(5e9, DType::int64, DType::int32));
  EXPECT_TRUE(refused(-1, DType::int8, DType::uint8));
  EXPECT_TRUE(refused(2, DType::int64, DType::boolean));
  EXPECT_TRUE(refused(1e6, DType::float32, DType::float16));
}

TEST_F(Data, AStackIsOneBatchUnlessTheBatchIsFixed) {
  const std::string file = save("a.npy", counting(DType::float32, {6, 2}));
  EXPECT_EQ(build({file}).size(), 1);
  const Workload pairs = build_workload(graph_, {.shapes = {{"batch", {2}}}, .inputs = {file}});
  ASSERT_EQ(pairs.size(), 3);
  EXPECT_EQ(values_of(pairs.sample(2).prepared.inputs[0].tensor), (Values{8, 9, 10, 11}));
  EXPECT_EQ(build({save("b.npy", counting(DType::float32, {5, 3, 2}))}).size(), 5);
}

TEST_F(Data, AWrongShapeOrTooManySamplesAreRefused) {
  EXPECT_TRUE(fails_with("a.npy: its shape is 1x3", [&] { build({save("a.npy", {1, 2, 3})}); }));
  EXPECT_TRUE(fails_with("limit of 50000", [&] {
    build({save("b.npy", Tensor(DType::float32, {50001, 1, 2}))});
  }));
}

TEST_F(Data, AnIndexOutOfRangeIsBlamedOnTheInput) {
  graph_ = lookup_in(2);
  EXPECT_EQ(build({save("a.npy", {-2, 1})}).size(), 1);
  EXPECT_TRUE(fails_with("\"ids\" holds the index 2", [&] { build({save("b.npy", {0, 2})}); }));
  // One column may index a larger table than another.
  graph_.nodes = {{"Slice", {"ids"}, {"column"}}, {"Gather", {"table", "column"}, {"y"}}};
  EXPECT_EQ(build({path("b.npy")}).size(), 1);
}

TEST_F(Data, AnyInputCanBeAddressedAndTheRestAreGenerated) {
  for (const std::string name : {"input:0", "gpu_0/data_0", "onnx::Conv_1", "a=b"}) {
    graph_.inputs = {declare("other", "n,3"), declare(name, "n,2")};
    const Workload workload = build({name + "=" + save("a.npy", counting(DType::float32, {4, 2}))});
    EXPECT_EQ(workload.sample(0).prepared.inputs[0].tensor.shape(), (Shape{4, 3}));
    EXPECT_EQ(workload.generated, std::vector<std::string>{"other"});
  }
  EXPECT_TRUE(fails_with("no input \"z\"", [&] { build({"z=" + path("a.npy")}); }));
  EXPECT_TRUE(fails_with("names no file", [&] { build({"other="}); }));
  EXPECT_TRUE(fails_with("cannot tell which", [&] { build({path("a.npy")}); }));
}

TEST_F(Data, ArraysOfAnArchiveGoByNameOrByPosition) {
  graph_.inputs = {declare("a", "1"), declare("b", "2")};
  const Tensor one = counting(DType::float32, {1});
  const Tensor two = counting(DType::float32, {2});
  write_npz(path("named.npz"), {{"b", two}, {"labels", one}, {"a", one}});
  write_npz(path("placed.npz"), {{"arr_0", one}, {"arr_1", two}});
  EXPECT_TRUE(noted(build({path("named.npz")}), "passing over \"labels\""));
  for (const char* file : {"named.npz", "placed.npz"}) {
    EXPECT_TRUE(identical(build({path(file)}).sample(0).prepared.inputs.at(1).tensor, two));
  }
}

TEST_F(Data, RepeatedArgumentsAddSamplesAndASingleOneGoesWithAll) {
  graph_.inputs = {declare("a", "1,k"), declare("b", "1,1")};
  const std::string first = "a=" + save("1.npy", Values{1});
  const std::string second = "a=" + save("2.npy", {2, 3});
  const std::string other = save("b.npy", Values{9});
  const Workload workload = build({first, other, second, first});
  ASSERT_EQ(workload.size(), 3);
  EXPECT_EQ(values_of(workload.sample(1).prepared.inputs[0].tensor), (Values{2, 3}));
  EXPECT_EQ(distinct_values(workload, 1), Distinct{9});
  EXPECT_EQ(workload.shape_of_sample, (std::vector<size_t>{0, 1, 0}));
  EXPECT_FALSE(workload.can_fix_shapes());
  EXPECT_TRUE(fails_with("as many of each", [&] { build({first, first, first, other, other}); }));
}

TEST_F(Data, AFolderPassesOverClutterAndNamesABrokenFile) {
  for (const char* clutter : {"in/.DS_Store", "in/Thumbs.db", "in/README", "in/._a.npy"}) {
    os::write_atomically(path(clutter), "clutter");
  }
  EXPECT_TRUE(fails_with("holds no", [&] { build({path("in")}); }));
  save("in/license_plate.npy", {3, 4});
  save("in/a.npy", {1, 2});
  const Workload workload = build({path("in")});
  ASSERT_EQ(workload.size(), 2);
  EXPECT_EQ(values_of(workload.sample(1).prepared.inputs[0].tensor), (Values{3, 4}));
  std::filesystem::create_symlink("nowhere", path("in/dangling.npy"));
  EXPECT_TRUE(fails_with("dangling.npy", [&] { build({path("in")}); }));
  os::write_atomically(path("in/broken.npy"), "\x93NUMPY");
  EXPECT_TRUE(fails_with("broken.npy", [&] { build({path("in")}); }));
}

TEST_F(Data, AFolderOfOnnxTestDataServesBothSides) {
  graph_.inputs.push_back(declare("z", "3"));
  const auto put = [&](const char* file, const Shape& shape) {
    os::write_atomically(path(file), encode::raw_tensor("", counting(DType::float32, shape)));
  };
  put("set/input_0.pb", {1, 2});
  put("set/input_1.pb", {3});
  put("set/output_0.pb", {1, 2});
  const Workload workload =
      build_workload(graph_, {.inputs = {path("set")}, .expected = {path("set")}});
  EXPECT_EQ(workload.size(), 1);
  EXPECT_EQ(workload.expected.at(0).at(0).name, "y");
}

TEST_F(Data, TestDataSetsComeInOrderWithTheirOutputs) {
  graph_.outputs.insert(graph_.outputs.begin(), {.name = "scores", .kind = "sequence"});
  const auto put = [&](int set, const char* file, double value) {
    write(text("zoo/test_data_set_{}/{}", set, file),
          encode::raw_tensor("", Tensor::of(DType::float32, {1, 2}, Values{value, 0})));
  };
  write("zoo/model.onnx", "a model");
  for (const int set : {10, 2, 1}) {
    put(set, "input_0.pb", set);
    put(set, "output_1.pb", -set);
    write(text("zoo/test_data_set_{}/output_0.pb", set), "a sequence");
  }
  const Workload all = build({path("zoo")});
  EXPECT_EQ(all_values(all), (Values{1, 0, 2, 0, 10, 0}));
  EXPECT_EQ(all.sample(2).name, "test_data_set_10");
  EXPECT_EQ(values_of(*find_tensor(all.sample(2).expected, "y")), (Values{-10, 0}));
  EXPECT_TRUE(build({path("zoo/test_data_set_2")}).has_expected());

  std::filesystem::remove(path("zoo/test_data_set_2/output_1.pb"));
  EXPECT_FALSE(build({path("zoo")}).has_expected());
  EXPECT_TRUE(noted(build({path("zoo")}), "passing over the test data's outputs"));
  graph_.inputs.push_back(declare("generated", "1"));
  EXPECT_FALSE(build({path("zoo/test_data_set_1")}).has_expected());
}

TEST_F(Data, AFoldersFilesAreReadWhenTheyAreNeeded) {
  graph_.inputs = {declare("x", "1,k")};
  save("in/a.npy", {1, 2});
  save("in/b.dat", {3, 4});
  write("in/labels.csv", "a,1");
  const Workload workload = build({path("in")});
  EXPECT_EQ(workload.sample(1).name, "b.dat");
  save("in/b.dat", {5, 6});
  EXPECT_EQ(all_values(workload), (Values{1, 2, 5, 6}));
  save("in/b.dat", {5, 6, 7});
  EXPECT_TRUE(fails_with("b.dat changed", [&] { workload.sample(1); }));
}

TEST_F(Data, ExpectedOutputsAreSplitLikeTheInputs) {
  const std::string file = save("a.npy", counting(DType::float32, {3, 2}));
  WorkloadRequest request{.shapes = {{"n", {1}}}, .inputs = {file}, .expected = {file}};
  EXPECT_EQ(values_of(build_workload(graph_, request).expected.at(2)[0].tensor), (Values{4, 5}));
  request.expected = {save("b.npy", {1, 2})};
  EXPECT_TRUE(fails_with("as many of each", [&] { build_workload(graph_, request); }));
  request.inputs.clear();
  EXPECT_TRUE(fails_with("needs the inputs", [&] { build_workload(graph_, request); }));
}

TEST_F(Data, AModelsExampleComesFirstAndSetsTheRange) {
  write_npz(path("example.npz"), {{"x", Tensor::of<float>(DType::float32, {1, 2}, {100, 200})}});
  const Workload workload = build_workload(graph_, {.example = path("example.npz")});
  const Distinct values = distinct_values(workload, 0);
  EXPECT_EQ(values_of(workload.sample(0).prepared.inputs[0].tensor), (Values{100, 200}));
  EXPECT_EQ(values.size(), 8);
  EXPECT_EQ((Values{*values.begin(), *values.rbegin()}), (Values{100, 200}));
}

TEST(SpreadOrder, VisitsEveryIndexAndEachTenthEarly) {
  for (const size_t count : {1, 2, 3, 64, 1000, 9973, 10000}) {
    const std::vector<size_t> order = spread_order(count);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), count);
    EXPECT_EQ(std::ranges::max(order), count - 1);
    std::set<size_t> tenths;
    for (size_t index = 0; index < std::min<size_t>(count, 32); ++index) {
      tenths.insert(order[index] * 10 / count);
    }
    EXPECT_EQ(tenths.size(), std::min<size_t>(count, 10)) << count;
  }
}

}  // namespace
}  // namespace runoff
