#include "training/layers.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace runoff::training {
namespace {

// "conv:16:3".
struct LayerSpec {
  std::string kind;
  std::vector<std::string> arguments;

  int64_t count(size_t index, std::optional<int64_t> fallback = {}) const {
    constexpr int64_t most = 10'000'000;
    const std::optional<int64_t> value =
        index < arguments.size() ? parse_integer(arguments[index]) : fallback;
    if (!value || *value < 1 || *value > most) {
      throw InputError("number {} must be whole, and from 1 to {}", index + 1, most);
    }
    return *value;
  }
};

std::vector<LayerSpec> parse_layers(const std::string& list) {
  std::vector<LayerSpec> specs;
  for (const std::string& entry : split(lower(list), ',')) {
    std::vector<std::string> parts = split(entry, ':');
    std::ranges::transform(parts, parts.begin(), trim);
    if (!trim(entry).empty()) {
      std::ranges::replace(parts[0], '_', '-');
      specs.push_back({parts[0], {parts.begin() + 1, parts.end()}});
    }
  }
  if (specs.size() > max_layers) {
    throw InputError("the network has {} layers, and the limit is {}", specs.size(), max_layers);
  }
  return specs;
}

class LayerStack {
 public:
  LayerStack(Draft& draft, Flow flow) : draft_(draft), flow_(std::move(flow)) {}

  Flow add_all(const std::vector<LayerSpec>& specs) {
    for (size_t index = 0; index < specs.size(); ++index) {
      const LayerSpec& spec = specs[index];
      next_kind_ = index + 1 < specs.size() ? specs[index + 1].kind : "";
      try {
        add(spec);
        element_count(flow_.shape);  // Throws past the limits.
      } catch (const InputError& error) {
        throw InputError("layer {} ({}): {}", index + 1, one_line(spec.kind, 40), error.what());
      }
    }
    if (!skips_.empty()) {
      throw InputError("a \"skip\" has no \"add\" after it");
    }
    return flow_;
  }

 private:
  struct LayerKind {
    const char* usage;
    void (LayerStack::*add)(const LayerSpec&);
  };

  void add(const LayerSpec& spec) {
    static constexpr auto kinds = std::to_array<LayerKind>({
        {"add", &LayerStack::join},
        {"attention:HEADS", &LayerStack::attention},
        {"avgpool:SIZE", &LayerStack::pool},
        {"batchnorm", &LayerStack::batch_normalization},
        {"conv:FILTERS:KERNEL:STRIDE:GROUPS", &LayerStack::convolution},
        {"dense:WIDTH", &LayerStack::dense},
        {"dropout:SHARE", &LayerStack::dropout},
        {"elu", &LayerStack::activation},
        {"embedding:TOKENS:WIDTH", &LayerStack::embedding},
        {"flatten", &LayerStack::reshape},
        {"gelu", &LayerStack::activation},
        {"globalpool", &LayerStack::global_pool},
        {"layernorm", &LayerStack::layer_normalization},
        {"leaky-relu", &LayerStack::activation},
        {"maxpool:SIZE", &LayerStack::pool},
        {"positions", &LayerStack::positions},
        {"relu", &LayerStack::activation},
        {"reshape:SIZE:SIZE:SIZE", &LayerStack::reshape},
        {"sigmoid", &LayerStack::activation},
        {"silu", &LayerStack::activation},
        {"skip", &LayerStack::open_skip},
        {"tanh", &LayerStack::activation},
        {"upsample:FACTOR", &LayerStack::upsample},
    });
    std::vector<std::string> names;
    for (const LayerKind& kind : kinds) {
      const std::vector<std::string> parts = split(kind.usage, ':');
      if (names.emplace_back(parts[0]) == spec.kind) {
        if (spec.arguments.size() >= parts.size()) {
          throw InputError("write it as {}", kind.usage);
        }
        return (this->*kind.add)(spec);
      }
    }
    throw InputError("there is no such layer; there are {}", list_in_words(names));
  }

  void require_rank(size_t least, size_t most, const char* wanted) const {
    if (flow_.shape.size() < least || flow_.shape.size() > most) {
      throw InputError("it takes {}, not {}; put a flatten or a reshape before it", wanted,
                       shape_text(flow_.shape));
    }
  }
  void require_image() const { require_rank(3, 3, "channels x height x width"); }

  void apply(const std::string& op_type, std::vector<std::string> others = {},
             Attributes attributes = {}) {
    others.insert(others.begin(), flow_.name);
    flow_.name = draft_.node(op_type, std::move(others), std::move(attributes));
  }

  // He's bound before a rectifier, and LeCun's otherwise.
  double bound_for(int64_t inputs) const {
    const bool rectifies = next_kind_.ends_with("lu") || next_kind_ == "batchnorm";
    return std::sqrt((rectifies ? 6.0 : 3.0) / static_cast<double>(inputs));
  }

