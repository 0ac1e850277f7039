#include "workload/settings.h"

#include <algorithm>
#include <cmath>

#include "workload/setting_values.h"
#include "workload/settings_file.h"
#include "workload/shape_spec.h"
#include "workload/sheets/schema.h"

namespace runoff {
namespace {

constexpr int64_t max_side = 1 << 16;
constexpr int64_t max_count = 1'000'000;
constexpr double max_value = 1e9;
constexpr size_t max_channels = 4;

// Each in the order of its enumeration.
constexpr std::array task_names{"none", "classify", "detect", "segment", "embed"};
constexpr std::array resize_names{"stretch", "crop", "letterbox", "shortest"};
constexpr std::array filter_names{"nearest", "bilinear", "bicubic", "lanczos"};
constexpr std::array layout_names{"auto", "nchw", "nhwc"};
constexpr std::array scores_names{"auto", "softmax", "sigmoid", "none"};
constexpr std::array box_names{"auto", "yolo", "yolov5", "corners", "detr"};
constexpr std::array pooling_names{"mean", "first", "last", "max"};
constexpr std::array truth_names{"false", "true"};
constexpr std::array rounding_names{"even", "down"};
constexpr std::array order_names{"rgb", "bgr"};

std::vector<double> per_channel(const Setting& setting, bool positive) {
  std::vector<double> values;
  const std::vector<std::string> parts = split(join(setting.values, ","), ',');
  for (const std::string& part : parts) {
    const std::optional<double> value = finite_number(part);
    if (!value || std::abs(*value) > max_value || (positive && *value < 1 / max_value) ||
        parts.size() > max_channels) {
      refuse(setting, text("one {}number, or one for each channel", positive ? "positive " : ""));
    }
    values.push_back(*value);
  }
  return values;
}

ImageSize image_size(const Setting& setting) {
  Shape sides;
  for (const std::string& part : split(lower(join(setting.values, "x")), 'x')) {
    sides.push_back(parse_integer(trim(part)).value_or(0));
  }
  if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) < 1 ||
      std::ranges::max(sides) > max_side) {
    refuse(setting, text("a side or HEIGHTxWIDTH, from 1 to {}", max_side));
  }
  return {sides.front(), sides.back()};
}

std::string named_file(const Setting& setting) {
  if (!setting.folder) {
    throw InputError("{} names a file, which a model's own settings may not", setting.origin);
  }
  return read_text_file(*setting.folder / word(setting));
}

std::vector<std::string> class_names(const Setting& setting) {
  if (setting.is_list) {
    return setting.values;
  }
  std::vector<std::string> lines = split(named_file(setting), '\n');
  std::ranges::transform(lines, lines.begin(), trim);
  while (!lines.empty() && lines.back().empty()) {
    lines.pop_back();
  }
  return lines;
}

using S = const Setting&;
using P = Processing&;

