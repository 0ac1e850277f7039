// A design from a model that is trained already.
#include <algorithm>
#include <utility>

#include "base/units.h"
#include "training/design.h"
#include "training/surgery.h"

namespace runoff::training {
namespace {

size_t count_frozen(const std::vector<WeightedLayer>& layers, const std::string& typed) {
  if (typed.empty() || typed == "none" || typed == "all") {
    return typed == "all" ? layers.size() : 0;
  }
  const std::optional<double> share =
      typed.ends_with('%') ? parse_amount(typed.substr(0, typed.size() - 1)) : std::nullopt;
  if (share && *share <= 100) {
    return static_cast<size_t>(std::lround(*share / 100 * static_cast<double>(layers.size())));
  }
  if (const int64_t count = parse_integer(typed).value_or(-1); count >= 0) {
    return std::min<size_t>(count, layers.size());
  }
  for (size_t count = layers.size(); count > 0; --count) {
    if (std::ranges::any_of(layers[count - 1].parameters,
                            [&](const std::string& name) { return name.starts_with(typed); })) {
      return count;
    }
  }
  throw InputError(
      "--freeze takes all, a number of layers up to {}, a share such as 75%, or how a "
      "weight's name starts, such as \"{}\"; not \"{}\"",
      layers.size(), layers.empty() ? "" : layers[layers.size() / 2].parameters[0],
      one_line(typed, 60));
}

// An exporter stores equal weights once, as the zeros of a new network's biases are. Each
// normalisation needs its own.
void unshare_normalizations(Model& model) {
  Draft draft(model, 0, names_in(model.graph));
  std::map<std::string, std::string> copies;
  std::set<std::string> seen;
  for (Node& node : model.graph.nodes) {
    if (node.op_type == "Identity" && !node.inputs.empty()) {
      copies[node.outputs[0]] = node.inputs[0];
    }
    const bool has_bias = node.op_type == "Conv" || node.op_type == "Gemm";
    const size_t first = node.op_type.ends_with("Normalization") ? 1 : has_bias ? 2 : SIZE_MAX;
    for (size_t slot = first; slot < node.inputs.size(); ++slot) {
      std::string& name = node.inputs[slot];
      const auto found = model.graph.weights.find(copies.contains(name) ? copies[name] : name);
      if (found != model.graph.weights.end()) {
        name = seen.insert(found->first).second
                   ? found->first
                   : draft.constant(found->first, found->second.load());
      }
    }
  }
}

class Tuner {
 public:
  Tuner(Model base, Examples& examples, const TrainOptions& options, Progress& progress)
      : examples_(examples),
        options_(options),
        progress_(progress),
        known_classes_(resolve_processing(base, {}).classes),
        known_schema_(schema_of(base)),
        known_scaling_(target_scaling(base)),
        is_own_(base.metadata.contains(scores_metadata_key)),
        design_{.model = std::move(base)} {}

  Design design(const Split& split) {
    if (!options_.layers.empty() || options_.hidden || !options_.activation.empty()) {
      throw InputError("--from gives the network; leave out --layers, --hidden and --activation");
    }
    Model& model = design_.model;
    const bool keeps_head = options_.keeps_head.value_or(suits_old_head());
    if (keeps_head && options_.dropout > 0) {
      throw InputError("--dropout goes before a new head; leave it out, or add --head new");
    }
    design_.scores = keeps_head                  ? find_scores(model, !examples_.classes.empty())
                     : options_.features.empty() ? find_features(model)
                                                 : options_.features;
    unshare_normalizations(model);
    cut_at(model, design_.scores);
    const TensorType example = settle_input();
    const TensorType result = output_type(model, example);
    if (result.shape.empty() || result.shape[0] != example.shape[0]) {
      throw InputError(
          "tensor \"{}\" is {}, which has no row for each example; name another with "
          "--features",
          design_.scores, shape_text(result.shape));
    }
    if (!open_batch(model, example)) {
      design_.fixed_batch = example.shape[0];
      progress_.note(text("the graph takes {} at a time, so a batch runs in parts, which is slower",
                          counted(design_.fixed_batch, "example")));
    }
    choose_weights(keeps_head);
    Draft draft(model, engine::subkey(options_.seed, 0), names_in(model.graph));
    declare_input(draft, example);
    Flow flow{design_.scores, Shape(result.shape.begin() + 1, result.shape.end())};
    if (keeps_head) {
      keep_head(draft, flow, result.dtype);
    } else {
      flow.name =
          result.dtype == DType::float32 ? flow.name : draft.cast(flow.name, DType::float32);
      add_head(draft, flow);
      measure_targets(examples_, split);
      finish_design(design_, draft, examples_);
    }
    return std::move(design_);
  }