  std::string project(const Flow& from, int64_t width) {
    const int64_t inputs = from.shape.back();
    const std::string layer = draft_.fresh("dense");
    const bool is_flat = from.shape.size() == 1;
    const std::string weights =
        draft_.parameter(layer + ".weight", is_flat ? Shape{width, inputs} : Shape{inputs, width},
                         bound_for(inputs));
    const std::string bias =
        draft_.parameter(layer + ".bias", {width}, 1 / std::sqrt(static_cast<double>(inputs)));
    return is_flat ? draft_.node("Gemm", {from.name, weights, bias}, {{"transB", int64_t{1}}})
                   : draft_.node("Add", {draft_.node("MatMul", {from.name, weights}), bias});
  }

  void dense(const LayerSpec& spec) {
    require_rank(1, 2, "features");
    flow_.name = project(flow_, spec.count(0));
    flow_.shape.back() = spec.count(0);
  }

  void convolution(const LayerSpec& spec) {
    require_image();
    const auto [filters, kernel, stride, groups] =
        std::tuple(spec.count(0), spec.count(1, 3), spec.count(2, 1), spec.count(3, 1));
    if (flow_.shape[0] % groups != 0 || filters % groups != 0) {
      throw InputError("{} groups do not divide {} channels and {} filters", groups, flow_.shape[0],
                       filters);
    }
    const Shape shape{filters, flow_.shape[0] / groups, kernel, kernel};
    const std::string layer = draft_.fresh("conv");
    std::vector operands{
        draft_.parameter(layer + ".weight", shape, bound_for(element_count(shape) / filters))};
    if (next_kind_ != "batchnorm") {
      operands.push_back(draft_.parameter(layer + ".bias", {filters}, 0));
    }
    const int64_t before = (kernel - 1) / 2;
    apply("Conv", operands,
          {{"kernel_shape", Shape(2, kernel)},
           {"strides", Shape(2, stride)},
           {"pads", Shape{before, before, kernel / 2, kernel / 2}},
           {"group", groups}});
    flow_.shape = {filters, divide_up(flow_.shape[1], stride), divide_up(flow_.shape[2], stride)};
  }

  void pool(const LayerSpec& spec) {
    require_image();
    const Shape window{std::min(spec.count(0, 2), flow_.shape[1]),
                       std::min(spec.count(0, 2), flow_.shape[2])};
    apply(spec.kind == "maxpool" ? "MaxPool" : "AveragePool", {},
          {{"kernel_shape", window}, {"strides", window}});
    flow_.shape = {flow_.shape[0], flow_.shape[1] / window[0], flow_.shape[2] / window[1]};
  }

  // In operators that every opset has, since a new head uses it too.
  void global_pool(const LayerSpec& /*spec*/) {
    require_rank(2, 3, "tokens or an image");
    if (flow_.shape.size() == 2) {
      apply("Transpose", {}, {{"perm", Shape{0, 2, 1}}});
      std::swap(flow_.shape[0], flow_.shape[1]);
    }
    apply("GlobalAveragePool");
    apply("Flatten");
    flow_.shape.resize(1);
  }

  void upsample(const LayerSpec& spec) {
    require_image();
    const int64_t factor = spec.count(0, 2);
    const auto scale = static_cast<double>(factor);
    apply("Resize", {"", draft_.floats("scales", {4}, {1, 1, scale, scale})},
          {{"mode", std::string("linear")}});
    flow_.shape = {flow_.shape[0], flow_.shape[1] * factor, flow_.shape[2] * factor};
  }

  void reshape(const LayerSpec& spec) {
    Shape shape;
    for (size_t index = 0; index < spec.arguments.size(); ++index) {
      shape.push_back(spec.count(index));
    }
    shape = shape.empty() ? Shape{element_count(flow_.shape)} : shape;
    if (element_count(shape) != element_count(flow_.shape)) {
      throw InputError("{} cannot become {}", shape_text(flow_.shape), shape_text(shape));
    }
    flow_.name = reshaped(flow_.name, shape);
    flow_.shape = shape;
  }

  std::string reshaped(const std::string& value, Shape example) {
    example.insert(example.begin(), 0);
    return draft_.node("Reshape", {value, draft_.integers(example)});
  }

  void batch_normalization(const LayerSpec& /*spec*/) {
    if (flow_.shape.size() == 2) {
      throw InputError("it takes features or an image; for tokens, use layernorm");
    }
    const std::string layer = draft_.fresh("batchnorm");
    const int64_t channels = flow_.shape[0];
    apply("BatchNormalization", {draft_.parameter(layer + ".weight", {channels}, 0, 1),
                                 draft_.parameter(layer + ".bias", {channels}, 0),
                                 draft_.statistic(layer + ".mean", channels, 0),
                                 draft_.statistic(layer + ".variance", channels, 1)});
  }

