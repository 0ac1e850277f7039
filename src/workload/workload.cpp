#include "workload/workload.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "formats/npy.h"
#include "workload/data_files.h"
#include "workload/generate.h"
#include "workload/shapes.h"
#include "workload/tasks/classes.h"

namespace runoff {
namespace {

// Several, so that parity does not rest on one input and timed calls do not repeat one.
constexpr size_t synthetic_samples = 4;
constexpr size_t synthetic_bytes = size_t{256} << 20U;

void check_indices(const NamedTensor& input, const InputUse& use, const std::string& sample) {
  const int64_t count = use.index_limit ? input.tensor.size() : 0;
  for (int64_t at = 0; at < count; ++at) {
    const auto index = input.tensor.at<int64_t>(at);
    if (index < -*use.index_limit || index >= *use.index_limit) {
      throw InputError(
          "input \"{}\" holds the index {} ({}), which is out of range for the "
          "model's table of {} rows; correct the input",
          input.name, index, sample, *use.index_limit);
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
  const bool indexes = std::ranges::any_of(workload.generator.uses,
                                           [](const InputUse& use) { return !!use.index_limit; });
  for (size_t sample = 0; indexes && sample < workload.size(); ++sample) {
    workload.sample(sample);
  }
}

// Expected outputs are split into samples like the inputs, so they need the inputs' named sizes.
std::vector<ValueInfo> outputs_at_input_sizes(const Workload& workload) {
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
  std::vector<ValueInfo> outputs = workload.outputs;
  for (ValueInfo& output : outputs) {
    for (size_t axis = 0; output.dimensions && axis < output.dimensions->size(); ++axis) {
      Dimension& dimension = (*output.dimensions)[axis];
      dimension.size = sizes.contains(dimension.name) ? sizes[dimension.name] : dimension.size;
    }
  }
  return outputs;
}

void read_expected(const WorkloadRequest& request, Workload& workload) {
  if (workload.synthetic()) {
    throw InputError("--expected needs the inputs that produce it; give \"{}\" with --input",
                     workload.generated[0]);
  }
  workload.expected = read_samples(request.expected, outputs_at_input_sizes(workload),
                                   Side::outputs, workload.notes);
  if (workload.expected.size() != workload.size()) {
    throw InputError("--input holds {} and --expected holds {}; give as many of each",
                     counted(std::ssize(workload), "sample"), workload.expected.size());
  }
  for (const TensorSet& outputs : workload.expected) {
    if (!std::ranges::is_permutation(outputs, workload.expected[0], {}, &NamedTensor::name,
                                     &NamedTensor::name)) {
      throw InputError(
          "--expected holds different outputs for different samples; give the same for each");
    }
  }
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

void settle_processing(const Processing& processing, Workload& workload) {
  workload.processing = processing;
  // Predictions on generated values mean nothing, and arrays may be meant for the model alone.
  if (!workload.has_data || !(processing.asked_for || workload.corpus->is_raw())) {
    workload.processing.task = Task::none;
  }
  if (!workload.has_data && processing.asked_for && processing.task != Task::none) {
    workload.notes.emplace_back("--task has no effect without --input");
  }
  std::set<std::string> labels;
  for (size_t sample = 0; workload.processing.task == Task::classify && sample < workload.size();
       ++sample) {
    for (const Item& item : workload.corpus->items(sample)) {
      labels.insert(item.label);
    }
  }
  labels.erase("");
  workload.processing.class_of_label =
      match_labels(labels, processing.classes, declared_class_count(workload), workload.notes);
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
      check_indices(sample.prepared.inputs.back(), generator.uses[input], sample.name);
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
  Workload workload{.inputs = graph.inputs, .has_data = !request.inputs.empty()};
  for (const ValueInfo& input : graph.inputs) {
    if (!input.is_plain_tensor() || input.dtype == DType::undefined) {
      throw InputError(
          "input \"{}\" is {}, and runoff feeds only numeric tensors; export the part "
          "of the model that takes numbers",
          input.name, input.describe());
    }
  }
  std::set<std::string> seen;
  for (const ValueInfo& output : graph.outputs) {
    if (seen.insert(output.name).second) {
      (output.is_plain_tensor() ? workload.outputs : workload.left_out).push_back(output);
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
    workload.corpus =
        array_corpus(read_samples(request.inputs, inputs, Side::inputs, workload.notes));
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
  }
  settle_processing(request.processing, workload);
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
