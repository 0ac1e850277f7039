// Each gradient, on the reference kernels and on every instruction set, against central differences
// of the inference engine in float64.
#include <gmock/gmock.h>

#include <set>

#include "engine/gradients/backward.h"
#include "engine/lessons.h"
#include "engine/properties.h"

namespace runoff::engine {
namespace {

// Builds on a network whose weights of floats are all trained, and returns the value to test.
using Build = std::function<std::string(Network&)>;

double loss_in_doubles(const Lesson& lesson, const std::map<std::string, Tensor>& weights) {
  Model model = lesson.model;
  model.graph.inputs[0].dtype = DType::float64;
  for (auto& [name, stored] : model.graph.weights) {
    if (stored.type.dtype == DType::float32) {
      stored = StoredTensor::of(weights.contains(name) ? weights.at(name)
                                                       : stored.load().cast(DType::float64));
    }
  }
  for (Node& node : model.graph.nodes) {
    if (node.op_type == "BatchNormalization" && !lesson.statistics.empty()) {
      node.attributes["training_mode"] = int64_t{1};
    }
  }
  Engine engine(model, {.reference_only = true});
  const Tensor scores = engine.run(std::array{lesson.inputs.cast(DType::float64)})[0];
  double total = 0;
  for (int64_t index = 0; index < scores.size(); ++index) {
    total += std::pow(scores.at<double>(index) - lesson.targets.at<double>(index), 2);
  }
  return total / static_cast<double>(scores.size());
}

// Along a random direction for each parameter.
void expect_differences_match(Network& network, const Lesson& lesson) {
  constexpr double step = 1e-6;
  std::vector<std::vector<double>> directions;
  std::vector<double> slopes;
  for (const std::string& name : lesson.parameters) {
    const Tensor start = lesson.model.graph.weights.at(name).load().cast(DType::float64);
    const auto& direction =
        directions.emplace_back(network.uniform(start.shape()).to_vector<double>());
    const auto loss_at = [&](double distance) {
      Tensor moved = start.clone();
      for (int64_t index = 0; index < moved.size(); ++index) {
        moved.data<double>()[index] += distance * direction[index];
      }
      return loss_in_doubles(lesson, {{name, moved}});
    };
    slopes.push_back((loss_at(step) - loss_at(-step)) / (2 * step));
  }
  for (const Options& options : every_kind_of_kernel()) {
    const TensorSet gradients = gradients_of(lesson, options);
    for (size_t index = 0; index < slopes.size(); ++index) {
      double slope = 0;
      double scale = 1e-3;
      for (size_t at = 0; at < directions[index].size(); ++at) {
        const double term =
            gradients[index].tensor.at<double>(static_cast<int64_t>(at)) * directions[index][at];
        slope += term;
        scale += std::abs(term);
      }
      ASSERT_NEAR(slope, slopes[index], 2e-4 * scale)
          << "of " << gradients[index].name << " on \"" << options.instruction_set << '"';
    }
  }
}

std::set<std::string>& operators_tried() {
  static std::set<std::string> names;
  return names;
}

void check_gradients(int seeds, const Build& build, bool goes_by_batch = false) {
  for (int seed = 1; seed <= seeds; ++seed) {
    Network network(seed, 24);
    const Lesson lesson = lesson_of(network, build(network), goes_by_batch);
    SCOPED_TRACE(text("{}, seed {}", network.model.graph.nodes[0].op_type, seed));
    for (const Node& node : network.model.graph.nodes) {
      operators_tried().insert(node.op_type);
    }
    expect_differences_match(network, lesson);
  }
}

std::string ranged(Network& network, const Shape& shape, double low, double high) {
  return network.constant(network.uniform(shape, low, high));
}

std::string fixed(Network& network, double value) {
  return network.constant(Tensor::of(DType::float32, {}, std::vector{value}));
}

void check_unary_operators() {
  for (const char* name : {"Abs",       "Ceil",      "Celu",    "Cos",  "Elu",
                           "Erf",       "Exp",       "Floor",   "Gelu", "HardSigmoid",
                           "HardSwish", "LeakyRelu", "Mish",    "Neg",  "Relu",
                           "Round",     "Selu",      "Sigmoid", "Sign", "Sin",
                           "Softplus",  "Softsign",  "Swish",   "Tanh", "ThresholdedRelu"}) {
    check_gradients(1, [&](Network& n) { return n.node(name, {ranged(n, {3, 37}, -4, 4)}); });
  }
  for (const char* name : {"Log", "Reciprocal", "Sqrt"}) {
    check_gradients(1, [&](Network& n) { return n.node(name, {ranged(n, {3, 7}, 0.5, 3)}); });
  }
  const std::vector<std::pair<std::string, Attributes>> varied{
      {"Gelu", {{"approximate", std::string("tanh")}}},
      {"Swish", {{"alpha", 1.7F}}},
      {"Celu", {{"alpha", 0.6F}}},
      {"LeakyRelu", {{"alpha", -0.5F}}}};
  for (const auto& use : varied) {
    check_gradients(1, [&](Network& n) {
      return n.node(use.first, {ranged(n, {3, 37}, -4, 4)}, use.second);
    });
  }
  check_gradients(1, [](Network& n) { return n.silu(ranged(n, {40}, -4, 4)); });
  check_gradients(1, [](Network& n) {
    return n.node("Clip", {n.weight({40}), fixed(n, -0.5), fixed(n, 0.5)});
  });
  check_gradients(1, [](Network& n) {
    const std::string value = n.weight({6});
    return n.node("CastLike", {value, value});
  });
}

void check_broadcasting_operators() {
  for (const char* name : {"Add", "Sub", "Mul", "Div", "Max", "Min", "Pow", "PRelu"}) {
    for (const Shape& shape :
         std::vector<Shape>{{2, 3, 4, 5}, {2, 3, 1, 1}, {3, 1, 1}, {5}, {4, 1}}) {
      const double low = std::string_view(name) == "PRelu" ? -2 : 0.5;
      check_gradients(1, [&](Network& n) {
        return n.node(name, {ranged(n, {2, 3, 4, 5}, low, 2), ranged(n, shape, 0.5, 2)});
      });
    }
  }
  check_gradients(1, [](Network& n) {
    const std::string value = n.weight({4, 5});
    return n.node("Where", {n.node("Greater", {value, fixed(n, 0)}), value, n.weight({5})});
  });
}

void check_products() {
  check_gradients(16, [](Network& n) {
    const auto [rows, depth, columns] =
        std::tuple(n.between(1, 40), n.between(1, 200), n.between(1, 150));
    const auto [left, right] = std::pair<int64_t, int64_t>(n.between(0, 3) / 3, n.between(0, 1));
    return random_activation(
        n,
        n.node(
            "Gemm",
            {n.node("Tanh", {n.weight(left == 1 ? Shape{depth, rows} : Shape{rows, depth})}),
             scaled_weight(n, right == 1 ? Shape{columns, depth} : Shape{depth, columns}, depth),
             n.weight({columns})},
            {{"transA", left}, {"transB", right}, {"alpha", n.between(0, 3) == 0 ? 0.5F : 1.0F}}));
  });
  const std::vector<std::pair<Shape, Shape>> shapes{{{2, 3, 5}, {5, 4}},
                                                    {{2, 1, 3, 5}, {4, 5, 2}},
                                                    {{5}, {2, 5, 3}},
                                                    {{2, 3, 5}, {5}},
                                                    {{5}, {5}}};
  for (const auto& pair : shapes) {
    check_gradients(1, [&](Network& n) {
      return n.node("MatMul", {n.weight(pair.first), n.weight(pair.second)});
    });
  }
}

void check_convolutions() {
  for (const bool transposes : {false, true}) {
    check_gradients(24, [&](Network& n) {
      RandomWindow window(n, false);
      const int64_t groups = std::array{1, 1, 2, 19}.at(n.between(0, 3));
      const int64_t channels = groups == 19 ? 1 : n.between(1, 20);
      const int64_t filters = groups == 19 ? 1 : n.between(1, 20);
      Attributes attributes = window.attributes();
      attributes["group"] = groups;
      if (transposes) {
        attributes.erase("pads");
        attributes["output_padding"] =
            Shape(window.kernel.size(), std::ranges::min(window.strides) - 1);
      }
      const Shape weights =
          transposes ? Shape{groups * channels, filters} : Shape{groups * filters, channels};
      return n.node(transposes ? "ConvTranspose" : "Conv",
                    {n.weight(joined({2, groups * channels}, window.image)),
                     n.weight(joined(weights, window.kernel)), n.weight({groups * filters})},
                    attributes);
    });
  }
  check_gradients(1, [](Network& n) {
    return n.node("Conv", {n.weight({1, 2, 4, 5, 3}), n.weight({3, 2, 2, 3, 2})},
                  {{"strides", Shape{1, 2, 1}}, {"auto_pad", std::string("SAME_UPPER")}});
  });
}

void check_pooling_and_reductions() {
  for (const char* name : {"MaxPool", "AveragePool"}) {
    check_gradients(10, [&](Network& n) {
      RandomWindow window(n, true);
      Attributes attributes = window.attributes();
      attributes["count_include_pad"] = n.between(0, 1);
      attributes.erase("dilations");
      attributes["pads"] = Shape(2 * window.kernel.size(), std::ranges::min(window.kernel) / 2);
      return n.node(name, {n.weight(joined({2, n.between(1, 20)}, window.image))}, attributes);
    });
  }
  for (const char* name : {"GlobalAveragePool", "GlobalMaxPool", "Softmax", "LogSoftmax"}) {
    check_gradients(1, [&](Network& n) { return n.node(name, {n.weight({2, 5, 3, 4})}); });
  }
  check_gradients(1, [](Network& n) {
    return n.node("Softmax", {n.weight({2, 5, 3})}, {{"axis", int64_t{1}}});
  });
  for (const char* name : {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"}) {
    for (const Shape& axes : std::vector<Shape>{{2, 3}, {1}, {0, 2}}) {
      check_gradients(1, [&](Network& n) {
        return n.node(name, {n.weight({2, 5, 3, 4}), n.integers(axes)},
                      {{"keepdims", axes[0] % 2}});
      });
    }
  }
}

void check_normalizations() {
  for (const bool goes_by_batch : {false, true}) {
    for (const Shape& shape : std::vector<Shape>{{9, 21}, {3, 21, 5, 4}}) {
      check_gradients(
          1,
          [&](Network& n) {
            const std::string normal = n.batch_normalization(n.weight(shape), 21);
            return n.node("Relu", {n.node("Add", {normal, n.weight(shape)})});
          },
          goes_by_batch);
    }
  }
  check_gradients(1, [](Network& n) {
    return n.node("LayerNormalization", {n.weight({2, 3, 20}), n.weight({20}), n.weight({20})});
  });
  check_gradients(1, [](Network& n) {
    return n.node("RMSNormalization", {n.weight({2, 3, 20}), n.weight({20})});
  });
  check_gradients(1, [](Network& n) {
    return n.node("GroupNormalization", {n.weight({2, 6, 3, 3}), n.weight({6}), n.weight({6})},
                  {{"num_groups", int64_t{2}}});
  });
  for (const int64_t is_causal : {0, 1}) {
    check_gradients(1, [&](Network& n) {
      return n.node("Attention",
                    {n.weight({2, 4, 5, 8}), n.weight({2, 2, 5, 8}), n.weight({2, 2, 5, 6})},
                    {{"is_causal", is_causal}});
    });
  }
}

void check_movement() {
  const auto image = [](Network& n) { return n.weight({2, 4, 5, 6}); };
  const std::vector<Build> uses{
      [&](Network& n) {
        return n.node("Transpose", {image(n)}, {{"perm", Shape{2, 0, 3, 1}}});
      },
      [&](Network& n) {
        return n.node("Reshape", {image(n), n.integers({8, -1})});
      },
      [&](Network& n) {
        return n.node("Concat", {image(n), n.weight({2, 3, 5, 6})}, {{"axis", int64_t{1}}});
      },
      [&](Network& n) {
        return n.split(image(n), {1, 2, 1})[1];
      },
      [&](Network& n) {
        return n.node("Expand", {n.weight({4, 1}), n.integers({2, 4, 3})});
      },
      [&](Network& n) {
        return n.node("Tile", {n.weight({4, 2}), n.integers({2, 3})});
      },
      [&](Network& n) {
        return n.node("DepthToSpace", {image(n)}, {{"blocksize", int64_t{2}}});
      },
      [&](Network& n) {
        return n.node("Gather", {n.weight({7, 5}), n.integers({3, -1, 3, 0})});
      },
      [&](Network& n) {
        return n.node("Gather", {image(n), n.integers({1, 1})}, {{"axis", int64_t{2}}});
      },
      [&](Network& n) {
        return n.node("Slice", {image(n), n.integers({1, 4, 1}), n.integers({3, 0, 6}),
                                n.integers({1, 2, 3}), n.integers({1, -2, 3})});
      }};
  for (const Build& build : uses) {
    check_gradients(1, build);
  }
  for (const std::string mode : {"constant", "reflect", "edge", "wrap"}) {
    check_gradients(1, [&](Network& n) {
      return n.node("Pad", {image(n), n.integers({0, 0, 1, 2, 0, 0, 2, 0})}, {{"mode", mode}});
    });
  }
  for (const std::string mode : {"nearest", "linear", "cubic"}) {
    check_gradients(1, [&](Network& n) {
      return n.node("Resize", {image(n), "", "", n.integers({2, 4, 9, 4})}, {{"mode", mode}});
    });
  }
}

TEST(Gradients, EveryRuleMatchesFiniteDifferences) {
  for (const auto check :
       {check_unary_operators, check_broadcasting_operators, check_products, check_convolutions,
        check_pooling_and_reductions, check_normalizations, check_movement}) {
    check();
  }
  // These are reached through the operators that expand into them, or share a rule with one.
  operators_tried().insert(
      {"Band", "Cast", "MaskedSoftmax", "Normalize", "NormalizeBatch", "ResizeAlong", "Upsample"});
  EXPECT_THAT(gradients::differentiable_operators(), testing::IsSubsetOf(operators_tried()));
}

TEST(Gradients, PassThroughFrozenLayers) {
  Network network;
  const std::string start = network.weight({2, 16, 6, 6});
  const std::string image =
      network.node("Relu", {network.batch_normalization(network.conv(start, 16, 20), 20)});
  const std::string flat = network.node("Flatten", {image});
  Lesson lesson = lesson_of(network, network.node("Gemm", {flat, network.weight({720, 5})}));
  lesson.parameters = {start};
  expect_differences_match(network, lesson);
}

// Large enough for several chunks, panels and blocks of depth.
TEST(Gradients, LargeLayersMatchTheReferenceKernels) {
  for (const auto& [channels, filters, side] :
       {std::tuple(3, 70, 30), std::tuple(170, 70, 4), std::tuple(24, 24, 30)}) {
    Network network;
    const std::string image = network.weight({3, channels, side, side});
    const Lesson lesson = lesson_of(
        network,
        network.node("Tanh", {network.conv(network.node("Relu", {image}), channels, filters)}));
    const TensorSet want = gradients_of(lesson, {.reference_only = true});
    for (const int threads : {1, 3}) {
      const TensorSet got = gradients_of(lesson, {.threads = threads});
      for (size_t index = 0; index < want.size(); ++index) {
        EXPECT_TRUE(is_relatively_close(got[index].tensor, want[index].tensor, 1e-4)) << channels;
      }
    }
  }
}

TEST(Gradients, AnOperatorWithoutOneIsNamed) {
  Network network;
  const Lesson lesson = lesson_of(network, network.node("Atan", {network.weight({3})}));
  EXPECT_THAT([&] { Trainer(lesson, {}); },
              testing::ThrowsMessage<UnsupportedError>(testing::HasSubstr("Atan")));
}

}  // namespace
}  // namespace runoff::engine
