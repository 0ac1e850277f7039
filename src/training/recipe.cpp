#include "training/recipe.h"

#include <algorithm>
#include <numeric>

#include "base/units.h"

namespace runoff::training {
namespace {

using engine::LossKind;

engine::LossRule choose_loss(const Design& design, const Examples& examples,
                             const TrainOptions& options) {
  const bool has_classes = !examples.classes.empty();
  const LossKind usual = !has_classes        ? LossKind::squared
                         : design.width == 1 ? LossKind::binary
                                             : LossKind::cross_entropy;
  const LossKind kind = options.loss.value_or(usual);
  if (has_classes ? kind != usual : takes_classes(kind)) {
    throw InputError(
        "--loss {} does not suit {}; leave it out", loss_names.at(static_cast<size_t>(kind)),
        has_classes ? text("{} classes in this model", examples.classes.size()) : "a regression");
  }
  return {kind, static_cast<float>(options.huber_delta), design.width};
}

std::vector<float> class_weights(const Examples& examples, const Split& split,
                                 const std::string& typed) {
  std::vector<float> weights(typed.empty() ? 0 : examples.classes.size(), 1);
  if (typed == "balanced") {
    Shape counts(weights.size());
    for (const int64_t row : split.training) {
      ++counts.at(static_cast<size_t>(examples.targets.data<float>()[row]));
    }
    std::ranges::transform(counts, weights.begin(), [&](int64_t count) {
      return static_cast<float>(split.training.size()) /
             static_cast<float>(std::max<int64_t>(count, 1) * std::ssize(counts));
    });
    return weights;
  }
  const Categories classes(examples.classes);
  for (const std::string& entry :
       typed.empty() ? std::vector<std::string>() : runoff::split(typed, ',')) {
    const size_t sign = entry.rfind('=');
    const std::optional<int64_t> place =
        sign == std::string::npos ? std::nullopt : classes.find(entry.substr(0, sign));
    const double weight = parse_amount(trim(entry.substr(sign + 1))).value_or(0);
    if (!place || weight < 1e-6 || weight > 1e6) {
      throw InputError(
          "--class-weights takes balanced, or classes with weights above 0, as in "
          "{}=5; not \"{}\"",
          one_line(examples.classes[0], 40), one_line(entry, 40));
    }
    weights[*place] = static_cast<float>(weight);
  }
  return weights;
}

Tensor scaled_targets(const Examples& examples) {
  Tensor scaled = examples.targets.clone();
  const std::vector<TableSchema::Target>& targets = examples.schema.targets;
  for (int64_t index = 0; index < scaled.size(); ++index) {
    const TableSchema::Target& target = targets[index % std::ssize(targets)];
    float& value = scaled.data<float>()[index];
    value = static_cast<float>((value - target.mean) / target.scale);
  }
  return scaled;
}

void require_lbfgs_options(const Design& design, const TrainOptions& options) {
  const bool drops = std::ranges::count(design.model.graph.nodes, "Dropout", &Node::op_type) != 0;
  if (drops || options.learning_rate || options.schedule || options.clip > 0 ||
      options.warmup_epochs > 0 || options.augmentation) {
    throw InputError(
        "lbfgs finds its own steps on a loss that must not vary; leave out dropout, "
        "--augment, --lr, --schedule, --warmup and --clip, or use adam");
  }
}

double usual_rate(Optimizer optimizer, const Design& design, const TrainOptions& options) {
  // The weights and bias of a head.
  const bool tunes_layers = !options.base.empty() && design.parameters.size() > 2;
  if (optimizer == Optimizer::sgd) {
    return tunes_layers ? 1e-3 : 1e-2;
  }
  if (tunes_layers) {
    return design.model.metadata.contains(table_metadata_key) ? 1e-3 : 1e-4;
  }
  return 3e-3;
}

// The usual network has many times more weights than a small table has rows.
bool needs_restraint(const Examples& examples, const Split& split, const TrainOptions& options) {
  return examples.is_table() && split.training.size() < 5'000 && options.base.empty() &&
         options.layers.empty() && !options.hidden && !options.optimizer && !options.weight_decay;
}

void settle_batches(Recipe& recipe, const Design& design, const Examples& examples,
                    const Split& split, const TrainOptions& options) {
  constexpr int64_t lbfgs_chunk = 512;
  constexpr int64_t scored_values = 32768;
  engine::Lesson& lesson = recipe.lesson;
  const int64_t rows = std::ssize(split.training);
  int64_t batch = rows >= 100'000 ? 256 : rows >= 5'000 ? 64 : 32;
  if (examples.pictures && !options.base.empty()) {
    batch = 16;
  }
  if (recipe.optimizer == Optimizer::lbfgs) {
    // Parts that nearly divide the rows, since the last is filled up from the first.
    batch = divide_up(rows, divide_up(rows, examples.pictures ? batch : lbfgs_chunk));
  }
  lesson.batch = std::min(options.batch.value_or(batch), rows);
  const int64_t example_size = examples.inputs.size() / examples.count();
  lesson.scoring_batch = std::clamp<int64_t>(
      std::max(std::min(scored_values / example_size, lbfgs_chunk), lesson.batch), 1,
      std::max<int64_t>(std::ssize(split.held_out), 1));
  if (design.fixed_batch > 0) {
    lesson.scoring_batch = lesson.batch = round_up(lesson.batch, design.fixed_batch);
  }
}

int64_t usual_epochs(const Recipe& recipe, const Examples& examples, const TrainOptions& options) {
  if (recipe.optimizer == Optimizer::lbfgs) {
    return 200;
  }
  const int64_t steps = steps_per_epoch(recipe.lesson.batching());
  if (examples.pictures) {
    return options.base.empty() ? std::clamp<int64_t>(3000 / steps, 10, 60)
                                : std::clamp<int64_t>(200 / steps, 5, 12);
  }
  return std::clamp<int64_t>(30'000 / steps, 10, 300);
}

}  // namespace

Recipe make_recipe(const Design& design, const Examples& examples, const Split& split,
                   const TrainOptions& options) {
  if (examples.classes.empty() && !options.class_weights.empty()) {
    throw InputError("--class-weights is for classes, and this is a regression");
  }
  const bool is_restrained = needs_restraint(examples, split, options);
  Recipe recipe{.optimizer =
                    options.optimizer.value_or(is_restrained ? Optimizer::adamw : Optimizer::adam)};
  const bool is_lbfgs = recipe.optimizer == Optimizer::lbfgs;
  if (is_lbfgs) {
    require_lbfgs_options(design, options);
  }
  engine::Lesson& lesson = recipe.lesson;
  lesson = {.parameters = design.parameters,
            .statistics = design.statistics,
            .inputs = examples.inputs,
            .targets = scaled_targets(examples),
            .rows = Tensor::of(DType::int64, {std::ssize(split.training)}, split.training),
            .shuffles = options.shuffles && !is_lbfgs,
            .seed = options.seed,
            .loss = choose_loss(design, examples, options),
            .class_weights = class_weights(examples, split, options.class_weights),
            .learning_rate = static_cast<float>(
                options.learning_rate.value_or(usual_rate(recipe.optimizer, design, options)))};
  if (examples.pictures) {
    lesson.pictures =
        options.augmentation.value_or(engine::Augmentation{.shift = is_lbfgs ? 0 : 0.1F});
    lesson.channels_first = examples.pictures->steps.layout != ImageLayout::nhwc;
  }
  settle_batches(recipe, design, examples, split, options);
  lesson.model = scoring_model(design, lesson.batch);
  recipe.epochs = options.epochs.value_or(usual_epochs(recipe, examples, options));
  if (options.patience.value_or(0) > 0 && split.held_out.empty()) {
    throw InputError("--patience needs held-out examples; raise --validation");
  }
  // A few examples tell too little about which epoch is best.
  constexpr size_t least_judges = 30;
  const bool stops = !options.epochs && split.held_out.size() >= least_judges && !examples.pictures;
  recipe.patience = options.patience.value_or(stops ? std::max<int64_t>(recipe.epochs / 4, 5) : 0);

  using engine::Method;
  constexpr std::array methods{Method::adam, Method::adamw, Method::sgd, Method::accumulate};
  const int64_t steps = steps_per_epoch(lesson.batching());
  lesson.update = {
      .method = methods.at(static_cast<size_t>(recipe.optimizer)),
      .momentum = options.momentum,
      .weight_decay = options.weight_decay.value_or(is_restrained                          ? 0.5
                                                    : recipe.optimizer == Optimizer::adamw ? 0.01
                                                                                           : 0),
      .clip = options.clip,
      .decay = options.schedule.value_or(options.learning_rate ? engine::Decay::constant
                                                               : engine::Decay::cosine),
      .warmup_steps = std::llround(options.warmup_epochs * static_cast<double>(steps)),
      .total_steps = recipe.epochs * steps};
  return recipe;
}

std::vector<std::pair<std::string, std::string>> describe_recipe(const Recipe& recipe) {
  const engine::Lesson& lesson = recipe.lesson;
  const engine::UpdateRule& update = lesson.update;
  std::string loss = loss_names.at(static_cast<size_t>(lesson.loss.kind));
  loss += lesson.class_weights.empty() ? "" : ", with class weights";
  std::string optimizer = optimizer_names.at(static_cast<size_t>(recipe.optimizer));
  if (recipe.optimizer != Optimizer::lbfgs) {
    optimizer += text(" at {:g}, {} schedule, batch {}", lesson.learning_rate,
                      schedule_names.at(static_cast<size_t>(update.decay)), lesson.batch);
  }
  optimizer += update.weight_decay > 0 ? text(", weight decay {:g}", update.weight_decay) : "";
  optimizer += update.warmup_steps > 0 ? text(", {} steps of warm-up", update.warmup_steps) : "";
  optimizer += update.clip > 0 ? text(", clipped at {:g}", update.clip) : "";
  std::vector<std::pair<std::string, std::string>> choices{
      {"loss", loss},
      {"optimizer", optimizer},
      {"epochs", recipe.patience == 0 ? std::to_string(recipe.epochs)
                                      : text("up to {}, or until {} bring no better held-out loss",
                                             recipe.epochs, recipe.patience)}};
  if (const auto& rule = lesson.pictures) {
    std::vector<std::string> steps;
    for (const auto& [name, applies] :
         {std::pair("shift", rule->shift > 0), std::pair("flip", rule->flips_across),
          std::pair("vflip", rule->flips_down), std::pair("brightness", rule->brightness > 0)}) {
      steps.insert(steps.end(), applies ? 1 : 0, name);
    }
    choices.emplace_back("augmentation", steps.empty() ? "none" : join(steps, ", "));
  }
  return choices;
}

}  // namespace runoff::training
