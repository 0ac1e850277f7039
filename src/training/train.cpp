#include "training/train.h"

#include <algorithm>

#include "formats/onnx.h"
#include "formats/onnx_writer.h"
#include "os/clock.h"
#include "os/machine.h"
#include "runtimes/native.h"
#include "sources/source.h"
#include "training/fitting.h"
#include "training/metrics.h"
#include "workload/settings_file.h"

namespace runoff::training {
namespace {

// Keeps the lines that stay, for the record.
class Minutes : public Progress {
 public:
  Minutes(Progress& user, std::vector<std::string>& notes) : user_(user), notes_(notes) {}

  void step(const std::string& what, std::optional<double> left_s) override {
    user_.step(what, left_s);
  }
  void tick() override { user_.tick(); }
  void note(const std::string& line) override { user_.note(notes_.emplace_back(line)); }

 private:
  Progress& user_;
  std::vector<std::string>& notes_;
};

void settle_files(TrainOptions& options) {
  if (lower(options.output.extension().string()) != ".onnx") {
    throw InputError("name the model to write with -o, as in -o model.onnx");
  }
  if (options.checkpoint.empty()) {
    options.checkpoint = options.output.string() + ".checkpoint";
  }
  for (const Path& written : {options.output, options.checkpoint}) {
    os::require_writable(written);
    for (const Path& read : {options.data, Path(options.base)}) {
      if (!read.empty() && os::resolved(read) == os::resolved(written)) {
        throw InputError("training would overwrite {}, which it reads; choose another name",
                         written.string());
      }
    }
  }
  if (os::resolved(options.output) == os::resolved(options.checkpoint)) {
    throw InputError("the model and its checkpoint need different names");
  }
}

engine::Options open_device(const TrainOptions& options, int threads) {
  LoadOptions load{.device = options.device, .precision = options.uses_tf32 ? "tf32" : "fp32"};
  if (options.device != "cpu") {
    // A choice among libraries by their times would make one run differ from the next.
    load.options["libraries"] = "off";
  } else if (options.uses_tf32) {
    throw InputError("--precision tf32 needs --device cuda");
  }
  return native_options(load, threads);
}

std::optional<Model> read_base(const TrainOptions& options, Progress& progress) {
  if (options.base.empty()) {
    return std::nullopt;
  }
  const ModelFiles files = resolve_source(
      {.name = options.base, .settings = options.settings, .for_real_inputs = true}, progress);
  if (files.onnx.empty()) {
    throw InputError("--from needs the ONNX form of the model, and the export failed: {}",
                     files.original ? files.original->export_error : "");
  }
  for (const std::string& warning : files.warnings) {
    progress.note(warning);
  }
  Model model = read_onnx(files.onnx);
  add_processing(files.processing, model);
  return model;
}

std::string describe_data(const Examples& examples) {
  const Shape& shape = examples.inputs.shape();
  if (examples.pictures) {
    return text("{} of {}x{}, {}", counted(shape[0], "picture"), shape[1], shape[2],
                shape[3] == 1 ? "grey" : "in colour");
  }
  if (!examples.is_table()) {
    return text("{} of {}", counted(shape[0], "example"),
                shape_text({shape.begin() + 1, shape.end()}));
  }
  std::vector<std::string> coded;
  for (const TableSchema::Feature& feature : examples.schema.features) {
    if (!feature.categories.empty()) {
      coded.push_back(text("{} ({})", one_line(feature.name, 30), feature.categories.size()));
    }
  }
  return text("{}; {}, scaled to mean 0 and deviation 1{}", counted(shape[0], "row"),
              counted(shape[1] - std::ssize(coded), "numeric column"),
              coded.empty() ? "" : "; categories in " + one_line(list_in_words(coded), 300));
}

std::vector<std::string> target_names(const Examples& examples) {
  std::vector<std::string> names;
  std::ranges::transform(examples.schema.targets, std::back_inserter(names),
                         &TableSchema::Target::name);
  return names;
}

void describe_plan(const Examples& examples, const Split& split, const Design& design,
                   const Recipe& recipe, const TrainOptions& options, TrainingRecord& record) {
  record.classes = examples.classes;
  record.training_examples = std::ssize(split.training);
  record.held_out_examples = std::ssize(split.held_out);
  for (const std::string& name : design.parameters) {
    record.parameters += element_count(design.model.graph.weights.at(name).type.shape);
  }
  const std::string targets = one_line(list_in_words(target_names(examples)), 100);
  record.choices = {
      {"data", describe_data(examples)},
      {"task", examples.classes.empty()
                   ? text("regression of {}", targets)
                   : text("classification{} into {}: {}", examples.pictures ? "" : " of " + targets,
                          examples.classes.size(), one_line(join(examples.classes, ", "), 100))},
      {"split",
       text("{} to learn from, {} held out", split.training.size(), split.held_out.size())},
      {"network",
       text("{}; {} to train", design.description, counted(record.parameters, "weight"))}};
  std::ranges::copy(describe_recipe(recipe), std::back_inserter(record.choices));
  record.choices.emplace_back(
      "run", text("seed {}, {}", options.seed,
                  options.device == "cpu"
                      ? counted(options.threads.value_or(1), "thread")
                      : text("on {} in {}", options.device, options.uses_tf32 ? "tf32" : "fp32")));
}

Tensor rows_of(const Tensor& all, std::span<const int64_t> rows) {
  Shape shape = all.shape();
  shape[0] = std::ssize(rows);
  Tensor some(all.dtype(), shape);
  std::byte* next = some.data();
  for (const int64_t row : rows) {
    next = copy_bytes(all.rows(row, 1).bytes(), next);
  }
  return some;
}

// As `runoff run` would give them to the model.
Tensor model_input(const Examples& examples, std::span<const int64_t> rows,
                   const ValueInfo& input) {
  const Tensor stored = rows_of(examples.inputs, rows);
  if (!examples.pictures) {
    return stored.cast(input.dtype);
  }
  const auto [pixels, channels] =
      std::pair(stored.shape()[1] * stored.shape()[2], stored.shape()[3]);
  const bool is_planar = examples.pictures->steps.layout != ImageLayout::nhwc;
  Shape shape = stored.shape();
  std::rotate(shape.begin() + 1, is_planar ? shape.end() - 1 : shape.begin() + 1, shape.end());
  Tensor floats(DType::float32, shape);
  for (int64_t index = 0; index < stored.size(); ++index) {
    const int64_t within = index % (pixels * channels);
    const int64_t planar = index - within + within % channels * pixels + within / channels;
    floats.data<float>()[is_planar ? planar : index] =
        static_cast<float>(stored.data<uint8_t>()[index]) / 255;
  }
  return floats;
}

// Of the file's own content, so that the figures are those of what is deployed.
Metrics measure(Bytes file, const Examples& examples, std::span<const int64_t> rows, int64_t batch,
                int threads) {
  Model model = parse_onnx(file);
  const ValueInfo input = model.graph.inputs[0];
  const int64_t width = model.graph.outputs[0].dimensions->back().size;
  engine::Engine engine(std::move(model), {.threads = threads});
  Tensor outputs(DType::float32, {std::ssize(rows), width});
  std::byte* next = outputs.data();
  for (int64_t first = 0; first < std::ssize(rows); first += batch) {
    const int64_t count = std::min(batch, std::ssize(rows) - first);
    Shape part(rows.begin() + first, rows.begin() + first + count);
    part.resize(batch, rows[0]);
    next = copy_bytes(
        engine.run(std::array{model_input(examples, part, input)})[0].rows(0, count).bytes(), next);
  }
  const Tensor targets = rows_of(examples.targets, rows);
  return examples.classes.empty() ? regression_metrics(outputs, targets, target_names(examples))
                                  : class_metrics(outputs, targets);
}

void require_learnable(const Examples& examples, const Split& split) {
  if (split.training.size() < 2) {
    throw InputError("there is {} to learn from; give more",
                     counted(std::ssize(split.training), "example"));
  }
  if (examples.classes.size() == 1) {
    throw InputError("every example has the class \"{}\"; give examples of at least two",
                     one_line(examples.classes[0], 40));
  }
}

}  // namespace

TrainingRecord train(TrainOptions options, Progress& progress,
                     const std::function<void(const TrainingRecord&)>& announce) {
  settle_files(options);
  const int threads = options.threads ? *options.threads : os::describe_machine().default_threads();
  options.threads = threads;
  TrainingRecord record{.data = options.data.empty() ? "arrays" : options.data.string(),
                        .model = options.output.string()};
  Minutes minutes(progress, record.notes);
  const engine::Options device = open_device(options, threads);
  std::optional<Model> base = read_base(options, minutes);
  const double start_s = os::now_s();
  Examples examples = read_examples(options, base ? &*base : nullptr, minutes);
  record.load_s = os::now_s() - start_s;
  const Split split = split_examples(examples, options);
  require_learnable(examples, split);
  minutes.step("planning", std::nullopt);
  Design design = base ? design_from(std::move(*base), examples, split, options, minutes)
                       : design_network(examples, split, options);
  const Recipe recipe = make_recipe(design, examples, split, options);
  describe_plan(examples, split, design, recipe, options, record);
  if (announce) {
    announce(record);
  }
  Fit result;
  try {
    result = fit(recipe, split.held_out, options, device, minutes);
  } catch (const UnsupportedError& error) {
    throw UnsupportedError("cannot train through {}{}", error.what(),
                           base ? "; --freeze the layers before it" : "");
  }
  record.train_s = os::now_s() - start_s - record.load_s;
  record.epochs = result.epochs;
  record.kept_epoch = result.kept_epoch;
  record.is_chosen_by_held_out = recipe.patience > 0;
  record.examples_per_s = result.examples_per_s;
  for (const auto& [name, tensor] : result.weights) {
    StoredTensor& stored = design.model.graph.weights.at(name);
    stored = StoredTensor::of(tensor.cast(stored.type.dtype));
  }
  const std::string file = encode_onnx(design.model);
  os::write_atomically(options.output, file);
  std::error_code ignored;
  std::filesystem::remove(options.checkpoint, ignored);
  if (!split.held_out.empty()) {
    const int64_t batch = design.fixed_batch > 0 ? design.fixed_batch : recipe.lesson.scoring_batch;
    record.metrics = measure(as_bytes(file), examples, split.held_out, batch, threads);
  }
  return record;
}

}  // namespace runoff::training
