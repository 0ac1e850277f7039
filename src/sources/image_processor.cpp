#include "sources/image_processor.h"

#include <algorithm>
#include <array>

namespace runoff {
namespace {

using Json = nlohmann::json;

// From this size on, ConvNeXt's processor stretches a picture instead of cropping it.
constexpr double convnext_stretch_side = 384;

// A file holds only what its version of transformers knew of, and the class supplies the rest.
constexpr const char* shared_defaults = R"({
  "do_resize": true, "do_center_crop": false, "do_rescale": true, "do_normalize": true,
  "resample": 3, "image_mean": 0.5, "image_std": 0.5, "default_to_square": true})";
constexpr const char* clip_defaults = R"({
  "size": 224, "default_to_square": false, "do_center_crop": true, "crop_size": 224,
  "image_mean": [0.48145466, 0.4578275, 0.40821073],
  "image_std": [0.26862954, 0.26130258, 0.27577711]})";
constexpr const char* imagenet_defaults = R"({
  "resample": 2, "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})";
constexpr const char* detr_sizes = R"({"size": 800, "max_size": 1333, "default_to_square": false})";
constexpr const char* mobilenet_defaults = R"({
  "resample": 2, "size": 256, "default_to_square": false, "do_center_crop": true,
  "crop_size": 224})";

// The classes whose steps are known, each with its layers of defaults.
const std::map<std::string, std::vector<const char*>>& known_classes() {
  static const std::map<std::string, std::vector<const char*>> classes = {
      {"beit", {R"({"size": 224, "crop_size": 224})"}},
      {"bit", {clip_defaults}},
      {"clip", {clip_defaults}},
      {"conditionaldetr", {imagenet_defaults, detr_sizes}},
      {"convnext", {R"({"size": 384, "default_to_square": false, "crop_pct": 0.875})"}},
      {"deformabledetr", {imagenet_defaults, detr_sizes}},
      {"deit", {R"({"size": 256, "do_center_crop": true, "crop_size": 224})"}},
      {"detr", {imagenet_defaults, detr_sizes}},
      {"mobilenetv1", {mobilenet_defaults}},
      {"mobilenetv2", {mobilenet_defaults}},
      {"rtdetr", {imagenet_defaults, R"({"size": 640, "do_normalize": false})"}},
      {"segformer", {imagenet_defaults, R"({"size": 512})"}},
      {"siglip", {R"({"size": [224, 224], "default_to_square": false})"}},
      {"vit", {R"({"size": 224, "resample": 2})"}},
  };
  return classes;
}

// "convnext", of ConvNextImageProcessorFast or ConvNextFeatureExtractor.
std::string class_stem(const std::string& name) {
  std::string stem = lower(name.substr(0, std::min(name.find("ImageP"), name.find("FeatureE"))));
  std::erase(stem, '_');
  return stem;
}

struct Sides {
  double height = 0;
  double width = 0;
  double shortest = 0;
  double longest = 0;
};

Sides sides_of(const Json& size, bool number_is_square) {
  if (size.is_number()) {
    return number_is_square ? Sides{size, size} : Sides{.shortest = size};
  }
  if (size.is_array()) {
    return {size.at(0), size.at(1)};
  }
  const auto side = [&](const char* key) { return stated<double>(size, key).value_or(0); };
  return {side("height"), side("width"), side("shortest_edge"), side("longest_edge")};
}

class ImageTranslator {
 public:
  ImageTranslator(const Json& config, const std::string& model_type)
      : name_(stated<std::string>(config, "image_processor_type")
                  .value_or(
                      stated<std::string>(config, "feature_extractor_type").value_or(model_type))),
        stem_(class_stem(name_)),
        steps_(Json::parse(shared_defaults)) {
    if (known_classes().contains(stem_)) {
      for (const char* layer : known_classes().at(stem_)) {
        steps_.update(Json::parse(layer));
      }
    } else {
      steps_["do_normalize"] = config.contains("image_mean");
      result_.warnings.push_back(
          text("The image processor \"{}\" is not known, so steps that its file does not state "
               "may be missed; compare the result's `processing` with its code.",
               one_line(name_, longest_name)));
    }
    for (const auto& [key, value] : config.items()) {
      if (!value.is_null()) {
        steps_[key] = value;
      }
    }
  }

  OwnProcessing translate() {
    add_values();
    add_filter();
    add_geometry();
    name_other_steps();
    if (result_.settings.contains("resize") && result_.settings.at("resize")[0] == "crop") {
      choose("crop_rounding", "down");
    }
    return result_;
  }