  void layer_normalization(const LayerSpec& /*spec*/) {
    require_rank(1, 2, "features");
    const std::string layer = draft_.fresh("layernorm");
    apply("LayerNormalization", {draft_.parameter(layer + ".weight", {flow_.shape.back()}, 0, 1),
                                 draft_.parameter(layer + ".bias", {flow_.shape.back()}, 0)});
  }

  void dropout(const LayerSpec& spec) {
    constexpr int64_t ratio_becomes_input = 12;
    const double ratio = spec.arguments.empty() ? 0.5 : parse_amount(spec.arguments[0]).value_or(1);
    if (ratio > 0.99) {
      throw InputError("the share must be from 0 to 0.99");
    }
    draft_.model().opset() < ratio_becomes_input
        ? apply("Dropout", {}, {{"ratio", static_cast<float>(ratio)}})
        : apply("Dropout", {draft_.number(ratio)});
  }

  void activation(const LayerSpec& spec) {
    static const std::map<std::string, std::string> operators{{"elu", "Elu"},
                                                              {"leaky-relu", "LeakyRelu"},
                                                              {"relu", "Relu"},
                                                              {"sigmoid", "Sigmoid"},
                                                              {"tanh", "Tanh"}};
    const std::string input = flow_.name;
    if (spec.kind == "silu") {
      apply("Mul", {draft_.node("Sigmoid", {input})});
    } else if (spec.kind == "gelu") {
      apply("Div", {draft_.number(std::numbers::sqrt2)});
      apply("Erf");
      apply("Add", {draft_.number(1)});
      apply("Mul", {input});
      apply("Mul", {draft_.number(0.5)});
    } else {
      apply(operators.at(spec.kind));
    }
  }

  void embedding(const LayerSpec& spec) {
    if (flow_.shape.size() != 1 || !draft_.model().graph.nodes.empty()) {
      throw InputError("it must come first, and takes a row of whole numbers for each example");
    }
    const std::string table =
        draft_.parameter(draft_.fresh("embedding") + ".weight", {spec.count(0), spec.count(1)}, 1);
    flow_.name = draft_.node("Gather", {table, flow_.name});
    flow_.shape.push_back(spec.count(1));
  }

  void positions(const LayerSpec& /*spec*/) {
    require_rank(2, 2, "tokens x features");
    apply("Add", {draft_.parameter(draft_.fresh("positions") + ".weight", flow_.shape, 1)});
  }

  void attention(const LayerSpec& spec) {
    require_rank(2, 2, "tokens x features");
    const auto [tokens, width, heads] =
        std::tuple(flow_.shape[0], flow_.shape[1], spec.count(0, 1));
    if (width % heads != 0) {
      throw InputError("{} heads do not divide {} features", heads, width);
    }
    const Shape by_head{0, 2, 1, 3};
    const auto split_heads = [&, shape = Shape{tokens, heads, width / heads}](const Shape& order) {
      return draft_.node("Transpose", {reshaped(project(flow_, flow_.shape[1]), shape)},
                         {{"perm", order}});
    };
    const std::string queries = split_heads(by_head);
    const std::string keys = split_heads({0, 2, 3, 1});
    const std::string values = split_heads(by_head);
    flow_.name = draft_.node("MatMul", {queries, keys});
    apply("Mul",
          {draft_.number(std::sqrt(static_cast<double>(heads) / static_cast<double>(width)))});
    apply("Softmax", {}, {{"axis", int64_t{-1}}});
    apply("MatMul", {values});
    apply("Transpose", {}, {{"perm", by_head}});
    flow_.name = reshaped(flow_.name, flow_.shape);
    flow_.name = project(flow_, width);
  }

  void open_skip(const LayerSpec& /*spec*/) { skips_.push_back(flow_); }

  void join(const LayerSpec& /*spec*/) {
    if (skips_.empty() || skips_.back().shape != flow_.shape) {
      throw InputError("it needs a \"skip\" before it, at a place where the shape is {} too",
                       shape_text(flow_.shape));
    }
    apply("Add", {skips_.back().name});
    skips_.pop_back();
  }

  Draft& draft_;
  Flow flow_;
  std::string next_kind_;
  std::vector<Flow> skips_;
};

}  // namespace

Flow add_layers(Draft& draft, Flow flow, const std::string& list) {
  return LayerStack(draft, std::move(flow)).add_all(parse_layers(list));
}

Flow add_network(Draft& draft, Flow flow, const std::string& list, int64_t width) {
  const std::vector<LayerSpec> specs = parse_layers(list);
  flow = LayerStack(draft, std::move(flow)).add_all(specs);
  if (!specs.empty() && specs.back().kind == "dense" && flow.shape == Shape{width}) {
    return flow;
  }
  return add_layers(draft, flow,
                    text("{}dense:{}", flow.shape.size() > 1 ? "flatten," : "", width));
}

bool takes_tokens(const std::string& list) {
  const std::vector<LayerSpec> specs = parse_layers(list);
  return !specs.empty() && specs[0].kind == "embedding";
}

}  // namespace runoff::training
