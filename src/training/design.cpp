#include "training/design.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sources/own_processing.h"

namespace runoff::training {
namespace {

constexpr int64_t own_opset = 17;
constexpr int64_t own_ir_version = 8;

std::string columns_of(Draft& draft, const std::string& matrix, const Shape& places) {
  return draft.node("Gather", {matrix, draft.integers(places)}, {{"axis", int64_t{1}}});
}

// Numbers are filled in and scaled, and each category and each column with gaps gets a 0 or a 1.
Flow encode_table(Draft& draft, const Examples& examples, const Split& split) {
  const std::string input = draft.fresh("features");
  const std::vector<TableSchema::Feature>& features = examples.schema.features;
  draft.model().graph.inputs = {batched_value(input, DType::float32, {std::ssize(features)})};
  const Moments moments = moments_of(examples.inputs, split.training);
  Shape numbers, gapped, coded;
  std::vector<double> mean, deviation, codes;
  for (int64_t place = 0; place < std::ssize(features); ++place) {
    for (size_t code = 0; code < features[place].categories.size(); ++code) {
      coded.push_back(place);
      codes.push_back(static_cast<double>(code));
    }
    if (features[place].categories.empty()) {
      numbers.push_back(place);
      mean.push_back(moments.mean[place]);
      deviation.push_back(moments.deviation[place]);
      gapped.insert(gapped.end(), moments.gaps[place] > 0 ? 1 : 0, place);
    }
  }
  std::vector<std::string> parts;
  if (!numbers.empty()) {
    const std::string raw = coded.empty() ? input : columns_of(draft, input, numbers);
    const std::string scaled = add_scaling(draft, raw, {std::ssize(numbers)}, mean, deviation);
    parts.push_back(draft.node("Where", {draft.node("IsNaN", {raw}), draft.number(0), scaled}));
  }
  if (!gapped.empty()) {
    parts.push_back(
        draft.cast(draft.node("IsNaN", {columns_of(draft, input, gapped)}), DType::float32));
  }
  if (!coded.empty()) {
    const std::string spread = columns_of(draft, input, coded);
    const std::string wanted = draft.floats("categories", {std::ssize(codes)}, codes);
    parts.push_back(draft.cast(draft.node("Equal", {spread, wanted}), DType::float32));
  }
  return {parts.size() == 1 ? parts[0] : draft.node("Concat", parts, {{"axis", int64_t{1}}}),
          {std::ssize(numbers) + std::ssize(gapped) + std::ssize(coded)}};
}

Flow scale_pictures(Draft& draft, Examples& examples, const Split& split) {
  const Shape& stored = examples.inputs.shape();
  const Shape shape{stored[3], stored[1], stored[2]};
  const std::string input = draft.fresh("image");
  draft.model().graph.inputs = {batched_value(input, DType::float32, shape)};
  Moments moments = moments_of(examples.inputs, split.training);
  for (size_t channel = 0; channel < moments.mean.size(); ++channel) {
    moments.mean[channel] /= 255;
    moments.deviation[channel] /= 255;
  }
  return {add_scaling(draft, input, {1, shape[0], 1, 1}, moments.mean, moments.deviation), shape};
}

// Features are scaled one by one, and all the values of anything else alike.
Flow scale_arrays(Draft& draft, Examples& examples, const Split& split, bool are_tokens) {
  const Shape shape(examples.inputs.shape().begin() + 1, examples.inputs.shape().end());
  const DType dtype = are_tokens ? DType::int64 : DType::float32;
  const std::string input = draft.fresh("x");
  draft.model().graph.inputs = {batched_value(input, dtype, shape)};
  examples.inputs = examples.inputs.cast(dtype);
  if (are_tokens) {
    return {input, shape};
  }
  const int64_t width = shape.size() <= 2 ? shape.back() : 1;
  const Moments moments =
      moments_of(examples.inputs.reshaped({examples.count(), element_count(shape) / width, width}),
                 split.training);
  return {add_scaling(draft, input, {width}, moments.mean, moments.deviation), shape};
}

std::string usual_layers(const Shape& example, const TrainOptions& options) {
  const std::string activation = options.activation.empty() ? "relu" : options.activation;
  const std::vector<std::string> known{"relu", "tanh", "sigmoid",   "gelu",
                                       "silu", "elu",  "leaky-relu"};
  if (std::ranges::count(known, join(split(activation, '_'), "-")) == 0) {
    throw InputError("--activation takes {}, not \"{}\"", list_in_words(known),
                     one_line(activation, 40));
  }
  std::vector<std::string> layers;
  const bool is_image = example.size() == 3;
  if (is_image) {
    constexpr int64_t most_filters = 128;
    // Until a filter sees a good part of the picture.
    int64_t filters = 16;
    for (int64_t side = std::min(example[1], example[2]); side >= 8 || layers.empty(); side /= 2) {
      layers.push_back(text("conv:{},batchnorm,{},maxpool", filters, activation));
      filters = std::min(2 * filters, most_filters);
    }
    layers.push_back(text("conv:{},batchnorm,{},flatten", filters, activation));
  } else if (example.size() > 1) {
    layers.emplace_back("flatten");
  }
  const std::string dropout = options.dropout > 0 ? text(",dropout:{}", options.dropout) : "";
  for (const int64_t width : options.hidden.value_or(is_image ? Shape() : Shape{128, 128})) {
    layers.push_back(text("dense:{},{}{}", width, activation, dropout));
  }
  return join(layers, ",") + (is_image && !options.hidden ? dropout : "");
}

void describe_processing_in(Model& model, const Examples& examples) {
  OwnProcessing processing;
  if (examples.pictures) {
    // The graph does the rest.
    Processing plain{.image = examples.pictures->steps};
    plain.image.white = 1;
    plain.image.mean = {0};
    plain.image.deviation = {1};
    for (const auto& [key, value] : describe_processing(plain, true)) {
      processing.settings[key] = {value};
    }
  }
  if (!examples.classes.empty()) {
    processing.settings["task"] = {"classify"};
    processing.settings["classes"] = examples.classes;
    processing.settings["scores"] = {"none"};
  }
  model.metadata.merge(to_metadata(processing));
}

}  // namespace

int64_t score_width(const Examples& examples, const TrainOptions& options) {
  if (examples.classes.empty()) {
    return examples.targets.shape()[1];
  }
  const bool is_binary =
      examples.classes.size() == 2 && options.loss != engine::LossKind::cross_entropy;
  return is_binary ? 1 : std::ssize(examples.classes);
}

std::string add_scaling(Draft& draft, const std::string& value, const Shape& shape,
                        const std::vector<double>& mean, std::vector<double> deviation) {
  for (double& each : deviation) {
    each = each > std::numeric_limits<float>::min() ? 1 / each : 0;
  }
  const std::string centred = draft.node("Sub", {value, draft.floats("scaling.mean", shape, mean)});
  return draft.node("Mul", {centred, draft.floats("scaling.factor", shape, deviation)});
}

void measure_targets(Examples& examples, const Split& split) {
  if (!examples.classes.empty()) {
    return;
  }
  const Moments moments = moments_of(examples.targets, split.training);
  for (size_t index = 0; index < moments.mean.size(); ++index) {
    TableSchema::Target& target = examples.schema.targets[index];
    if (moments.deviation[index] == 0) {
      throw InputError(
          "\"{}\" is {:g} in every example to learn from, so there is nothing to learn",
          one_line(target.name, 40), moments.mean[index]);
    }
    // As the graph will hold them.
    target.mean = static_cast<float>(moments.mean[index]);
    target.scale = static_cast<float>(moments.deviation[index]);
  }
}

void finish_design(Design& design, Draft& draft, const Examples& examples) {
  Model& model = design.model;
  std::string output = design.scores;
  if (examples.classes.empty()) {
    std::vector<double> mean, scale;
    for (const TableSchema::Target& target : examples.schema.targets) {
      mean.push_back(target.mean);
      scale.push_back(target.scale);
    }
    output = draft.node("Mul", {output, draft.floats("target.scale", {design.width}, scale)});
    output = draft.node("Add", {output, draft.floats("target.mean", {design.width}, mean)}, {},
                        "prediction");
  } else {
    if (design.width == 1) {
      output = draft.node("Mul", {output, draft.floats("sides", {2}, {-0.5, 0.5})});
    }
    output = draft.node("Softmax", {output}, {{"axis", int64_t{1}}}, "probabilities");
  }
  const int64_t width = examples.classes.empty() ? design.width : std::ssize(examples.classes);
  model.graph.outputs = {batched_value(output, DType::float32, {width})};
  if (design.fixed_batch > 0) {
    model.graph.outputs[0].dimensions->front() = {design.fixed_batch};
  }
  model.metadata = {{scores_metadata_key, design.scores}};
  if (examples.is_table()) {
    model.metadata[table_metadata_key] = schema_json(examples.schema);
  }
  describe_processing_in(model, examples);
  design.parameters.insert(design.parameters.end(), draft.parameters.begin(),
                           draft.parameters.end());
  design.statistics.insert(design.statistics.end(), draft.statistics.begin(),
                           draft.statistics.end());
}

Design design_network(Examples& examples, const Split& split, const TrainOptions& options) {
  if (!options.freeze.empty() || options.keeps_head || !options.features.empty()) {
    throw InputError("--freeze, --head and --features are for the model that --from names");
  }
  if (!options.layers.empty() &&
      (options.hidden || !options.activation.empty() || options.dropout > 0)) {
    throw InputError(
        "--layers gives the whole network; leave out --hidden, --activation and --dropout");
  }
  Design design{.model = {.ir_version = own_ir_version,
                          .opsets = {{"", own_opset}},
                          .producer = "runoff " RUNOFF_VERSION},
                .width = score_width(examples, options)};
  Draft draft(design.model, engine::subkey(options.seed, 0));
  const Flow input = examples.pictures ? scale_pictures(draft, examples, split)
                     : examples.is_table()
                         ? encode_table(draft, examples, split)
                         : scale_arrays(draft, examples, split, takes_tokens(options.layers));
  const std::string layers =
      options.layers.empty() ? usual_layers(input.shape, options) : options.layers;
  design.scores = add_network(draft, input, layers, design.width).name;
  design.description =
      text("{} in; {}{}{} out", shape_text(input.shape), join(runoff::split(layers, ','), ", "),
           layers.empty() ? "" : "; ", design.width);
  measure_targets(examples, split);
  finish_design(design, draft, examples);
  return design;
}

Model scoring_model(const Design& design, int64_t batch) {
  Model model = design.model;
  Graph& graph = model.graph;
  graph.outputs = {{.name = design.scores}};
  if (design.fixed_batch == 0 || design.fixed_batch == batch) {
    return model;
  }
  // A copy of the nodes for each part of the batch, on the same weights.
  Draft draft(model, 0, names_in(graph));
  const std::vector<Node> nodes = std::exchange(graph.nodes, {});
  std::vector<std::string> parts;
  for (int64_t first = 0; first < batch; first += design.fixed_batch) {
    Shape rows(design.fixed_batch);
    std::iota(rows.begin(), rows.end(), first);
    const std::string& input = graph.inputs[0].name;
    std::map<std::string, std::string> names{
        {input, draft.node("Gather", {input, draft.integers(rows)})}};
    for (Node node : nodes) {
      for (std::string& name : node.inputs) {
        name = names.contains(name) ? names[name] : name;
      }
      for (std::string& name : node.outputs) {
        name = name.empty() ? name : names[name] = draft.fresh(name);
      }
      graph.nodes.push_back(std::move(node));
    }
    parts.push_back(names.at(design.scores));
  }
  graph.outputs = {{.name = draft.node("Concat", parts, {{"axis", int64_t{0}}})}};
  return model;
}

}  // namespace runoff::training