 private:
  bool suits_old_head() const {
    if (!options_.features.empty()) {
      return false;
    }
    if (examples_.classes.empty()) {
      const auto key = [](const TableSchema::Target& target) { return folded(target.name); };
      const std::vector<TableSchema::Target>& targets = examples_.schema.targets;
      const bool are_others = known_schema_ && examples_.is_table() &&
                              !std::ranges::equal(known_schema_->targets, targets, {}, key, key);
      return !is_own_ || (known_scaling_.size() == targets.size() && !are_others);
    }
    const Categories known(known_classes_);
    const bool are_known = std::ranges::all_of(
        examples_.classes, [&](const std::string& name) { return known.find(name).has_value(); });
    return is_own_ ? are_known : !examples_.pictures;
  }

  // Of one batch of the size that the graph states, or else of one example.
  TensorType settle_input() {
    const ValueInfo& input = design_.model.graph.inputs[0];
    Shape shape = examples_.inputs.shape();
    if (examples_.pictures) {
      shape = examples_.pictures->shape(examples_.pictures->size);
    } else {
      examples_.inputs =
          examples_.inputs.cast(is_floating(input.dtype) ? DType::float32 : input.dtype);
    }
    const std::vector<Dimension> stated =
        input.dimensions.value_or(std::vector<Dimension>(shape.size()));
    shape[0] = stated.empty() ? 1 : std::max<int64_t>(stated[0].size, 1);
    if (!std::ranges::equal(stated, shape, [](const Dimension& dimension, int64_t size) {
          return !dimension.known() || dimension.size == size;
        })) {
      throw InputError("input \"{}\" is {}, but an example is {}; give data that suits the model",
                       input.name, input.describe(), shape_text({shape.begin() + 1, shape.end()}));
    }
    if (examples_.is_table() && !known_schema_) {
      const auto has_categories = [](const auto& feature) { return !feature.categories.empty(); };
      const std::span values(examples_.inputs.data<float>(), examples_.inputs.size());
      if (std::ranges::any_of(examples_.schema.features, has_categories) ||
          !is_floating(input.dtype) ||
          std::ranges::any_of(values, [](float value) { return std::isnan(value); })) {
        throw InputError("a model that runoff did not train takes a table of numbers without gaps");
      }
    }
    return {input.dtype, shape};
  }

  void choose_weights(bool keeps_head) {
    const std::vector<WeightedLayer> layers = weighted_layers(design_.model.graph);
    const size_t most = keeps_head && !layers.empty() ? layers.size() - 1 : layers.size();
    const size_t frozen = std::min(count_frozen(layers, options_.freeze), most);
    for (const WeightedLayer& layer : std::span(layers).subspan(frozen)) {
      std::ranges::copy(layer.parameters, std::back_inserter(design_.parameters));
      // A part of a batch is too small to go by.
      if (design_.fixed_batch == 0) {
        std::ranges::copy(layer.statistics, std::back_inserter(design_.statistics));
      }
    }
    design_.description =
        text("{}, {} with {} frozen, and {}", Path(options_.base).filename().string(),
             counted(std::ssize(layers), "layer"), frozen == 0 ? "none" : std::to_string(frozen),
             keeps_head ? "its own head" : "a new head");
  }

