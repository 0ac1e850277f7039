// The ONNX reader, and all that the coordinator does with a model that it accepts.
#include "formats/encode.h"
#include "formats/onnx.h"
#include "fuzz/seeded.h"
#include "graph/dataflow.h"
#include "graph/survey.h"
#include "workload/generate.h"
#include "workload/shapes.h"

namespace runoff {
namespace {

void generate_small_inputs(const Graph& graph) {
  std::vector<std::string> notes;
  const std::vector<Shape> shapes = complete_shapes(graph.inputs, notes);
  Random random(0);
  for (size_t index = 0; index < shapes.size(); ++index) {
    const ValueInfo& input = graph.inputs[index];
    if (element_count(shapes[index]) < 1000) {
      read_all(generate_input(input.name, {input.dtype, shapes[index]},
                              trace_input(graph, input.name), nullptr, random));
    }
  }
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  using namespace encode;
  const std::string function = field(7, field(2, "z") + field(4, "Bernoulli") + field(7, "local"));
  const std::string typed = tensor("t", {DType::int8, {2}}, number(5, -1) + number(5, 1));
  return {varied_model(),
          model(input(value("position", DType::int32, {"2", "3"})) +
                node("Constant", {}, "t", attribute("value", field(5, typed))) +
                node("Constant", {}, "f", attribute("value_floats", real(7, 1) + number(20, 6))) +
                node("Concat", {"f", "position"}, "c", attribute("mode", field(4, "edge"))) +
                node("GatherElements", {"t", "c"}, "g") + node("TopK", {"g"}, "y") +
                weight(tensor("w", {DType::float32, {1}},
                              field(4, bytes_of<float>({1e-40F})) +
                                  field(13, field(1, "location") + field(2, "w.data")) +
                                  number(14, 0)))) +
              field(2, "maker") + field(14, field(1, "key") + field(2, "value")) +
              field(25, function)};
}

void fuzz(Bytes input) {
  const Model model = parse_onnx(input);
  require(survey_model(model).parameters >= count_denormal_weights(model));
  require(trace_choices(model.graph).size() <= model.graph.outputs.size());
  for_each_graph(model, [](const Graph& graph) {
    for (const auto& [name, weight] : graph.weights) {
      try {
        const Tensor loaded = weight.load();
        require(loaded.type() == weight.type);
        read_all(loaded);
      } catch (const UnsupportedError&) {
        continue;
      }
    }
  });
  generate_small_inputs(model.graph);
}

}  // namespace runoff
