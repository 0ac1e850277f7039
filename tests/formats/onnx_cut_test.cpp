#include "formats/onnx_cut.h"

#include <gmock/gmock.h>

#include "formats/encode.h"
#include "formats/onnx.h"

namespace runoff {
namespace {

using testing::ElementsAre;

Names outputs_of_nodes(const Graph& graph) {
  Names names;
  for (const Node& node : graph.nodes) {
    names.push_back(node.outputs[0]);
  }
  return names;
}

Model cut(const std::string& content, const TensorSet& given, const std::string& output,
          std::string& storage) {
  const Model model = parse_onnx(as_bytes(content));
  const TensorSet outputs = {{output, Tensor(DType::float32, {2})}};
  storage = encode_excerpt(as_bytes(content), make_excerpt(Wiring(model.graph), given, outputs));
  return parse_onnx(as_bytes(storage));
}

TEST(OnnxCut, TakesAlongWhatANestedGraphReadsFromOutside) {
  const TensorSet given = {{"flag", Tensor(DType::boolean, {})},
                           {"ids", Tensor(DType::int64, {1, 3})}};
  std::string storage;
  const Model part = cut(encode::varied_model(), given, "y", storage);
  EXPECT_THAT(outputs_of_nodes(part.graph), ElementsAre("rows", "y"));
  ASSERT_EQ(part.graph.inputs.size(), 2U);
  EXPECT_EQ(part.graph.inputs[0].describe(), "int64 [1, 3]");
  EXPECT_EQ(part.graph.weights.size(), 1U);
  EXPECT_TRUE(part.graph.weights.contains("table"));
  EXPECT_EQ(part.opset(), 17);
}

TEST(OnnxCut, SortsNodesAndFreezesShapesAndDropsNotes) {
  using namespace encode;
  const std::string content = model(input(value("x", DType::float32, {"2"})) +
                                    node("Reshape", {"r", "s"}, "y", field(6, "/home/secret.py")) +
                                    node("Shape", {"x"}, "s") + node("Relu", {"x"}, "r"));
  const TensorSet given = {{"x", Tensor(DType::float32, {2})},
                           {"s", Tensor::of<int64_t>(DType::int64, {1}, {2})}};
  std::string storage;
  const Model part = cut(content, given, "y", storage);
  EXPECT_THAT(outputs_of_nodes(part.graph), ElementsAre("r", "y"));
  EXPECT_EQ(part.graph.weights.at("s").load().at<int64_t>(0), 2);
  EXPECT_FALSE(contains(storage, "secret"));
  EXPECT_THROW(cut(content, {}, "y", storage), Error);
}

TEST(OnnxCut, TakesExternalWeightsAlongInsideOrInOneFile) {
  using namespace encode;
  const os::TemporaryFolder from;
  const std::vector<float> values(1000, 2.5F);
  os::write_atomically(from.path() / "w.bin", "skip" + bytes_of(values));
  os::write_atomically(
      from.path() / "m.onnx",
      model(weight(tensor("w", {DType::float32, {1000}},
                          external("location", "w.bin") + external("offset", "4"))) +
            node("Relu", {"w"}, "y")));
  const Model whole = read_onnx(from.path() / "m.onnx");
  const Excerpt excerpt =
      make_excerpt(Wiring(whole.graph), {}, {{"y", Tensor(DType::float32, {1})}});
  for (const uint64_t most_bytes : {most_embedded_bytes, uint64_t{100}}) {
    const os::TemporaryFolder to;
    write_standalone_excerpt(from.path() / "m.onnx", excerpt, to.path() / "part.onnx", most_bytes);
    const Model part = read_onnx(to.path() / "part.onnx");
    EXPECT_EQ(part.graph.weights.at("w").load().to_vector<float>(), values);
    EXPECT_EQ(part.data_files.size(), most_bytes == 100 ? 1U : 0U);
  }
}

}  // namespace
}  // namespace runoff
