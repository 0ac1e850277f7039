#include "base/testing.h"
#include "graph/dataflow.h"
#include "graph/survey.h"

namespace runoff {
namespace {

StoredTensor table(int64_t rows) {
  return StoredTensor::of(Tensor(DType::float32, {rows, 4}));
}

Attribute type_number(DType dtype) {
  return static_cast<int64_t>(dtype);
}

InputUse use_of(std::vector<Node> nodes) {
  return trace_input(
      {.weights = {{"small", table(2)}, {"large", table(100)}}, .nodes = std::move(nodes)}, "x");
}

// The choice behind the output "y" of a graph with the input "x".
std::optional<Choice> choice_of(std::vector<Node> nodes, DType input = DType::float32) {
  const auto choices = trace_choices({.inputs = {ValueInfo::of("x", {input, {4}})},
                                      .outputs = {{.name = "y"}},
                                      .weights = {{"w", table(4)}},
                                      .nodes = std::move(nodes)});
  return choices.empty() ? std::nullopt : std::optional(choices.at("y"));
}

TEST(ValueInfo, DescribesNamedAndUnknownSizes) {
  const ValueInfo value{.dtype = DType::int64, .dimensions = {{{.name = "batch"}, {}, {0}}}};
  EXPECT_EQ(value.describe(), "int64 [batch, ?, 0]");
  EXPECT_TRUE(value.is_plain_tensor());
  EXPECT_FALSE(ValueInfo{.dtype = DType::string}.is_plain_tensor());
  EXPECT_FALSE(ValueInfo{.kind = "sequence"}.is_plain_tensor());
}

TEST(Node, AnAttributeOfAnotherTypeIsAnError) {
  const Node node{.attributes = {{"axis", 1.0F}}};
  EXPECT_EQ(node.get<int64_t>("absent", 7), 7);
  EXPECT_TRUE(fails_with("wrong type", [&] { node.get<int64_t>("axis", 0); }));
}

TEST(TraceInput, FindsTheSmallestTableThroughCastsAndJoins) {
  const InputUse use = use_of({{"Gather", {"large", "x"}, {"a"}},
                               {"Cast", {"x"}, {"cast"}},
                               {"Concat", {"other", "cast"}, {"joined"}},
                               {"Gather", {"small", "joined"}, {"b"}}});
  EXPECT_EQ(use.table_rows, 2);
  EXPECT_EQ(use.index_limit, 2);
  EXPECT_EQ(use_of({{"Gather", {"large", "x"}, {"a"}, {{"axis", int64_t{-1}}}}}).table_rows, 4);
}

TEST(TraceInput, ATableThatOnlyAPartIndexesSetsNoLimit) {
  const InputUse use = use_of({{"Split", {"x"}, {"first", "second"}},
                               {"Gather", {"small", "first"}, {"a"}},
                               {"Gather", {"large", "second"}, {"b"}}});
  EXPECT_EQ(use.table_rows, 2);
  EXPECT_EQ(use.index_limit, std::nullopt);
}

TEST(TraceInput, ComputedIndicesAreNotTheInput) {
  EXPECT_FALSE(use_of({{"Mod", {"x", "n"}, {"i"}}, {"Gather", {"small", "i"}, {"a"}}}).table_rows);
}

TEST(TraceInput, DivisorsAndLogarithmsMustBePositive) {
  EXPECT_TRUE(use_of({{"Log", {"x"}, {"a"}}}).must_be_positive);
  EXPECT_TRUE(use_of({{"Div", {"small", "x"}, {"a"}}}).must_be_positive);
  EXPECT_FALSE(use_of({{"Div", {"x", "small"}, {"a"}}}).must_be_positive);
}

TEST(TraceChoices, ACastArgMaxIsStillASelection) {
  const Choice choice = choice_of({{"Relu", {"x"}, {"r"}},
                                   {"ArgMax", {"r"}, {"i"}, {{"axis", int64_t{1}}}},
                                   {"Cast", {"i"}, {"y"}, {{"to", type_number(DType::int32)}}}})
                            .value();
  EXPECT_TRUE(choice.direct);
  EXPECT_EQ(choice.selection.value().operand, "r");
  EXPECT_EQ(choice.selection.value().axis, 1);
}

TEST(TraceChoices, WhatFollowsAChoiceIsMarkedButNotDirect) {
  const Choice choice =
      choice_of({{"TopK", {"x", "k"}, {"v", "i"}}, {"Gather", {"w", "i"}, {"y"}}}).value();
  EXPECT_EQ(choice.op_type, "TopK");
  EXPECT_FALSE(choice.direct || choice.selection);
}

TEST(TraceChoices, ThresholdsAndRoundingOfComputedFloatsChoose) {
  EXPECT_TRUE(choice_of({{"Greater", {"x", "w"}, {"y"}}}));
  EXPECT_TRUE(choice_of({{"Floor", {"x"}, {"y"}}}));
  EXPECT_TRUE(choice_of({{"Cast", {"x"}, {"y"}, {{"to", type_number(DType::uint8)}}}}));
}

TEST(TraceChoices, ExactArithmeticExcusesNothing) {
  EXPECT_FALSE(choice_of({{"TopK", {"x", "k"}, {"y", "i"}}}));
  EXPECT_FALSE(choice_of({{"Equal", {"x", "x"}, {"y"}}}, DType::int64));
  EXPECT_FALSE(choice_of({{"Shape", {"x"}, {"s"}},
                          {"Cast", {"s"}, {"f"}, {{"to", type_number(DType::float32)}}},
                          {"Floor", {"f"}, {"size"}},
                          {"Resize", {"x", "size"}, {"y"}}}));
}

TEST(TraceChoices, LooksInsideBranches) {
  const auto branch = std::make_shared<const Graph>(
      Graph{.outputs = {{.name = "inner"}}, .nodes = {{"Round", {"x"}, {"inner"}}}});
  EXPECT_EQ(choice_of({{"If", {"c"}, {"y"}, {{"then_branch", branch}}}}).value().op_type, "Round");
}

TEST(Survey, CountsNestedGraphsAndFunctions) {
  const auto branch = std::make_shared<const Graph>(
      Graph{.weights = {{"v", table(1)}}, .nodes = {{"RandomNormal"}, {"Relu"}}});
  const Survey survey = survey_model(
      {.graph = {.weights = {{"w", table(2)}}, .nodes = {{"If", {}, {}, {{"a", branch}}}}},
       .functions = {{.nodes = {{"Relu"}}}}});
  EXPECT_EQ(survey.operators.at("Relu"), 2);
  EXPECT_EQ(survey.parameters, 12);
  EXPECT_EQ(survey.weight_bytes, 48);
  EXPECT_EQ(survey.random_operators, std::vector<std::string>{"RandomNormal"});
}

TEST(Survey, PrecisionIsThatOfMostFloatsUnlessQuantised) {
  Model model{.graph = {.weights = {{"bias", table(1)}}}};
  EXPECT_EQ(survey_model(model).precision, "fp32");
  model.graph.weights["half"] = StoredTensor::of(Tensor(DType::float16, {50}));
  EXPECT_EQ(survey_model(model).precision, "fp16");
  model.graph.nodes.push_back({"DequantizeLinear"});
  model.graph.weights["small"] = StoredTensor::of(Tensor(DType::int8, {2}));
  EXPECT_EQ(survey_model(model).precision, "fp16");
  model.graph.weights["small"] = StoredTensor::of(Tensor(DType::int8, {50}));
  EXPECT_EQ(survey_model(model).precision, "int8");
}

TEST(Survey, CountsDenormalWeightsButNotZeros) {
  const Tensor weight = Tensor::of<float>(DType::float32, {5}, {0, -0.0F, 1e-40F, -1e-44F, 2e-38F});
  EXPECT_EQ(count_denormal_weights({.graph = {.weights = {{"w", StoredTensor::of(weight)}}}}), 2);
}

}  // namespace
}  // namespace runoff