constexpr auto kinds = std::to_array<SettingKind>({
    {"task", "TASK", "classify, detect, segment, embed or none",
     [](S s, P p) { choose(s, task_names, p.task); }},
    {"classes", "FILE", "The names of the classes, one on each line",
     [](S s, P p) { p.classes = class_names(s); }},
    {"size", "HxW", "What pictures are resized to, if the model leaves it open",
     [](S s, P p) { p.image.size = image_size(s); }},
    {"resize", "HOW", "stretch, crop, letterbox or shortest",
     [](S s, P p) { choose(s, resize_names, p.image.resize); }},
    {"crop_fraction", "SHARE", "How much of the resized picture a crop keeps",
     [](S s, P p) { p.image.crop_fraction = number(s, 0.1, 1); }},
    {"crop_rounding", "HOW", "Of a crop's place: even as torchvision, or down as transformers",
     [](S s, P p) { choose(s, rounding_names, p.image.crop_rounds_down); }},
    {"longest_side", "N", "The limit for `shortest`; 0 is none",
     [](S s, P p) { p.image.longest_side = integer(s, 0, max_side); }},
    {"filter", "NAME", "nearest, bilinear, bicubic or lanczos",
     [](S s, P p) { choose(s, filter_names, p.image.filter); }},
    {"antialias", "BOOL", "true resizes as Pillow does, false as OpenCV",
     [](S s, P p) { choose(s, truth_names, p.image.antialias); }},
    {"pad", "GREY", "Round a letterbox, from 0 to 255",
     [](S s, P p) { p.image.pad = number(s, 0, 255); }},
    {"white", "VALUE", "What the brightest pixel becomes before --mean: 1 or 255, say",
     [](S s, P p) { p.image.white = number(s, 1 / max_value, max_value); }},
    {"mean", "R,G,B", "Subtracted from each channel",
     [](S s, P p) { p.image.mean = per_channel(s, false); }},
    {"std", "R,G,B", "Then divides each channel",
     [](S s, P p) { p.image.deviation = per_channel(s, true); }},
    {"channel_order", "ORDER", "rgb or bgr", [](S s, P p) { choose(s, order_names, p.image.bgr); }},
    {"layout", "LAYOUT", "auto, nchw or nhwc",
     [](S s, P p) { choose(s, layout_names, p.image.layout); }},
    {"tokenizer", "FILE", "A Hugging Face tokenizer.json, for text",
     [](S s, P p) { p.text.tokenizer = named_file(s); }},
    {"max_tokens", "N", "Longer lines of text are cut off",
     [](S s, P p) { p.text.max_tokens = integer(s, 1, max_count); }},
    {"output_name", "NAME", "The output that predictions come from",
     [](S s, P p) { p.outputs.output = word(s); }},
    {"scores", "HOW", "From the output to scores: auto, softmax, sigmoid or none",
     [](S s, P p) { choose(s, scores_names, p.outputs.scores); }},
    {"top_k", "N", "The classes in a prediction",
     [](S s, P p) { p.outputs.top_k = integer(s, 1, max_count); }},
    {"boxes", "FORMAT", "auto, yolo, yolov5, corners or detr",
     [](S s, P p) { choose(s, box_names, p.outputs.boxes); }},
    {"confidence", "SCORE", "The least score of a box, or of a pixel in a one-channel mask",
     [](S s, P p) { p.outputs.confidence = number(s, 0, 1); }},
    {"overlap", "IOU", "A box that overlaps a better one by more is dropped",
     [](S s, P p) { p.outputs.overlap = number(s, 0, 1); }},
    {"max_boxes", "N", "For each picture",
     [](S s, P p) { p.outputs.max_boxes = integer(s, 1, max_count); }},
    {"pooling", "HOW", "Over an embedding's tokens: mean, first, last or max",
     [](S s, P p) { choose(s, pooling_names, p.outputs.pooling); }},
    {"unit_length", "BOOL", "Whether an embedding is scaled to length 1",
     [](S s, P p) { choose(s, truth_names, p.outputs.unit_length); }},
});

void apply_all(const Settings& settings, Processing& processing) {
  for (const Setting& setting : settings) {
    const auto* kind = std::ranges::find(kinds, setting.key, &SettingKind::key);
    // A model from a later release may hold more. A user's file has been checked.
    if (kind != kinds.end()) {
      kind->apply(setting, processing);
    }
  }
}

// DETR gives its boxes in an output of their own.
bool has_separate_boxes(const Graph& graph) {
  return graph.outputs.size() > 1 &&
         std::ranges::any_of(graph.outputs, [](const ValueInfo& output) {
           return output.dimensions && output.dimensions->size() == 3 &&
                  output.dimensions->back().size == 4;
         });
}

// Its values cannot tell: a logit may lie between 0 and 1 too.
bool ends_in_sigmoid(const Graph& graph, std::string name) {
  constexpr auto rearranging =
      std::to_array<std::string_view>({"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze",
                                       "Transpose", "Cast", "QuantizeLinear", "DequantizeLinear"});
  for (const ValueInfo& output : graph.outputs) {
    if (name.empty() && is_floating(output.dtype)) {
      name = output.name;
    }
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!node->inputs.empty() && !node->outputs.empty() && node->outputs[0] == name) {
      if (std::ranges::count(rearranging, node->op_type) == 0) {
        return node->op_type == "Sigmoid" || node->op_type == "QLinearSigmoid";
      }
      name = node->inputs[0];
    }
  }
  return false;
}

Processing defaults_for(Task task, BoxFormat boxes, const Graph& graph) {
  constexpr double usual_crop_fraction = 0.875;
  constexpr int64_t detr_side = 800;
  constexpr int64_t detr_longest_side = 1333;
  constexpr int64_t yolo_side = 640;
  constexpr double yolo_confidence = 0.25;

  Processing processing{.task = task};
  ImageSteps& image = processing.image;
  const bool is_detr =
      boxes == BoxFormat::detr || (boxes == BoxFormat::automatic && has_separate_boxes(graph));
  if (task == Task::detect && !is_detr) {
    image.size = {yolo_side, yolo_side};
    image.resize = Resize::letterbox;
    image.antialias = false;
    processing.outputs.confidence = yolo_confidence;
  } else if (task != Task::none) {
    // ImageNet's.
    image.mean = {0.485, 0.456, 0.406};
    image.deviation = {0.229, 0.224, 0.225};
  }
  if (task == Task::detect && is_detr) {
    image.size = {detr_side, detr_side};
    image.resize = Resize::shortest;
    image.longest_side = detr_longest_side;
    processing.outputs.boxes = BoxFormat::detr;
  } else if (task == Task::classify || task == Task::embed) {
    image.resize = Resize::crop;
    image.crop_fraction = usual_crop_fraction;
  }
  return processing;
}

