#include "formats/onnx.h"

#include "base/testing.h"
#include "formats/encode.h"
#include "formats/onnx_edit.h"

namespace runoff::encode {
namespace {

using namespace std::string_literals;

class Onnx : public testing::Test {
 protected:
  Path put(const Path& name, const std::string& content) {
    Path file = folder_.path() / name;
    std::filesystem::create_directories(file.parent_path());
    os::write_atomically(file, content);
    return file;
  }

  Model read(const std::string& content) { return read_onnx(put("model.onnx", content)); }

  Tensor load(const TensorType& type, const std::string& data) {
    return read(model(weight(tensor("w", type, data)))).graph.weights.at("w").load();
  }

  os::TemporaryFolder folder_;
  const TensorType two_floats_{DType::float32, {2}};
};

TEST_F(Onnx, AWeightListedAmongTheInputsIsNotAnInput) {
  const Model parsed = read(model(input(value("w", DType::float32, {"2"})) +
                                  input(value("gpu_0/data:0", DType::float32, {"2"})) +
                                  weight(raw_tensor("w", counting(DType::float32, {2})))));
  ASSERT_EQ(parsed.graph.inputs.size(), 1);
  EXPECT_EQ(parsed.graph.inputs[0].name, "gpu_0/data:0");
  EXPECT_EQ(parsed.opset(), 17);
}

TEST_F(Onnx, TellsEveryKindOfDimensionApart) {
  const Graph graph =
      read(model(input(value("a", DType::int64, {"n", "-1", "", "None", "0", "3"})) +
                 input(value("scalar", DType::boolean, {})) +
                 input(field(1, "unranked") + field(2, field(1, number(1, 1)))) +
                 input(field(1, "list") + field(2, field(4, "")))))
          .graph;
  EXPECT_EQ(graph.inputs.at(0).describe(), "int64 [n, ?, ?, ?, 0, 3]");
  EXPECT_EQ(graph.inputs.at(1).describe(), "bool []");
  EXPECT_EQ(graph.inputs.at(2).describe(), "float32 of unknown rank");
  EXPECT_EQ(graph.inputs.at(3).describe(), "sequence");
}

TEST_F(Onnx, ReadsAttributesPackedSingleOrLeftOut) {
  const Node parsed =
      read(model(node("Conv", {"x", "", "b"}, "y",
                      attribute("pads", number(8, 1) + field(8, varint(-2) + varint(3))) +
                          attribute("scales", real(7, 1) + field(7, bytes_of<float>({2}))) +
                          attribute("alpha", real(2, 0.5F)) + attribute("mode", field(4, "edge")) +
                          attribute("axis", number(20, 2)))))
          .graph.nodes.at(0);
  EXPECT_EQ(parsed.inputs, (std::vector<std::string>{"x", "", "b"}));
  EXPECT_EQ(parsed.get<Shape>("pads", {}), (Shape{1, -2, 3}));
  EXPECT_EQ(parsed.get<std::vector<float>>("scales", {}), (std::vector<float>{1, 2}));
  EXPECT_EQ(parsed.get<float>("alpha", 0), 0.5F);
  EXPECT_EQ(parsed.get<std::string>("mode", ""), "edge");
  EXPECT_EQ(parsed.get<int64_t>("axis", 9), 0);
}

TEST_F(Onnx, ConstantsBecomeWeightsAndSparseOnesAreRefusedOnUse) {
  const Graph graph = read(varied_model()).graph;
  EXPECT_EQ(graph.nodes.size(), 4);
  EXPECT_EQ(values_of(graph.weights.at("k").load()), Values{1});
  EXPECT_EQ(values_of(graph.weights.at("half").load()), (Values{1, -2}));
  EXPECT_EQ(values_of(graph.weights.at("wide").load()), Values{2.5});
  EXPECT_TRUE(fails_with<UnsupportedError>("sparse", [&] { graph.weights.at("sparse").load(); }));
}

TEST_F(Onnx, DecodesTheTypedFields) {
  EXPECT_EQ(values_of(load(two_floats_, real(4, 1) + real(4, 2))), (Values{1, 2}));
  EXPECT_EQ(values_of(load(two_floats_, field(4, bytes_of<float>({3, 4})))), (Values{3, 4}));
  EXPECT_EQ(values_of(load({DType::int8, {2}}, field(5, varint(-5) + varint(7)))), (Values{-5, 7}));
  EXPECT_EQ(values_of(load({DType::int64, {}}, number(7, -8'000'000'000))), Values{-8e9});
  EXPECT_EQ(values_of(load({DType::uint32, {1}}, number(11, 4'000'000'000))), Values{4e9});
}

TEST_F(Onnx, RawTensorsOfEveryTypeComeBackWhateverTheirAlignment) {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const Tensor original = random_tensor(plain_dtypes[trial % plain_dtypes.size()], random);
    const std::string name(random.between(1, 8), 'w');
    const std::string content = model(weight(raw_tensor(name, original)));
    ASSERT_TRUE(identical(parse_onnx(as_bytes(content)).graph.weights.at(name).load(), original));
  }
}

TEST_F(Onnx, ATensorThatHoldsLessThanItDeclaresIsRefused) {
  EXPECT_TRUE(fails_with("not what is stored", [&] { load(two_floats_, field(9, "1234")); }));
  EXPECT_TRUE(fails_with("not what is stored", [&] { load({DType::int64, {1 << 30}}, ""); }));
  EXPECT_TRUE(fails_with("needs 8 bytes", [&] { load(two_floats_, real(4, 1)); }));
}

TEST_F(Onnx, ExternalWeightsLoadFromPastFourGigabytes) {
  constexpr uint64_t offset = uint64_t{5} << 30U;
  os::WritableFile(folder_.path() / "w.data").write_at(offset, as_bytes(bytes_of<float>({5, 6})));
  const std::string place = external("location", "w.data");
  EXPECT_EQ(values_of(load(two_floats_, place + external("offset", std::to_string(offset)))),
            (Values{5, 6}));
  for (const std::string& bad : {std::to_string(offset + 1), "-1"s, "many"s}) {
    EXPECT_TRUE(fails_with("shorter", [&] { load(two_floats_, place + external("offset", bad)); }));
  }
}

TEST_F(Onnx, ExternalWeightsAreFoundBesideALinkOrItsTarget) {
  const Path blob =
      put("blobs/1", model(weight(tensor("w", two_floats_, external("location", "m.data")))));
  const Path link = folder_.path() / "m.onnx";
  std::filesystem::create_symlink(blob, link);
  EXPECT_TRUE(fails_with("\"m.data\" is missing", [&] { read_onnx(link); }));

  put("blobs/m.data", bytes_of<float>({1, 2}));
  EXPECT_EQ(values_of(read_onnx(link).graph.weights.at("w").load()), (Values{1, 2}));

  const Path data = put("blobs/2", bytes_of<float>({3, 4}));
  std::filesystem::create_symlink(data, folder_.path() / "m.data");
  EXPECT_EQ(values_of(read_onnx(link).graph.weights.at("w").load()), (Values{3, 4}));
  EXPECT_EQ(read_onnx(link).data_files.at("m.data"), std::filesystem::canonical(data));
}

TEST_F(Onnx, WeightsOutliveTheirFileButRefuseOneThatIsOverwritten) {
  const Path data = put("w.data", bytes_of<float>({1, 2}));
  const Path file =
      put("m.onnx", model(weight(tensor("w", two_floats_, external("location", "w.data")))));
  const Model first = read_onnx(file);
  os::write_atomically(data, bytes_of<float>({3, 4}));
  EXPECT_EQ(values_of(first.graph.weights.at("w").load()), (Values{1, 2}));

  const Model second = read_onnx(file);
  std::filesystem::resize_file(data, 0);
  EXPECT_TRUE(fails_with("w.data changed", second.graph.weights.at("w").load));
  EXPECT_TRUE(fails_with("w.data changed", second.graph.weights.at("w").require_unchanged));
}

TEST_F(Onnx, ALocationOutsideTheFolderIsRefused) {
  const Path data = put("w.data", bytes_of<float>({1, 2}));
  for (const std::string& location :
       {data.string(), "../w.data"s, "a/../../w.data"s, "..\\w.data"s, ""s, "w.data\0x"s}) {
    EXPECT_TRUE(fails_with("its weights are said to be in", [&] {
      load(two_floats_, external("location", location));
    })) << location;
  }
}

TEST_F(Onnx, SaysWhatAForeignFileSeemsToBe) {
  const std::map<std::string, std::string> cases = {
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\n <!DOCTYPE html><html>", "HTML page"},
      {"PK\x03\x04rest", "PyTorch checkpoint"},
      {"\x80\x02}q", "PyTorch checkpoint"},
      {fixed(60, 8) + "{\"a\"", "safetensors"},
      {"{\"error\": 1}", "JSON"},
      {"", "empty"},
      {"hello", "not an ONNX model"}};
  for (const auto& content_and_words : cases) {
    EXPECT_TRUE(fails_with(content_and_words.second, [&] { read(content_and_words.first); }));
  }
}

TEST_F(Onnx, ADownloadCutAtAnyByteIsCalledCutOff) {
  const std::string whole = varied_model();
  for (size_t size = 1; size < whole.size(); ++size) {
    ASSERT_TRUE(fails_with("cut off", [&] { parse_onnx(as_bytes(whole.substr(0, size))); }))
        << size;
  }
}

TEST_F(Onnx, NestingAndRankHaveLimits) {
  std::string graph;
  for (int depth = 0; depth < max_graph_nesting; ++depth) {
    graph = node("If", {}, "y", attribute("then_branch", field(6, graph)));
  }
  EXPECT_EQ(read(model(graph)).graph.nodes.size(), 1);
  EXPECT_TRUE(fails_with("32 deep", [&] {
    read(model(node("If", {}, "y", attribute("then_branch", field(6, graph)))));
  }));
  EXPECT_TRUE(fails_with("32 dimensions", [&] {
    read(model(input(value("x", DType::float32, std::vector<std::string>(33)))));
  }));
}

TEST_F(Onnx, ACopyReturnsTheInnerTensorsNamed) {
  const Path copy = folder_.path() / "copy.onnx";
  copy_with_outputs(put("m.onnx", varied_model()), {"rows", "best"}, copy);
  const Graph graph = read_onnx(copy).graph;
  ASSERT_EQ(graph.outputs.size(), 3);
  EXPECT_EQ(graph.outputs[2].name, "best");
  EXPECT_EQ(graph.nodes.size(), 4);
}

TEST_F(Onnx, ReadsASingleTensor) {
  const Tensor original = counting(DType::int32, {2, 3});
  const NamedTensor named = read_onnx_tensor(put("input_0.pb", raw_tensor("x", original)));
  EXPECT_EQ(named.name, "x");
  EXPECT_TRUE(identical(named.tensor, original));
  EXPECT_TRUE(fails_with("not a usable", [&] { read_onnx_tensor(put("bad.pb", "hello")); }));
  EXPECT_TRUE(fails_with("not a usable", [&] { read_onnx_tensor(put("empty.pb", "")); }));
}

}  // namespace
}  // namespace runoff::encode
