#include "workload/shapes.h"

#include "base/testing.h"
#include "workload/declare.h"

namespace runoff {
namespace {

// The shapes as text, then the notes.
std::string settled(const std::vector<ValueInfo>& inputs,
                    const std::vector<std::string>& specs = {}) {
  std::vector<ShapeSpec> parsed;
  parsed.reserve(specs.size());
  for (const std::string& spec : specs) {
    parsed.push_back(parse_shape_spec(spec));
  }
  std::vector<std::string> notes;
  std::vector<std::string> parts;
  for (const Shape& shape : complete_shapes(apply_shapes(inputs, parsed), notes)) {
    parts.push_back(shape_text(shape));
  }
  parts.insert(parts.end(), notes.begin(), notes.end());
  return join(parts, " ");
}

const std::vector<ValueInfo> tokens = {declare("ids", "b,s", DType::int64),
                                       declare("mask", "b,s", DType::int64)};

TEST(ShapeSpec, EverySpellingGivesTheSameShapeForAnyName) {
  Random random(1);
  for (const std::string name : {"x", "input:0", "gpu_0/data_0", "onnx::Conv_1", "a[0]", "a b"}) {
    for (int trial = 0; trial < 50; ++trial) {
      Shape shape = random_shape(random);
      shape.push_back(random.between(0, 999));
      const std::string crosses = shape_text(shape);
      const std::string commas = join(split(crosses, 'x'), ", ");
      for (const std::string& spec : {text("{}:{}", name, crosses), text("{}:[{}]", name, commas),
                                      text("{}[{}]", name, commas)}) {
        ASSERT_EQ(parse_shape_spec(spec).name, name) << spec;
        ASSERT_EQ(parse_shape_spec(spec).shape, shape) << spec;
      }
      ASSERT_EQ(parse_shape_spec(crosses).name, "");
      ASSERT_EQ(parse_shape_spec(crosses).shape, shape);
    }
  }
  EXPECT_EQ(parse_shape_spec("x:[]").shape, Shape{});
}

TEST(ShapeSpec, RefusesWhatIsNotASize) {
  for (const char* bad : {"", "x:", "x:1x", "x:-1x3", "x:1.5", "x:[1,2", "x:99999999x99999999"}) {
    EXPECT_TRUE(fails_with("--shape", [&] { parse_shape_spec(bad); })) << bad;
  }
}

TEST(Shapes, BatchDefaultsToOneWhileScalarsAndZerosStay) {
  EXPECT_EQ(settled({declare("a", "n,4"), declare("b", "?,0"), declare("c", "")}),
            "1x4 1x0 scalar");
}

TEST(Shapes, SequenceAndImageDefaultsAreStated) {
  EXPECT_EQ(settled(tokens), "1x128 1x128 s is dynamic; using 128 (change it with --shape s:N)");
  EXPECT_TRUE(settled({declare("x", "?,3,?,?")}).starts_with("1x3x224x224 height is dynamic"));
  EXPECT_TRUE(settled({declare("x", "?,?,?,3")}).starts_with("1x224x224x3 "));
  EXPECT_TRUE(settled({declare("x", "n,num_channels,height,width")}).starts_with("1x3x224x224 "));
}

TEST(Shapes, AsksWhereNoDefaultIsSafe) {
  EXPECT_TRUE(fails_with("--shape x:1xNx80", [] { settled({declare("x", "?,frames,80")}); }));
  EXPECT_TRUE(fails_with("--shape k:", [] { settled({declare("k", "b,2,past_sequence,8")}); }));
  const ValueInfo unranked{.name = "x", .dtype = DType::float32};
  EXPECT_TRUE(fails_with("unknown rank", [&] { settled({unranked}); }));
  EXPECT_EQ(settled({unranked}, {"2x3"}), "2x3");
}

TEST(Shapes, OneNameMeansOneSize) {
  EXPECT_EQ(settled(tokens, {"ids:2x7"}), "2x7 2x7");
  EXPECT_EQ(settled(tokens, {"b:2", "s:7"}), "2x7 2x7");
  EXPECT_TRUE(fails_with("one name", [] { settled(tokens, {"ids:2x7", "mask:2x8"}); }));
  EXPECT_TRUE(fails_with("one name", [] { settled(tokens, {"ids:2x7", "s:8"}); }));
  EXPECT_TRUE(fails_with("one name", [] { settled({declare("x", "n,n")}, {"2x3"}); }));
}

TEST(Shapes, ADimensionAnswersToItsRole) {
  EXPECT_EQ(settled(tokens, {"batch:8", "sequence:5"}), "8x5 8x5");
  EXPECT_EQ(settled({declare("a", "batch,4"), declare("b", "?,2"), declare("c", "3")}, {"batch:8"}),
            "8x4 8x2 3");
  EXPECT_EQ(settled({declare("x", "1,3,?,?")}, {"height:3", "width:5"}), "1x3x3x5");
}

TEST(Shapes, AMaskWithNamesOfItsOwnFollowsItsTokens) {
  EXPECT_TRUE(settled({declare("ids", "unk_1,unk_2", DType::int64),
                       declare("mask", "unk_3,unk_4", DType::int64)},
                      {"ids:2x7"})
                  .starts_with("2x7 2x7 unk_3 is dynamic; using 2"));
}

TEST(Shapes, AShapeThatCannotApplyIsRefused) {
  const std::vector<ValueInfo> fixed = {declare("x", "1,3")};
  EXPECT_TRUE(fails_with("cannot be 1x4", [&] { settled(fixed, {"x:1x4"}); }));
  EXPECT_TRUE(fails_with("cannot be 3", [&] { settled(fixed, {"3"}); }));
  EXPECT_TRUE(fails_with("dynamic batch", [&] { settled(fixed, {"batch:8"}); }));
  EXPECT_TRUE(fails_with("inputs are \"x\"", [&] { settled(fixed, {"y:1x3"}); }));
  EXPECT_TRUE(fails_with("name one", [&] { settled({fixed[0], declare("y", "2")}, {"1x3"}); }));
}

}  // namespace
}  // namespace runoff
