#include "training/options.h"

#include <algorithm>

#include "base/units.h"
#include "engine/thread_pool.h"
#include "runtimes/device.h"
#include "workload/setting_values.h"

namespace runoff::training {
namespace {

constexpr int64_t most_epochs = 1'000'000;
constexpr int64_t largest_batch = 10'000'000;
constexpr int64_t widest_layer = 100'000;
constexpr double largest_amount = 1e12;

using S = const Setting&;
using O = TrainOptions&;

template <class Choice>
Choice chosen(S setting, std::span<const char* const> names) {
  Choice choice{};
  choose(setting, names, choice);
  return choice;
}

bool truth(S setting) {
  constexpr std::array names{"false", "true"};
  return chosen<bool>(setting, names);
}

// By the name that other tools have for it.
Setting translated(Setting setting, const std::map<std::string, std::string>& aliases) {
  if (const auto found = aliases.find(lower(word(setting))); found != aliases.end()) {
    setting.values = {found->second};
  }
  return setting;
}

std::vector<int64_t> widths(S setting) {
  std::vector<int64_t> sizes;
  if (word(setting) == "none" || word(setting) == "0") {
    return sizes;
  }
  for (const std::string& part : split(word(setting), ',')) {
    sizes.push_back(parse_integer(trim(part)).value_or(0));
    if (sizes.back() < 1 || sizes.back() > widest_layer) {
      refuse(setting, text("widths from 1 to {}, such as 50,50, or none", widest_layer));
    }
  }
  return sizes;
}

engine::Augmentation augmentation(S setting) {
  engine::Augmentation rule;
  for (const std::string& part : split(lower(word(setting)), ',')) {
    const std::string name = trim(part);
    if (name == "flip" || name == "vflip") {
      (name == "flip" ? rule.flips_across : rule.flips_down) = true;
    } else if (name == "shift") {
      rule.shift = 0.1F;
    } else if (name == "brightness") {
      rule.brightness = 0.2F;
    } else if (name != "none") {
      refuse(setting, "none, or some of shift, flip, vflip and brightness");
    }
  }
  return rule;
}

std::string device_name(S setting) {
  std::string name = lower(word(setting));
  if (name != "cpu" && (device_kind(name) != "cuda" || device_ordinal(name) < 0)) {
    refuse(setting, "cpu, cuda, or a GPU's number as in cuda:1");
  }
  return name;
}

double interval_s(S setting) {
  const std::optional<double> time_ms = parse_duration_ms(word(setting));
  if (!time_ms && word(setting) != "0") {
    refuse(setting, "a time with its unit, such as 30s or 5min");
  }
  return time_ms.value_or(0) / 1000;
}

constexpr auto
    kinds =
        std::to_array<OptionKind>(
            {
                {"target", "COLUMN", "Data", "The column to predict; repeatable for numbers",
                 [](S s, O o) { o.target_columns.push_back(word(s)); }},
                {"ignore", "COLUMN", "Data", "A column to leave out; repeatable",
                 [](S s, O o) { o.ignored_columns.push_back(word(s)); }},
                {"categorical", "COLUMN", "Data", "A column whose numbers are codes; repeatable",
                 [](S s, O o) { o.categorical_columns.push_back(word(s)); }},
                {"task", "TASK", "Data",
                 "regression or classification (default: by the target's values)",
                 [](S s, O o) {
                   o.goal = chosen<Goal>(
                       translated(s, {{"classify", "classification"}, {"regress", "regression"}}),
                       goal_names);
                 }},
                {"validation", "SHARE", "Data", "The share that is held out (default 0.2)",
                 [](S s, O o) { o.validation = number(s, 0, 0.9); }},
                {"augment", "LIST", "Data",
                 "Of pictures: shift (default), flip, vflip, brightness, or none",
                 [](S s, O o) { o.augmentation = augmentation(s); }},

                {"hidden", "WIDTHS", "Network", "Of the hidden layers (default 128,128), or none",
                 [](S s, O o) { o.hidden = widths(s); }},
                {"activation", "NAME", "Network",
                 "relu (default), tanh, sigmoid, gelu, silu, elu or leaky-relu",
                 [](S s, O o) { o.activation = lower(word(s)); }},
                {"dropout", "SHARE", "Network", "After each hidden layer, or before a new head",
                 [](S s, O o) { o.dropout = number(s, 0, 0.95); }},
                {"layers", "LIST", "Network",
                 "Your own network: conv:16,relu,maxpool,flatten,dense:64,relu",
                 [](S s, O o) { o.layers = word(s); }},
                {"from", "MODEL", "Network", "Fine-tune this model",
                 [](S s, O o) { o.base = word(s); }},
                {"freeze", "[WHICH]", "Network",
                 "Keep its layers as they are: all, the first N, a share such as 75%,\nor up to a "
                 "named weight",
                 [](S s, O o) {
                   o.freeze = word(s) == "true" ? "all" : word(s) == "false" ? "" : word(s);
                 }},
                {"head", "new|keep", "Network",
                 "Whether its last layer is replaced (default: if need be)",
                 [](S s, O o) {
                   o.keeps_head = chosen<bool>(s, std::array{"new", "keep"});
                 }},
                {"features", "TENSOR", "Network",
                 "What a new head reads (default: what the old one did)",
                 [](S s, O o) { o.features = word(s); }},

                {"loss", "NAME", "Learning", "squared, absolute, huber, binary or cross-entropy",
                 [](S s, O o) {
                   o.loss =
                       chosen<engine::LossKind>(translated(s, {{"mse", "squared"},
                                                               {"mae", "absolute"},
                                                               {"bce", "binary"},
                                                               {"cross_entropy", "cross-entropy"}}),
                                                loss_names);
                 }},
                {"huber-delta", "SIZE", "Learning",
                 "In standard deviations of the target (default 1)",
                 [](S s, O o) { o.huber_delta = number(s, 1 / largest_amount, largest_amount); }},
                {"class-weights", "LIST", "Learning", "balanced, or as in ok=1,faulty=5",
                 [](S s, O o) { o.class_weights = word(s); }},
                {"optimizer", "NAME", "Learning", "adam (default), adamw, sgd or lbfgs",
                 [](S s, O o) {
                   o.optimizer =
                       chosen<Optimizer>(translated(s, {{"l-bfgs", "lbfgs"}}), optimizer_names);
                 }},
                {"lr", "RATE", "Learning", "The learning rate",
                 [](S s, O o) { o.learning_rate = number(s, 1 / largest_amount, largest_amount); }},
                {"momentum", "SHARE", "Learning", "SGD's, or Adam's first beta (default 0.9)",
                 [](S s, O o) { o.momentum = number(s, 0, 0.9999); }},
                {"weight-decay", "AMOUNT", "Learning", "Default: 0.01 for adamw, else 0",
                 [](S s, O o) { o.weight_decay = number(s, 0, largest_amount); }},
                {"schedule", "NAME", "Learning",
                 "constant, cosine, linear or step (default: constant with --lr,\nelse cosine)",
                 [](S s, O o) { o.schedule = chosen<engine::Decay>(s, schedule_names); }},
                {"warmup", "EPOCHS", "Learning", "Over which the rate first rises",
                 [](S s, O o) { o.warmup_epochs = number(s, 0, most_epochs); }},
                {"clip", "NORM", "Learning", "The greatest length of a step's gradient",
                 [](S s, O o) { o.clip = number(s, 0, largest_amount); }},
                {"batch", "N", "Learning", "The examples in a step",
                 [](S s, O o) { o.batch = integer(s, 1, largest_batch); }},
                {"epochs", "N", "Learning",
                 "The passes over the data (default: by its size, stopping early)",
                 [](S s, O o) { o.epochs = integer(s, 1, most_epochs); }},
                {"patience", "EPOCHS", "Learning",
                 "Stop after so many without a better held-out loss, and keep the\nbest; 0 never "
                 "stops",
                 [](S s, O o) { o.patience = integer(s, 0, most_epochs); }},
                {"shuffle", "BOOL", "Learning", "false keeps the examples in their order",
                 [](S s, O o) { o.shuffles = truth(s); }},
                {"seed", "N", "Learning",
                 "For the split, the first weights and the order (default 0)",
                 [](S s, O o) { o.seed = integer(s, 0, std::numeric_limits<int64_t>::max()); }},
                {"device", "DEVICE", "Learning",
                 "cpu (default), cuda, or one GPU of several: cuda:1",
                 [](S s, O o) { o.device = device_name(s); }},
                {"precision", "NAME", "Learning", "Of a GPU's products: fp32 (default) or tf32",
                 [](S s, O o) {
                   o.uses_tf32 = chosen<bool>(s, std::array{"fp32", "tf32"});
                 }},
                {"threads", "N", "Learning", "Default: the usable physical cores",
                 [](S s,
                    O o) { o.threads = static_cast<int>(integer(s, 1, engine::max_threads)); }},

                {"checkpoint", "FILE", "Checkpoints", "Default: the model's name and .checkpoint",
                 [](S s, O o) { o.checkpoint = word(s); }},
                {"checkpoint-every", "TIME", "Checkpoints",
                 "Default: as often as takes 2% of the time",
                 [](S s, O o) { o.checkpoint_interval_s = interval_s(s); }},
                {"resume", "", "Checkpoints", "Go on from the checkpoint, if there is one",
                 [](S s, O o) { o.resumes = truth(s); }},
            });

}  // namespace

std::span<const OptionKind> option_kinds() {
  return kinds;
}

void set_option(TrainOptions& options, std::string key, const std::string& value) {
  std::ranges::replace(key, '_', '-');
  Setting setting{key, {value}, false, "--" + key, Path()};
  std::vector<std::string> keys;
  for (const OptionKind& kind : kinds) {
    if (keys.emplace_back(kind.key) == key) {
      return kind.apply(setting, options);
    }
  }
  std::ranges::replace(setting.key, '-', '_');
  for (const SettingKind& kind : picture_setting_kinds()) {
    if (keys.emplace_back(kind.key) == setting.key) {
      resolve_processing({}, {setting});
      return options.settings.push_back(setting);
    }
  }
  throw InputError("training has no option \"{}\"; the nearest is {}", one_line(key, 40),
                   nearest_word(key, keys));
}

}  // namespace runoff::training
