#include <gmock/gmock.h>

#include "base/random.h"
#include "sources/hub_processing.h"
#include "workload/settings_file.h"

namespace runoff {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Files = std::map<std::string, std::string>;

constexpr const char* pooled_modules = R"([{"path": "", "type": "models.Transformer"},
                                           {"path": "pool", "type": "models.Pooling"}])";

HubProcessing translate(const Files& files) {
  return read_hub_processing([&](const std::string& name, size_t /*limit*/) {
    return files.contains(name) ? std::optional(files.at(name)) : std::nullopt;
  });
}

Processing steps_of(const Files& files) {
  return resolve_processing({.metadata = to_metadata(translate(files).own)}, {});
}

Files model(const std::string& architecture, const std::string& more = "") {
  return {{"config.json", text(R"({{"architectures": ["{}"]{}}})", architecture, more)}};
}

TEST(HubProcessing, TakesTheTaskFromTheArchitecture) {
  EXPECT_EQ(steps_of(model("DeiTForImageClassificationWithTeacher")).task, Task::classify);
  EXPECT_EQ(steps_of(model("SegformerForSemanticSegmentation")).task, Task::segment);
  EXPECT_EQ(steps_of(model("BertModel")).task, Task::embed);
  EXPECT_EQ(steps_of(model("GPT2LMHeadModel")).task, Task::none);
  EXPECT_EQ(steps_of(model("CLIPModel", R"(, "vision_config": {})")).task, Task::none);
  EXPECT_EQ(steps_of(model("BertForSequenceClassification", R"(, "id2label": {"0": "x"})")).task,
            Task::none);
}

TEST(HubProcessing, ScoresAsTheModelWasTrained) {
  const auto scores = [](const std::string& architecture, const std::string& more) {
    return steps_of(model(architecture, more)).outputs.scores;
  };
  EXPECT_EQ(scores("DetrForObjectDetection", R"(, "model_type": "detr")"), Scores::softmax);
  EXPECT_EQ(scores("RTDetrForObjectDetection", R"(, "model_type": "rt_detr")"), Scores::sigmoid);
  EXPECT_EQ(
      scores("BertForSequenceClassification", R"(, "problem_type": "multi_label_classification")"),
      Scores::sigmoid);
}

TEST(HubProcessing, OrdersClassesByNumberAndIgnoresPlaceholders) {
  const auto classes = [](const std::string& labels) {
    return steps_of(model("X", R"(, "id2label": )" + labels)).classes;
  };
  const std::vector<std::string> names = classes(R"({"10": "NaN", "2": "two"})");
  ASSERT_EQ(names.size(), 11);
  EXPECT_THAT((std::vector{names[2], names[3], names[10]}), ElementsAre("two", "class 3", "NaN"));
  EXPECT_THAT(classes(R"({"0": "LABEL_0", "1": "LABEL_1"}, "limit": -Infinity)"), IsEmpty());
  EXPECT_THAT(classes(R"({"0": "a\"b"}, "limit": Infinity)"), ElementsAre("a\"b"));
}

TEST(HubProcessing, FollowsSentenceTransformers) {
  Files files = model("MPNetForMaskedLM", R"(, "model_type": "mpnet", "vocab_size": 9,
                                             "max_position_embeddings": 514)");
  files["tokenizer_config.json"] = R"({"model_max_length": 1000000000000000019884624838656})";
  EXPECT_EQ(steps_of(files).text.max_tokens, 512);
  EXPECT_FALSE(translate(files).without_head);

  files["modules.json"] = pooled_modules;
  files["pool/config.json"] =
      R"({"pooling_mode_cls_token": true, "pooling_mode_max_tokens": false})";
  files["sentence_bert_config.json"] = R"({"max_seq_length": 384})";
  const Processing steps = steps_of(files);
  EXPECT_EQ(steps.task, Task::embed);
  EXPECT_EQ(steps.outputs.pooling, Pooling::first);
  EXPECT_FALSE(steps.outputs.unit_length);
  EXPECT_EQ(steps.text.max_tokens, 384);
  EXPECT_TRUE(translate(files).without_head);
  EXPECT_THAT(translate(files).own.warnings, IsEmpty());

  files["pool/config.json"] = R"({"pooling_mode": "lasttoken"})";
  EXPECT_EQ(steps_of(files).outputs.pooling, Pooling::last);
}

TEST(HubProcessing, WarnsOfWhatItCannotFollow) {
  const auto processor = [](const std::string& more) {
    return Files{{"preprocessor_config.json",
                  R"({"image_processor_type": "ViTImageProcessor", )" + more + "}"}};
  };
  const std::vector<std::pair<Files, const char*>> cases = {
      {processor(R"("do_solarize": true)"), "do_solarize"},
      {processor(R"("do_resize": false)"), "each picture's size"},
      {processor(R"("resample": 5)"), "filter number 5"},
      {processor(R"("size": {"max_height": 9})"), "kind of size"},
      {processor(R"("do_center_crop": true, "crop_size": 200)"), "stretch before its crop"},
      {processor(R"("image_std": 0)"), "std takes"},
      {processor(R"("do_normalize": "yes")"), "preprocessor_config.json holds a value"},
      {{{"preprocessor_config.json", R"({"image_processor_type": "Odd", "size": 8})"}}, "Odd"},
      {{{"config.json", "<html>"}}, "not a JSON object"},
      {{{"config.json", std::string(100'000, '[')}}, "nests deeper"},
      {model("X", R"(, "id2label": {"99999999999": "a"})"), "numbers a class"},
      {model("BertModel"), "--pooling"},
      {model("OwlViTForObjectDetection"), "raw outputs"},
      {{{"modules.json", pooled_modules}, {"pool/config.json", R"({"pooling_mode": "odd"})"}},
       "odd"},
      {{{"modules.json", R"([{"path": "p", "type": "Pooling"}, {"type": "a.Dense"}])"}}, "Dense"},
      {{{"modules.json", R"([{"path": "../p", "type": "Pooling"}])"}}, "outside the repository"}};
  for (const auto& [files, words] : cases) {
    EXPECT_THAT(translate(files).own.warnings, Contains(HasSubstr(words)));
    EXPECT_NO_THROW(steps_of(files)) << words;
  }
}

TEST(SettingsToml, IsReadBackAsItWasWritten) {
  const std::vector<std::string> pieces = {"\"", "\\", "\n", "'",   "#", ".",    ",", "=",  "]",
                                           "0",  "7",  "-",  "e+9", "é", "true", " ", "nan"};
  Random random(2);
  const auto word = [&] {
    std::string letters;
    for (int64_t count = random.between(0, 3); count > 0; --count) {
      letters += pieces[random.between(0, std::ssize(pieces) - 1)];
    }
    return letters;
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const SettingValues written = {
        {"classes", {word()}}, {"mean", {word(), word()}}, {word(), {word()}}};
    SettingValues read;
    for (const Setting& setting : parse_settings(settings_toml(written), "settings")) {
      read[setting.key] = setting.values;
      ASSERT_TRUE(setting.key != "classes" || setting.is_list);
    }
    ASSERT_EQ(read, written);
  }
}

}  // namespace
}  // namespace runoff
