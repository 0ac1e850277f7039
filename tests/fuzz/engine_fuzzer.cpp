// From the bytes of an ONNX file through the passes and the planner to a run.
#include <algorithm>
#include <array>

#include "engine/engine.h"
#include "formats/encode.h"
#include "formats/onnx.h"
#include "fuzz/seeded.h"

namespace runoff {
namespace {

using namespace encode;

// A valid model may take any time and memory, so only those with small values get far.
constexpr engine::Limits limits{.elements = 4096, .iterations = 50};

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

std::string graph(const std::string& name, const std::string& content) {
  return attribute(name, field(6, content));
}

std::string transformer_block() {
  const std::string order = list("perm", {0, 2, 1, 3});
  return model(input(value("x", DType::float32, {"batch", "3", "16"})) + floats("w", {16, 16}) +
               floats("b", {16}) + floats("m", {3, 3}) + integers("h", {0, 3, 2, 8}) +
               integers("j", {0, 3, 16}) + node("LayerNormalization", {"x", "b", "b"}, "n") +
               node("MatMul", {"n", "w"}, "p") + node("Reshape", {"p", "h"}, "r") +
               node("Transpose", {"r"}, "q", order) +
               node("Transpose", {"r"}, "k", list("perm", {0, 2, 3, 1})) +
               node("MatMul", {"q", "k"}, "s") + node("Add", {"s", "m"}, "a") +
               node("Softmax", {"a"}, "e") + node("MatMul", {"e", "q"}, "o") +
               node("Transpose", {"o"}, "t", order) + node("Reshape", {"t", "j"}, "u") +
               node("Erf", {"u"}, "y"));
}

std::string loop() {
  const std::string body = input(value("i", DType::int64, {})) +
                           input(value("go", DType::boolean, {})) +
                           input(value("v", DType::float32, {""})) +
                           node("Concat", {"v", "x"}, "w", integer("axis", 0)) +
                           output(field(1, "go")) + output(field(1, "w"));
  return model(input(value("x", DType::float32, {"batch"})) + integers("3", {3}) +
               node("Loop", {"3", "", "x"}, "l", graph("body", body)) +
               node("NonZero", {"l"}, "z") + node("Gather", {"l", "z"}, "y"));
}

// Small numbers, which also serve as indices and sizes.
engine::Datum make_input(const ValueInfo& declared) {
  TensorType type{declared.dtype};
  for (const Dimension& dimension : declared.dimensions.value_or(std::vector<Dimension>())) {
    type.shape.push_back(dimension.known() ? dimension.size : 2);
  }
  limits.check(type);
  std::vector<int64_t> values(element_count(type.shape));
  std::ranges::generate(values, [next = 0]() mutable { return ++next % 3; });
  const Tensor tensor = is_plain(type.dtype) ? Tensor::of(type.dtype, type.shape, values)
                                             : Tensor(type.dtype, type.shape);
  return declared.kind == "sequence" ? engine::Datum(engine::Sequence{tensor, tensor}) : tensor;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string image = input(value("x", DType::float32, {"batch", "2", "5", "4"}));
  const std::string pads = list("pads", {1, 1, 1, 1});
  const std::string window = pads + list("kernel_shape", {2, 3}) + list("strides", {2, 1}) +
                             list("dilations", {1, 1}) + integer("ceil_mode", 0);
  return {
      transformer_block(),
      loop(),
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
  std::vector<engine::Datum> inputs;
  std::ranges::transform(model.graph.inputs, std::back_inserter(inputs), make_input);
  static const std::vector<std::string> sets = engine::instruction_sets();
  const std::array<std::string, 4> methods{"", "winograd2", "winograd4", "winograd6"};
  engine::Engine fast(model, {.instruction_set = sets[bytes.size() % sets.size()],
                              .convolution = methods[bytes.size() / sets.size() % methods.size()],
                              .limits = limits});
  const std::vector<engine::Datum> got = fast.evaluate(inputs);
  engine::Engine plain(model, {.reference_only = true, .limits = limits});
  const std::vector<engine::Datum> want = plain.evaluate(inputs);
  require(std::ranges::equal(got, want, {}, &engine::Datum::index, &engine::Datum::index));
  for (size_t slot = 0; slot < got.size(); ++slot) {
    if (const auto* tensor = std::get_if<Tensor>(&got[slot])) {
      require(tensor->type() == std::get<Tensor>(want[slot]).type());
      require(as_text(tensor->clone().bytes()) == as_text(tensor->bytes()));
    }
  }
}

}  // namespace runoff