 private:
  void set(const char* key, const std::vector<double>& numbers) {
    std::vector<std::string>& values = result_.settings[key] = {};
    for (const double number : numbers) {
      values.push_back(text("{}", number));
    }
  }

  void choose(const char* key, const char* word) { result_.settings[key] = {word}; }

  void lacks(const std::string& step) {
    result_.warnings.push_back(
        text("The image processor's {} has no exact setting, so pictures are prepared differently.",
             step));
  }

  std::vector<double> numbers(const char* key) const {
    return {steps_.at(key).begin(), steps_.at(key).end()};
  }

  void add_values() {
    constexpr double brightest = 255;
    const double factor =
        steps_.at("do_rescale") ? steps_.value("rescale_factor", 1 / brightest) : 1;
    set("white", {factor * brightest});
    const bool normalises = steps_.at("do_normalize");
    set("mean", normalises ? numbers("image_mean") : std::vector{0.0});
    set("std", normalises ? numbers("image_std") : std::vector{1.0});
  }

  void add_filter() {
    // By Pillow's numbers.
    constexpr std::array filters{"nearest", "lanczos", "bilinear", "bicubic"};
    const double number = steps_.at("resample");
    const bool is_known = number >= 0 && number < filters.size();
    choose("filter", is_known ? filters.at(static_cast<size_t>(number)) : "bilinear");
    choose("antialias", "true");
    if (!is_known) {
      lacks(text("filter number {}", number));
    }
  }

  void add_geometry() {
    const bool resizes = steps_.at("do_resize");
    Sides size = sides_of(steps_.value("size", Json()), steps_.at("default_to_square"));
    if (steps_.contains("max_size") && steps_.at("size").is_number()) {
      size.longest = steps_.at("max_size");
    }
    if (!resizes || (size.shortest == 0 && size.height == 0)) {
      lacks(resizes ? "kind of size" : "keeping of each picture's size");
    } else if (stem_ == "convnext") {
      const bool crops = size.shortest < convnext_stretch_side;
      choose("resize", crops ? "crop" : "stretch");
      set("size", {size.shortest});
      set("crop_fraction", numbers("crop_pct"));
    } else if (steps_.at("do_center_crop")) {
      add_crop(size, sides_of(steps_.at("crop_size"), true));
    } else if (size.shortest > 0) {
      choose("resize", "shortest");
      set("size", {size.shortest});
      set("longest_side", {size.longest});
    } else {
      choose("resize", "stretch");
      set("size", {size.height, size.width});
    }
  }

  void add_crop(const Sides& size, const Sides& crop) {
    set("size", {crop.height, crop.width});
    if (size.height == crop.height && size.width == crop.width) {
      return choose("resize", "stretch");
    }
    const double resized = size.shortest > 0 ? size.shortest : size.height;
    choose("resize", "crop");
    set("crop_fraction", {std::min(crop.height / resized, 1.0)});
    if (size.shortest == 0) {
      lacks("stretch before its crop");
    } else if (crop.height != crop.width || crop.height > resized || size.longest > 0) {
      lacks(text("crop to {}x{}", crop.height, crop.width));
    }
  }

  void name_other_steps() {
    // Done above, done to every picture, or done only to annotations and within batches.
    constexpr std::array settled{"do_center_crop", "do_convert_annotations", "do_convert_rgb",
                                 "do_normalize",   "do_reduce_labels",       "do_rescale",
                                 "do_resize"};
    constexpr std::array others{"include_top", "keep_aspect_ratio", "pad_size", "rescale_offset",
                                "size_divisor"};
    for (const auto& [key, value] : steps_.items()) {
      const bool is_step = key.starts_with("do_") ? std::ranges::count(settled, key) == 0
                                                  : std::ranges::count(others, key) != 0;
      const bool pads_batches = key == "do_pad" && known_classes().contains(stem_);
      if (key == "do_flip_channel_order" && value == true) {
        choose("channel_order", "bgr");
      } else if (is_step && !pads_batches && value != false) {
        lacks(one_line(key, longest_name));
      }
    }
  }

  std::string name_;
  std::string stem_;
  Json steps_;
  OwnProcessing result_;
};

}  // namespace

OwnProcessing translate_image_processor(const Json& config, const std::string& model_type) {
  return ImageTranslator(config, model_type).translate();
}

}  // namespace runoff
