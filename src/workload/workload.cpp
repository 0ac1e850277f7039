#include "workload/workload.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "formats/npy.h"
#include "os/interrupt.h"
#include "workload/data_files.h"
#include "workload/generate.h"
#include "workload/inputs.h"
#include "workload/labels.h"
#include "workload/settings_file.h"
#include "workload/shapes.h"
#include "workload/tasks/classes.h"

namespace runoff {
namespace {

// Several, so that parity does not rest on one input and timed calls do not repeat one.
constexpr size_t synthetic_samples = 4;
constexpr size_t synthetic_bytes = size_t{256} << 20U;

void check_indices(const NamedTensor& input, const InputUse& use, const std::string& sample,
                   Content content) {
  const int64_t count = use.index_limit ? input.tensor.size() : 0;
  for (int64_t at = 0; at < count; ++at) {
    const auto index = input.tensor.at<int64_t>(at);
    if (index < -*use.index_limit || index >= *use.index_limit) {
      throw InputError(
          "input \"{}\" holds the index {} ({}), which is out of range for the "
          "model's table of {} rows; {}",
          input.name, index, sample, *use.index_limit,
          content == Content::text ? "give the model's own tokenizer, or lower --max-tokens"
                                   : "correct the input");
    }
  }
}

Tensor generate(const Workload& workload, size_t input, size_t sample) {
  const std::string& name = workload.inputs[input].name;
  const TensorType type{workload.inputs[input].dtype,
                        workload.shapes[workload.shape_of_sample[sample]][input]};
  const Generator& generator = workload.generator;
  // Each tensor has a sequence of its own, so that samples can be made in any order.
  Random random(Random(generator.seed).between(0, std::numeric_limits<int32_t>::max()) +
                sample * workload.inputs.size() + input);
  const Tensor* stored = find_tensor(generator.example, name);
  if (stored == nullptr || stored->shape() != type.shape) {
    return generate_input(name, type, generator.uses[input], nullptr, random);
  }
  const Tensor example = stored->cast(type.dtype);
  return sample == 0 ? example
                     : generate_input(name, type, generator.uses[input], &example, random);
}

// Completes the shapes that the corpus gives.
void settle_shapes(const std::vector<ValueInfo>& inputs, Workload& workload) {
  workload.shapes.clear();
  workload.shape_of_sample.clear();
  std::map<std::vector<Shape>, size_t> seen;
  for (size_t sample = 0; sample < workload.size(); ++sample) {
    std::vector<std::string> notes;
    std::vector<Shape> shapes =
        complete_shapes(apply_shapes(inputs, workload.corpus->shapes(sample)), notes);
    const auto [place, is_new] = seen.try_emplace(shapes, workload.shapes.size());
    workload.shape_of_sample.push_back(place->second);
    if (is_new) {
      workload.shapes.push_back(std::move(shapes));
    }
    if (const size_t bytes = workload.sample_bytes(sample); bytes > max_sample_bytes) {
      throw InputError(
          "one call's inputs would take {}; the limit is 8 GiB, so give a smaller --shape",
          format_bytes(static_cast<double>(bytes)));
    }
    if (sample == 0) {
      workload.notes.insert(workload.notes.end(), notes.begin(), notes.end());
    }
  }
}

void use_synthetic_samples(const std::vector<ValueInfo>& inputs, Workload& workload) {
  workload.corpus = array_corpus({{}});
  settle_shapes(inputs, workload);
  const size_t affordable = synthetic_bytes / std::max<size_t>(workload.sample_bytes(0), 1);
  const size_t count = std::clamp<size_t>(affordable, 1, synthetic_samples);
  workload.corpus = array_corpus(std::vector<TensorSet>(count));
  workload.shape_of_sample.resize(count);
}

void list_generated(Workload& workload) {
  std::set<std::string> lacking;
  for (size_t sample = 0; sample < workload.size(); ++sample) {
    const std::vector<ShapeSpec> given = workload.corpus->shapes(sample);
    for (const ValueInfo& input : workload.inputs) {
      if (std::ranges::count(given, input.name, &ShapeSpec::name) == 0 &&
          lacking.insert(input.name).second) {
        workload.generated.push_back(input.name);
      }
    }
  }
}

// Before any worker starts, since some runtimes answer a bad index with zeros.
void check_all_indices(const Workload& workload) {
  for (size_t sample = 0; sample < workload.size(); ++sample) {
    const std::vector<ShapeSpec> given = workload.corpus->shapes(sample);
    for (size_t input = 0; input < workload.inputs.size(); ++input) {
      if (workload.generator.uses[input].index_limit &&
          std::ranges::count(given, workload.inputs[input].name, &ShapeSpec::name) != 0) {
        os::throw_if_interrupted();
        workload.sample(sample);
        break;
      }
    }
  }
}

// Expected outputs are split into samples like the inputs, so they need the inputs' named sizes.
std::vector<ValueInfo> outputs_at_input_sizes(std::vector<ValueInfo> outputs,
                                              const Workload& workload) {
  std::map<std::string, int64_t> sizes;  // Negative where the samples differ.
  for (const std::vector<Shape>& shapes : workload.shapes) {
    for (size_t index = 0; index < shapes.size(); ++index) {
      const auto& dimensions = workload.inputs[index].dimensions;
      for (size_t axis = 0; dimensions && axis < dimensions->size(); ++axis) {
        const int64_t size = shapes[index][axis];
        int64_t& common = sizes.try_emplace((*dimensions)[axis].name, size).first->second;
        common = common == size ? size : -1;
      }
    }
  }
  sizes.erase("");
  for (ValueInfo& output : outputs) {
    for (size_t axis = 0; output.dimensions && axis < output.dimensions->size(); ++axis) {
      Dimension& dimension = (*output.dimensions)[axis];
      dimension.size = sizes.contains(dimension.name) ? sizes[dimension.name] : dimension.size;
    }
  }
  return outputs;
}

SharedCorpus read_outputs(const std::vector<std::string>& arguments,
                          const std::vector<ValueInfo>& declared, Workload& workload) {
  const std::vector<ValueInfo> outputs = outputs_at_input_sizes(declared, workload);
  std::vector<SharedCorpus> parts;
  parts.reserve(arguments.size());
  for (const std::string& argument : arguments) {
    parts.push_back(read_array_data(parse_data_argument(argument, outputs, Side::outputs), outputs,
                                    Side::outputs, workload.notes));
  }
  SharedCorpus expected = combine(parts);
  if (expected->size() != workload.size()) {
    throw InputError("--input holds {} and the expected outputs {}; give as many of each",
                     counted(std::ssize(workload), "sample"), expected->size());
  }
  for (size_t sample = 0; sample < expected->size(); ++sample) {
    if (!std::ranges::is_permutation(expected->shapes(sample), expected->shapes(0), {},
                                     &ShapeSpec::name, &ShapeSpec::name)) {
      throw InputError("different samples have different expected outputs; give the same for each");
    }
  }
  return expected;
}

void read_expected(const WorkloadRequest& request, Workload& workload) {
  if (workload.synthetic()) {
    throw InputError("--expected needs the inputs that produce it; give \"{}\" with --input",
                     workload.generated[0]);
  }
  const SharedCorpus expected = read_outputs(request.expected, workload.outputs, workload);
  for (size_t sample = 0; sample < expected->size(); ++sample) {
    workload.expected.push_back(tensors_of(*expected, sample));
  }
}

// Nobody asked for them, so outputs that do not suit this model or these inputs are no error.
// `declared` has the outputs that are not tensors too, since files are numbered among them all.
void adopt_test_outputs(const std::vector<std::string>& arguments,
                        const std::vector<ValueInfo>& declared, Workload& workload) {
  const auto with_outputs = std::ranges::count_if(arguments, has_test_outputs);
  if (with_outputs == 0) {
    return;
  }
  try {
    if (workload.synthetic() || with_outputs < std::ssize(arguments)) {
      throw InputError("it does not give all of the inputs");
    }
    workload.corpus =
        annotated(workload.corpus, {.expected = read_outputs(arguments, declared, workload)});
    workload.notes.emplace_back("taking the test data's output_N.pb for the expected outputs");
  } catch (const InputError& error) {
    workload.notes.push_back(text("passing over the test data's outputs: {}", error.what()));
  }
}

void read_labels(const Path& file, Workload& workload) {
  if (!workload.has_data) {
    throw InputError("--labels needs the inputs that it labels; give them with --input");
  }
  const std::string content = read_text_file(file);
  workload.corpus = with_labels(workload.corpus, CsvReader(content, file.string()), workload.inputs,
                                workload.notes);
}

// Of a classifier whose first output of floats has a fixed width.
std::optional<int64_t> declared_class_count(const Workload& workload) {
  const std::string& name = workload.processing.outputs.output;
  for (const ValueInfo& output : workload.outputs) {
    if (name.empty() ? is_floating(output.dtype) : output.name == name) {
      const bool known =
          output.dimensions && output.dimensions->size() == 2 && output.dimensions->back().known();
      return known ? std::optional(std::max<int64_t>(output.dimensions->back().size, 2))
                   : std::nullopt;
    }
  }
  return std::nullopt;
}

std::set<std::string> labels_in(const Corpus& corpus) {
  std::set<std::string> labels;
  for (size_t sample = 0; sample < corpus.size(); ++sample) {
    for (const Item& item : corpus.items(sample)) {
      labels.insert(item.label);
    }
  }
  labels.erase("");
  return labels;
}

Task choose_task(const WorkloadRequest& request, bool has_labels, Workload& workload) {
  const Processing& processing = request.processing;
  if (!request.labels.empty()) {
    if (processing.task != Task::classify &&
        (processing.asked_for || processing.task != Task::none)) {
      throw InputError(
          "--labels gives a classifier's accuracy, but the task is {}; give --task classify",
          task_name(processing.task));
    }
    return Task::classify;
  }
  if (!workload.has_data && processing.asked_for && processing.task != Task::none) {
    workload.notes.emplace_back("--task has no effect without --input");
  }
  if (has_labels && !processing.asked_for && processing.task == Task::none) {
    workload.notes.emplace_back("the inputs have labels; --task classify gives the accuracy");
  }
  // Predictions on generated values mean nothing, and arrays may be meant for the model alone.
  const bool applies =
      processing.asked_for || workload.corpus->is_raw() || has_labels || processing.table;
  return workload.has_data && applies ? processing.task : Task::none;
}

void settle_processing(const WorkloadRequest& request, Workload& workload) {
  const Processing& processing = request.processing;
  const std::set<std::string> labels = labels_in(*workload.corpus);
  workload.processing = processing;
  workload.processing.image = workload.corpus->image_steps().value_or(processing.image);
  workload.processing.task = choose_task(request, !labels.empty(), workload);
  if (workload.processing.task != Task::classify) {
    return;
  }
  const std::optional<int64_t> count = declared_class_count(workload);
  if (count && !processing.classes.empty() && *count != std::ssize(processing.classes)) {
    workload.notes.push_back(
        text("the model has {} classes but there are {}, so names and accuracy may be wrong; give "
             "one for each with --classes",
             *count, counted(std::ssize(processing.classes), "name")));
  }
  workload.processing.class_of_label =
      match_labels(labels, processing.classes, count, workload.notes);
}

}  // namespace

Sample Workload::sample(size_t index) const {
  const std::unique_ptr<Request> request = corpus->open(index);
  request->decode();
  Sample sample{.name = corpus->name(index),
                .prepared = request->preprocess(),
                .items = corpus->items(index),
                .expected = expected.empty() ? corpus->expected(index) : expected[index]};
  const TensorSet given = std::exchange(sample.prepared.inputs, {});
  for (size_t input = 0; input < inputs.size(); ++input) {
    const std::string& name = inputs[input].name;
    if (const Tensor* tensor = find_tensor(given, name)) {
      sample.prepared.inputs.push_back({name, *tensor});
      check_indices(sample.prepared.inputs.back(), generator.uses[input], sample.name,
                    corpus->content());
    } else {
      sample.prepared.inputs.push_back({name, generate(*this, input, index)});
    }
  }
  return sample;
}

size_t Workload::sample_bytes(size_t index) const {
  size_t bytes = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    bytes += TensorType{inputs[input].dtype, shapes[shape_of_sample[index]][input]}.byte_size();
  }
  return bytes;
}