bool sets(const Settings& settings, const char* key) {
  return std::ranges::count(settings, key, &Setting::key) != 0;
}

template <class Choice>
std::string name_of(Choice choice, std::span<const char* const> names) {
  return names[static_cast<size_t>(choice)];
}

std::string numbers_text(const std::vector<double>& values) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const double value : values) {
    parts.push_back(text("{}", value));
  }
  return join(parts, ",");
}

void describe_image(const ImageSteps& image, std::map<std::string, std::string>& steps) {
  steps.insert({{"resize", name_of(image.resize, resize_names)},
                {"filter", name_of(image.filter, filter_names)},
                {"antialias", name_of(image.antialias, truth_names)},
                {"white", text("{}", image.white)},
                {"mean", numbers_text(image.mean)},
                {"std", numbers_text(image.deviation)},
                {"channel_order", name_of(image.bgr, order_names)},
                {"layout", name_of(image.layout, layout_names)}});
  if (image.resize == Resize::crop) {
    steps["crop_fraction"] = text("{}", image.crop_fraction);
    steps["crop_rounding"] = name_of(image.crop_rounds_down, rounding_names);
  } else if (image.resize == Resize::letterbox) {
    steps["pad"] = text("{}", image.pad);
  } else if (image.resize == Resize::shortest) {
    steps["longest_side"] = text("{}", image.longest_side);
  }
  if (image.size) {
    steps["size"] = text("{}x{}", image.size->height, image.size->width);
  }
}

}  // namespace

const char* task_name(Task task) {
  return task_names.at(static_cast<size_t>(task));
}

std::span<const SettingKind> setting_kinds() {
  return kinds;
}

std::span<const SettingKind> picture_setting_kinds() {
  const auto place = [](std::string_view key) {
    return std::ranges::find(kinds, key, &SettingKind::key);
  };
  return {place("size"), place("tokenizer")};
}

Processing resolve_processing(const Model& model, const Settings& users) {
  Settings all = model_settings(model);
  all.insert(all.end(), users.begin(), users.end());
  // The defaults depend on what is chosen.
  Processing chosen;
  apply_all(all, chosen);
  Processing processing = defaults_for(chosen.task, chosen.outputs.boxes, model.graph);
  if (const auto found = model.metadata.find(tokenizer_metadata_key);
      found != model.metadata.end()) {
    processing.text.tokenizer = found->second;
  }
  processing.table = schema_of(model);
  processing.has_image_settings = sets(all, "mean") || sets(all, "white") || sets(all, "std");
  // ImageNet's figures only make sense together.
  if (processing.has_image_settings) {
    processing.image.mean = {0};
    processing.image.deviation = {1};
  }
  apply_all(all, processing);
  if (processing.task == Task::classify && processing.outputs.scores == Scores::automatic &&
      ends_in_sigmoid(model.graph, processing.outputs.output)) {
    processing.outputs.scores = Scores::none;
  }
  processing.asked_for = sets(users, "task");
  return processing;
}

std::map<std::string, std::string> describe_processing(const Processing& processing,
                                                       bool pictures) {
  std::map<std::string, std::string> steps;
  if (pictures) {
    describe_image(processing.image, steps);
  } else if (processing.text.max_tokens) {
    steps["max_tokens"] = text("{}", *processing.text.max_tokens);
  }
  const OutputSteps& outputs = processing.outputs;
  if (processing.task == Task::embed) {
    steps.insert({{"pooling", name_of(outputs.pooling, pooling_names)},
                  {"unit_length", name_of(outputs.unit_length, truth_names)}});
  } else if (processing.task != Task::none) {
    steps["scores"] = name_of(outputs.scores, scores_names);
    steps.insert(processing.task == Task::classify
                     ? std::pair("top_k", text("{}", outputs.top_k))
                     : std::pair("confidence", text("{}", outputs.confidence)));
  }
  if (processing.task == Task::detect) {
    steps.insert({{"boxes", name_of(outputs.boxes, box_names)},
                  {"overlap", text("{}", outputs.overlap)},
                  {"max_boxes", text("{}", outputs.max_boxes)}});
  }
  if (processing.task != Task::none && !outputs.output.empty()) {
    steps["output_name"] = outputs.output;
  }
  return steps;
}

}  // namespace runoff
