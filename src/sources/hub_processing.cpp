#include "sources/hub_processing.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sources/hub_name.h"
#include "sources/image_processor.h"
#include "workload/settings_file.h"

namespace runoff {
namespace {

using Json = nlohmann::json;
using Words = std::initializer_list<std::string_view>;

constexpr int64_t max_classes = 200'000;
// A tokenizer that has no limit states 1e30.
constexpr double most_tokens = 1e6;

bool is_one_of(std::string_view word, Words words) {
  return std::ranges::count(words, word) != 0;
}

class Translator {
 public:
  explicit Translator(const ReadHubFile& read) : read_(read) {}

  HubProcessing translate() {
    attempt("task", [&] {
      config_ = file("config.json");
      model_type_ = stated<std::string>(config_, "model_type").value_or("");
      choose_task();
    });
    attempt("classes", [&] { name_classes(); });
    attempt("steps for pictures", [&] { add_picture_steps(); });
    attempt("tokenizer", [&] { add_tokenizer(); });
    attempt("pooling", [&] { add_pooling(); });
    return result_;
  }

 private:
  void attempt(const char* part, const std::function<void()>& step) {
    std::string cause;
    try {
      return step();
    } catch (const InputError& error) {
      cause = error.what();
    } catch (const Json::exception& error) {
      cause = text("{} holds a value of the wrong kind ({})", last_file_, error.what());
    }
    warn(text("The repository's {} could not be read, so defaults may stand in: {}.", part,
              one_line(cause, longest_cause)));
  }

  // Null if it is absent.
  Json file(const std::string& name) {
    const std::optional<std::string> content = read_(name, max_hub_config_bytes);
    if (!content) {
      return {};
    }
    last_file_ = name;
    const auto shallow = [&](int depth, auto /*event*/, Json& /*value*/) {
      if (depth > max_hub_config_depth) {
        throw InputError("{} nests deeper than the limit of {}", name, max_hub_config_depth);
      }
      return true;
    };
    Json json = Json::parse(without_infinities(*content), shallow, false);
    if (!json.is_structured()) {
      throw InputError("{} is not a JSON object", name);
    }
    return json;
  }

  // Python writes these words as values, though JSON has none for them.
  static std::string without_infinities(std::string_view content) {
    if (!contains(content, "NaN") && !contains(content, "Infinity")) {
      return std::string(content);
    }
    std::string json;
    bool in_string = false;
    while (!content.empty()) {
      const Words words = {"NaN", "Infinity", "-Infinity"};
      const auto* word = std::ranges::find_if(
          words, [&](std::string_view each) { return !in_string && content.starts_with(each); });
      const std::string_view taken =
          word != words.end() ? *word : content.substr(0, content[0] == '\\' ? 2 : 1);
      in_string = in_string != (taken == "\"");
      json += word != words.end() ? "null" : taken;
      content.remove_prefix(taken.size());
    }
    return json;
  }

  void set(const char* key, std::string value) { result_.own.settings[key] = {std::move(value)}; }
  void warn(std::string warning) { result_.own.warnings.push_back(std::move(warning)); }

  bool has_task(const char* task) const {
    const auto found = result_.own.settings.find("task");
    return found != result_.own.settings.end() && found->second[0] == task;
  }

  void choose_task() {
    const auto names = stated<std::vector<std::string>>(config_, "architectures");
    const std::string name = names && !names->empty() ? names->front() : "";
    if (contains(name, "ForImageClassification") || name.ends_with("ForSequenceClassification")) {
      choose_scores();
    } else if (name.ends_with("ForObjectDetection")) {
      choose_boxes();
    } else if (name.ends_with("ForSemanticSegmentation")) {
      set("task", "segment");
    } else if (name.ends_with("Model") && !name.ends_with("HeadModel") &&
               !config_.contains("vision_config") &&
               !stated<bool>(config_, "is_encoder_decoder").value_or(false)) {
      set("task", "embed");
    }
  }

  void choose_scores() {
    const std::string problem = stated<std::string>(config_, "problem_type").value_or("");
    // One value is a measure, such as a reranker's, and no choice among classes.
    if (problem != "regression" && config_.value("id2label", Json()).size() != 1) {
      set("task", "classify");
      set("scores", problem == "multi_label_classification" ? "sigmoid" : "softmax");
    }
  }

  void choose_boxes() {
    const bool has_softmax = is_one_of(model_type_, {"detr", "table-transformer", "yolos"}) ||
                             !stated<bool>(config_, "use_focal_loss").value_or(true);
    if (!has_softmax && !is_one_of(model_type_, {"conditional_detr", "d_fine", "dab-detr",
                                                 "deformable_detr", "rt_detr", "rt_detr_v2"})) {
      return warn(text("The boxes of a {} model are left as raw outputs; --task detect tries them.",
                       one_line(model_type_, longest_name)));
    }
    set("task", "detect");
    set("boxes", "detr");
    set("scores", has_softmax ? "softmax" : "sigmoid");
  }