// A lone axis may as well hold one item's values, unless the model leaves its size open.
int64_t Workload::batch() const {
  std::set<int64_t> sizes;
  for (const std::vector<Shape>& sample : shapes) {
    for (size_t input = 0; input < sample.size(); ++input) {
      const auto& declared = inputs[input].dimensions;
      if (sample[input].size() > 1 ||
          (sample[input].size() == 1 && declared && !declared->at(0).known())) {
        sizes.insert(sample[input][0]);
      }
    }
  }
  return sizes.size() == 1 ? std::max<int64_t>(*sizes.begin(), 1) : 1;
}

// ONNX Runtime can fix only the dimensions that have a name.
bool Workload::can_fix_shapes() const {
  return shapes.size() == 1 && std::ranges::all_of(inputs, [](const ValueInfo& input) {
           return input.dimensions &&
                  std::ranges::all_of(*input.dimensions, [](const Dimension& dimension) {
                    return dimension.known() || !dimension.name.empty();
                  });
         });
}

Workload build_workload(const Graph& graph, const WorkloadRequest& request) {
  Workload workload{.inputs = graph.inputs,
                    .outputs = Signature::of(graph).outputs,
                    .has_data = !request.inputs.empty()};
  std::set<std::string> seen;
  for (const ValueInfo& output : graph.outputs) {
    if (seen.insert(output.name).second && !output.is_plain_tensor()) {
      workload.left_out.push_back(output);
    }
  }

  const std::vector<ValueInfo> inputs = apply_shapes(graph.inputs, request.shapes);
  workload.generator.seed = request.seed;
  for (const ValueInfo& input : inputs) {
    workload.generator.uses.push_back(trace_input(graph, input.name));
  }
  if (!request.example.empty()) {
    workload.generator.example = read_arrays(request.example);
  }
  if (request.inputs.empty()) {
    use_synthetic_samples(inputs, workload);
  } else {
    workload.corpus = read_inputs(request, inputs, workload.notes);
    settle_shapes(inputs, workload);
  }
  list_generated(workload);
  if (workload.has_data) {
    check_all_indices(workload);
    if (workload.synthetic()) {
      workload.notes.push_back(
          text("no data for {}; generating it", list_in_words(workload.generated)));
    }
  }
  if (!request.expected.empty()) {
    read_expected(request, workload);
  } else {
    adopt_test_outputs(request.inputs, graph.outputs, workload);
  }
  if (!request.labels.empty()) {
    read_labels(request.labels, workload);
  }
  settle_processing(request, workload);
  return workload;
}

// Steps of the golden ratio never bunch, and visit every index if the step shares no factor with
// the count.
std::vector<size_t> spread_order(size_t count) {
  auto step = static_cast<size_t>(static_cast<double>(count) / std::numbers::phi);
  while (std::gcd(step, count) > 1) {
    ++step;
  }
  std::vector<size_t> order(count);
  for (size_t index = 0; index < count; ++index) {
    order[index] = index * step % count;
  }
  return order;
}

}  // namespace runoff
