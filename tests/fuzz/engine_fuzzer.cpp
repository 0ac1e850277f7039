// From the bytes of an ONNX file through the passes and the planner to a run.
#include <algorithm>
#include <array>

#include "engine/engine.h"
#include "engine/passes/passes.h"
#include "formats/encode.h"
#include "formats/onnx.h"
#include "fuzz/seeded.h"

namespace runoff {
namespace {

using namespace encode;

constexpr int64_t most_elements = 4096;

std::string floats(const std::string& name, const Shape& shape) {
  return weight(
      raw_tensor(name, Tensor::of(DType::float32, shape, std::vector(element_count(shape), 0.5))));
}

std::string integers(const std::string& name, const Shape& values) {
  return weight(raw_tensor(name, Tensor::of(DType::int64, {std::ssize(values)}, values)));
}

std::string list(const std::string& name, const Shape& values) {
  std::string content;
  for (const int64_t value : values) {
    content += number(8, value);
  }
  return attribute(name, content);
}

std::string integer(const std::string& name, int64_t value) {
  return attribute(name, number(3, value));
}

// A valid model may take any time and memory, so only those with small values are run.
bool is_small(const Model& model, const std::vector<TensorType>& inputs) {
  engine::Program program = engine::lower(model);
  engine::infer_and_fold(program, inputs);
  return std::ranges::all_of(program.values, [](const engine::Value& value) {
    Shape shape = value.type.shape;
    std::ranges::replace(shape, 0, 1);
    return element_count(shape) <= most_elements;
  });
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string image = input(value("x", DType::float32, {"batch", "2", "5", "4"}));
  const std::string pads = list("pads", {1, 1, 1, 1});
  const std::string window = pads + list("kernel_shape", {2, 3}) + list("strides", {2, 1}) +
                             list("dilations", {1, 1}) + integer("ceil_mode", 0);
  return {
      model(image + floats("w", {3, 2, 2, 3}) + floats("b", {3}) + floats("m", {2, 3}) +
            node("Conv", {"x", "w", "b"}, "c", window) +
            node("BatchNormalization", {"c", "b", "b", "b", "b"}, "n") + node("Relu", {"n"}, "r") +
            node("MaxPool", {"r"}, "p", window) + node("GlobalAveragePool", {"p"}, "g") +
            node("Flatten", {"g"}, "f", integer("axis", 1)) +
            node("Gemm", {"f", "m"}, "l", integer("transB", 1)) + node("Softmax", {"l"}, "y")),
      model(input(value("x", DType::float32, {"1", "16", "3", "5"})) + floats("w", {1, 16, 3, 3}) +
            floats("k", {}) + node("Conv", {"x", "w"}, "c", pads) + node("Mul", {"c", "k"}, "m") +
            node("Clip", {"m", "k"}, "l") + node("Sub", {"l", "x"}, "y")),
      model(image + floats("w", {2, 1, 3, 3}) + floats("m", {24, 2}) +
            node("Conv", {"x", "w"}, "c", pads + integer("group", 2)) +
            node("Add", {"c", "x"}, "a") + node("AveragePool", {"a"}, "p", window) +
            node("Flatten", {"p"}, "f") + node("MatMul", {"f", "m"}, "t") +
            node("Tanh", {"t"}, "y")),
      model(image + integers("0", {0}) + integers("1", {-1}) + node("Shape", {"x"}, "s") +
            node("Gather", {"s", "0"}, "b") + node("Concat", {"b", "1"}, "c", integer("axis", 0)) +
            node("Reshape", {"x", "c"}, "r") + node("Slice", {"r", "0", "1", "1"}, "l") +
            node("Unsqueeze", {"l", "0"}, "u") +
            node("Transpose", {"u"}, "t", list("perm", {2, 0, 1})) +
            node("ReduceMean", {"t"}, "m", list("axes", {2})) + node("Squeeze", {"m", "1"}, "q") +
            node("ArgMax", {"q"}, "a") + node("Div", {"a", "1"}, "d") +
            node("Cast", {"d"}, "e", integer("to", 2)) + node("MatMulInteger", {"e", "e"}, "y")),
      model(image + floats("w", {2, 2, 3, 3}) + floats("k", {4, 2, 3, 2}) +
            integers("p", {0, 0, 1, 0, 0, 0, 1, 2}) + integers("z", {2, 4, 7, 3}) +
            integers("1", {1}) + integers("3", {3}) + node("Pad", {"x", "p"}, "d") +
            node("Conv", {"d", "w"}, "c") + node("Sigmoid", {"c"}, "s") +
            node("Mul", {"c", "s"}, "m") + node("Add", {"m", "x"}, "a") +
            node("Concat", {"a", "m"}, "j", integer("axis", 1)) +
            node("Resize", {"j", "", "", "z"}, "r") +
            node("ConvTranspose", {"r", "k"}, "t", pads + list("strides", {2, 2})) +
            node("Slice", {"t", "1", "3", "1"}, "l") + node("HardSwish", {"l"}, "y")),
      model(image + integers("0", {0}) + integers("1", {1}) + integers("4", {4}) +
            node("Range", {"0", "4", "1"}, "r") + node("Shape", {"x"}, "s") +
            node("Mod", {"s", "4"}, "m") + node("Pow", {"m", "r"}, "p") +
            node("Less", {"p", "r"}, "l") + node("Expand", {"l", "s"}, "e") +
            node("ConstantOfShape", {"4"}, "c") + node("Where", {"e", "c", "x"}, "w") +
            node("Split", {"w"}, "t", integer("axis", 1)) + node("Max", {"t", "c"}, "a") +
            node("ReduceSum", {"a", "1"}, "y")),
  };
}

void fuzz(Bytes bytes) {
  const Model model = parse_onnx(bytes);
  std::vector<TensorType> types;
  for (const ValueInfo& declared : model.graph.inputs) {
    types.push_back({declared.dtype});
    for (const Dimension& dimension : declared.dimensions.value_or(std::vector<Dimension>())) {
      types.back().shape.push_back(dimension.known() ? dimension.size : 2);
    }
  }
  static const std::vector<std::string> sets = engine::instruction_sets();
  const std::array<std::string, 4> methods{"", "winograd2", "winograd4", "winograd6"};
  engine::Engine fast(model, {.instruction_set = sets[bytes.size() % sets.size()],
                              .convolution = methods[bytes.size() / sets.size() % methods.size()]});
  if (!is_small(model, types)) {
    return;
  }
  std::vector<Tensor> inputs;
  inputs.reserve(types.size());
  for (const TensorType& type : types) {
    inputs.emplace_back(type.dtype, type.shape);
  }
  const std::vector<Tensor>& got = fast.run(inputs);
  engine::Engine plain(model, {.reference_only = true});
  const std::vector<Tensor>& want = plain.run(inputs);
  require(std::ranges::equal(got, want, {}, &Tensor::type, &Tensor::type));
  std::ranges::for_each(got, read_all);
}

}  // namespace runoff