  // Pictures then arrive as floats from 0 to 1.
  void declare_input(Draft& draft, const TensorType& example) const {
    Graph& graph = draft.model().graph;
    const std::string name = graph.inputs[0].name;
    graph.inputs[0] = batched_value(name, examples_.pictures ? DType::float32 : example.dtype,
                                    {example.shape.begin() + 1, example.shape.end()});
    if (design_.fixed_batch > 0) {
      graph.inputs[0].dimensions->front() = {design_.fixed_batch};
    }
    if (!examples_.pictures) {
      return;
    }
    const ImageSteps& steps = examples_.pictures->steps;
    std::vector<double> mean = steps.mean;
    std::vector<double> deviation = steps.deviation;
    for (size_t channel = 0; channel < mean.size(); ++channel) {
      mean[channel] /= steps.white;
      deviation[channel] /= steps.white;
    }
    std::vector<Node> nodes = std::exchange(graph.nodes, {});
    std::string value = name;
    const int64_t channels = std::ssize(mean);
    if (std::ranges::count(mean, 0.0) != channels ||
        std::ranges::count(deviation, 1.0) != channels) {
      const Shape shape =
          steps.layout == ImageLayout::nhwc ? Shape{channels} : Shape{1, channels, 1, 1};
      value = add_scaling(draft, value, shape, mean, deviation);
    }
    if (!is_floating(example.dtype)) {
      value = draft.node("Floor", {draft.node("Add", {value, draft.number(0.5)})});
    }
    value = example.dtype == DType::float32 ? value : draft.cast(value, example.dtype);
    for (Node& node : nodes) {
      std::ranges::replace(node.inputs, name, value);
      graph.nodes.push_back(std::move(node));
    }
  }

  void add_head(Draft& draft, const Flow& features) {
    if (features.shape.empty() || features.shape.size() > 3) {
      throw InputError(
          "a head cannot read \"{}\", of which an example is {}; name another tensor "
          "with --features",
          features.name, shape_text(features.shape));
    }
    design_.width = score_width(examples_, options_);
    const std::string layers =
        text("{}{}dense:{}", features.shape.size() > 1 ? "globalpool," : "",
             options_.dropout > 0 ? text("dropout:{},", options_.dropout) : "", design_.width);
    design_.scores = add_layers(draft, features, layers).name;
    // Random scores would send noise through the layers that are trained already.
    for (const std::string& name : draft.parameters) {
      StoredTensor& stored = design_.model.graph.weights.at(name);
      stored = StoredTensor::of(Tensor(DType::float32, stored.type.shape));
    }
  }

  void keep_head(Draft& draft, Flow scores, DType dtype) {
    design_.width = element_count(scores.shape);
    if (examples_.classes.empty()) {
      if (design_.width != examples_.targets.shape()[1]) {
        throw InputError("the model gives {} for an example, and there are {}; use --head new",
                         counted(design_.width, "number"),
                         counted(examples_.targets.shape()[1], "target"));
      }
      for (size_t index = 0;
           index < std::min(known_scaling_.size(), examples_.schema.targets.size()); ++index) {
        examples_.schema.targets[index].mean = known_scaling_[index].mean;
        examples_.schema.targets[index].scale = known_scaling_[index].scale;
      }
    } else {
      std::vector<std::string> classes = known_classes_;
      if (std::ssize(classes) != std::max<int64_t>(design_.width, 2)) {
        classes.clear();
        for (int64_t index = 0; index < std::max<int64_t>(design_.width, 2); ++index) {
          classes.push_back(std::to_string(index));
        }
      }
      // Names that the model does not state are its classes in sorted order.
      if (known_classes_.empty() && classes.size() == examples_.classes.size()) {
        classes = examples_.classes;
      }
      renumber_classes(examples_, classes);
    }
    scores.name = dtype == DType::float32 ? scores.name : draft.cast(scores.name, DType::float32);
    design_.scores = scores.shape.size() == 1 ? scores.name : draft.node("Flatten", {scores.name});
    finish_design(design_, draft, examples_);
  }

  Examples& examples_;
  const TrainOptions& options_;
  Progress& progress_;
  std::vector<std::string> known_classes_;
  std::shared_ptr<const TableSchema> known_schema_;
  std::vector<TableSchema::Target> known_scaling_;
  bool is_own_;
  Design design_;
};

}  // namespace

Design design_from(Model base, Examples& examples, const Split& split, const TrainOptions& options,
                   Progress& progress) {
  return Tuner(std::move(base), examples, options, progress).design(split);
}

}  // namespace runoff::training
