// Cuts each output out of any model that the reader accepts, and reads the excerpt back.
#include "formats/encode.h"
#include "formats/onnx.h"
#include "formats/onnx_cut.h"
#include "fuzz/seeded.h"
#include "graph/difference.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  using namespace encode;
  const std::string constant =
      attribute("value", field(5, raw_tensor("", Tensor(DType::int8, {2}))));
  return {varied_model(),
          model(input(value("x", DType::float32, {"2"})) + node("Constant", {}, "c", constant) +
                node("Add", {"s", "c"}, "y", field(6, "note")) + node("Shape", {"x"}, "s") +
                field(13, value("s", DType::int64, {"1"}))) +
              field(25, field(7, field(2, "z") + field(4, "Relu")))};
}

void fuzz(Bytes input) {
  const Model model = parse_onnx(input);
  const Wiring wiring(model.graph);
  require(wiring.size() == model.graph.nodes.size());
  const Tensor any(DType::float32, {2});
  TensorSet given;
  for (const ValueInfo& value : model.graph.inputs) {
    given.push_back({value.name, any});
  }
  for (const ValueInfo& output : model.graph.outputs) {
    const Excerpt excerpt = make_excerpt(wiring, given, {{output.name, any}});
    const std::string encoded = encode_excerpt(input, excerpt);
    const Model part = parse_onnx(as_bytes(encoded));
    require(part.graph.outputs.size() == 1 && part.graph.outputs[0].name == output.name);
    describe_differences(wiring, wiring.upstream({output.name}), Wiring(part.graph));
  }
}

}  // namespace runoff