  void name_classes() {
    const auto labels = stated<std::map<std::string, std::string>>(config_, "id2label");
    if (!labels) {
      return;
    }
    std::vector<std::string> names;
    bool any_meaning = false;
    for (const auto& [key, name] : *labels) {
      const int64_t index = parse_integer(key).value_or(-1);
      if (index < 0 || index >= max_classes) {
        throw InputError("config.json numbers a class \"{}\", outside 0 to {}",
                         one_line(key, longest_name), max_classes - 1);
      }
      while (std::ssize(names) <= index) {
        names.push_back(text("class {}", names.size()));
      }
      names[index] = name;
      any_meaning = any_meaning || name != "LABEL_" + key;
    }
    if (any_meaning) {
      result_.own.settings["classes"] = names;
    }
  }

  void add_picture_steps() {
    Json processor =
        stated<Json>(file("processor_config.json"), "image_processor").value_or(Json());
    if (processor.is_null()) {
      processor = file("preprocessor_config.json");
    }
    // Audio has its steps in a file of the same name.
    if (processor.is_object() && !processor.contains("sampling_rate")) {
      result_.own.add(translate_image_processor(processor, model_type_));
    }
  }

  void add_tokenizer() {
    const Json options = file("tokenizer_config.json");
    result_.own.tokenizer = read_("tokenizer.json", max_text_file_bytes).value_or("");
    result_.takes_text =
        !result_.own.tokenizer.empty() || options.is_object() || config_.contains("vocab_size");
    if (!result_.takes_text) {
      return;
    }
    double limit = stated<double>(options, "model_max_length").value_or(most_tokens);
    for (const char* key : {"max_position_embeddings", "n_positions"}) {
      // These count positions from past the padding's index.
      const int unused = contains(model_type_, "roberta") || model_type_ == "mpnet" ? 2 : 0;
      const double positions = stated<double>(config_, key).value_or(0) - unused;
      limit = positions > 0 ? std::min(limit, positions) : limit;
    }
    if (limit < most_tokens) {
      set("max_tokens", text("{}", limit));
    }
    if (stated<std::string>(options, "truncation_side") == "left") {
      warn("transformers cuts a long text of this model at its start, and runoff at its end.");
    }
  }

  void add_pooling() {
    const Json modules = file("modules.json");
    const auto pooling = std::find_if(modules.begin(), modules.end(), [](const Json& module) {
      return kind_of(module) == "Pooling";
    });
    if (pooling == modules.end()) {
      return guess_pooling();
    }
    result_.without_head = true;
    result_.own.settings.erase("classes");
    result_.own.settings.erase("scores");
    set("task", "embed");
    set("unit_length", "false");
    const std::string folder = pooling->at("path");
    for (const Json& module : modules) {
      if (const std::string kind = kind_of(module); kind == "Normalize") {
        set("unit_length", "true");
      } else if (kind != "Pooling" && kind != "Transformer") {
        warn(text("sentence-transformers also applies a {} module, which runoff does not.",
                  one_line(kind, longest_name)));
      }
    }
    if (!stays_inside(folder)) {
      throw InputError("modules.json names a folder outside the repository");
    }
    choose_pooling(file(folder + "/config.json"));
    add_sentence_options();
  }

  static std::string kind_of(const Json& module) {
    const std::string type = module.at("type");
    return type.substr(type.rfind('.') + 1);
  }

  void guess_pooling() {
    if (!has_task("embed")) {
      return;
    }
    // Their first token is trained to stand for the picture.
    if (is_one_of(model_type_, {"deit", "dinov2", "dinov2_with_registers", "vit"})) {
      return set("pooling", "first");
    }
    warn(
        "The repository does not say how its embedding is pooled, so the mean is taken; "
        "--pooling chooses another way.");
  }

  void choose_pooling(const Json& options) {
    static const std::map<std::string, std::string> known = {
        {"cls", "first"},      {"cls_token", "first"}, {"lasttoken", "last"},  {"max", "max"},
        {"max_tokens", "max"}, {"mean", "mean"},       {"mean_tokens", "mean"}};
    constexpr std::string_view flag = "pooling_mode_";
    std::vector<std::string> modes;
    for (const auto& [key, value] : options.items()) {
      if (key == "pooling_mode") {
        modes.insert(modes.end(), value.begin(), value.end());
      } else if (key.starts_with(flag) && value == true) {
        modes.push_back(key.substr(flag.size()));
      }
    }
    if (modes.size() == 1 && known.contains(modes[0])) {
      return set("pooling", known.at(modes[0]));
    }
    warn(text("The model's pooling ({}) has no setting, so the mean is taken; see --pooling.",
              modes.empty() ? "not stated" : one_line(list_in_words(modes), longest_name)));
  }

  void add_sentence_options() {
    const Json options = file("sentence_bert_config.json");
    if (const auto length = stated<double>(options, "max_seq_length")) {
      set("max_tokens", text("{}", *length));
    }
    if (stated<bool>(options, "do_lower_case").value_or(false)) {
      warn("sentence-transformers puts this model's text into lower case first; runoff does not.");
    }
    if (stated<std::string>(file("config_sentence_transformers.json"), "default_prompt_name")) {
      warn("sentence-transformers puts a prompt before this model's text; write it on each line.");
    }
  }

  const ReadHubFile& read_;
  Json config_;
  std::string model_type_;
  // For messages.
  std::string last_file_;
  HubProcessing result_;
};

}  // namespace

HubProcessing read_hub_processing(const ReadHubFile& read) {
  HubProcessing processing = Translator(read).translate();
  drop_unusable_settings(processing.own);
  return processing;
}

}  // namespace runoff
