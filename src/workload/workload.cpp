#include "workload/workload.h"

#include <algorithm>
#include <set>

#include "formats/npy.h"
#include "workload/data_files.h"
#include "workload/generate.h"
#include "workload/shapes.h"

namespace runoff {
namespace {

// Several, so that parity does not rest on one input and timed calls do not repeat one.
constexpr size_t synthetic_samples = 4;
constexpr size_t synthetic_bytes = size_t{256} << 20U;

std::vector<ShapeSpec> shapes_of(const TensorSet& sample) {
  std::vector<ShapeSpec> specs;
  for (const auto& [name, tensor] : sample) {
    specs.push_back({name, tensor.shape()});
  }
  return specs;
}

void check_indices(const NamedTensor& input, const InputUse& use, size_t sample) {
  const int64_t count = use.index_limit ? input.tensor.size() : 0;
  for (int64_t at = 0; at < count; ++at) {
    const auto index = input.tensor.at<int64_t>(at);
    if (index < -*use.index_limit || index >= *use.index_limit) {
      throw InputError(
          "input \"{}\" holds the index {} (sample {}), which is out of range for the "
          "model's table of {} rows; correct the input",
          input.name, index, sample + 1, *use.index_limit);
    }
  }
}

class SampleBuilder {
 public:
  SampleBuilder(const Graph& graph, const WorkloadRequest& request, Workload& workload)
      : inputs_(apply_shapes(graph.inputs, request.shapes)),
        random_(request.seed),
        workload_(workload) {
    for (const ValueInfo& input : inputs_) {
      uses_.push_back(trace_input(graph, input.name));
    }
    if (!request.example.empty()) {
      example_ = read_arrays(request.example);
    }
  }

  const std::vector<ValueInfo>& inputs() const { return inputs_; }

  // Generates what `given` lacks. Returns the sample's size in bytes.
  size_t add(const TensorSet& given) {
    const bool first = workload_.samples.empty();
    std::vector<std::string> repeated_notes;
    const std::vector<Shape> shapes = complete_shapes(apply_shapes(inputs_, shapes_of(given)),
                                                      first ? workload_.notes : repeated_notes);
    size_t bytes = 0;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      bytes += TensorType{inputs_[index].dtype, shapes[index]}.byte_size();
    }
    if (bytes > max_sample_bytes) {
      throw InputError(
          "one call's inputs would take {}; the limit is 8 GiB, so give a smaller --shape",
          format_bytes(static_cast<double>(bytes)));
    }
    TensorSet sample;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const std::string& name = inputs_[index].name;
      if (const Tensor* tensor = find_tensor(given, name)) {
        sample.push_back({name, *tensor});
        check_indices(sample.back(), uses_[index], workload_.samples.size());
      } else {
        sample.push_back({name, generate(index, shapes[index], first)});
      }
    }
    workload_.samples.push_back(std::move(sample));
    return bytes;
  }

 private:
  Tensor generate(size_t index, const Shape& shape, bool first) {
    const ValueInfo& input = inputs_[index];
    if (std::ranges::count(workload_.generated, input.name) == 0) {
      workload_.generated.push_back(input.name);
    }
    const Tensor* stored = find_tensor(example_, input.name);
    if (stored == nullptr || stored->shape() != shape) {
      return generate_input(input.name, {input.dtype, shape}, uses_[index], nullptr, random_);
    }
    const Tensor example = stored->cast(input.dtype);
    return first ? example
                 : generate_input(input.name, example.type(), uses_[index], &example, random_);
  }

  std::vector<ValueInfo> inputs_;
  std::vector<InputUse> uses_;
  TensorSet example_;
  Random random_;
  Workload& workload_;
};

// Expected outputs are split into samples like the inputs, so they need the inputs' named sizes.
std::vector<ValueInfo> outputs_at_input_sizes(const Workload& workload) {
  std::map<std::string, int64_t> sizes;  // Negative where the samples differ.
  for (const TensorSet& sample : workload.samples) {
    for (size_t index = 0; index < sample.size(); ++index) {
      const auto& dimensions = workload.inputs[index].dimensions;
      for (size_t axis = 0; dimensions && axis < dimensions->size(); ++axis) {
        const int64_t size = sample[index].tensor.shape()[axis];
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
  if (workload.expected.size() != workload.samples.size()) {
    throw InputError("--input holds {} and --expected holds {}; give as many of each",
                     counted(std::ssize(workload.samples), "sample"), workload.expected.size());
  }
  for (const TensorSet& outputs : workload.expected) {
    if (!std::ranges::is_permutation(outputs, workload.expected[0], {}, &NamedTensor::name,
                                     &NamedTensor::name)) {
      throw InputError(
          "--expected holds different outputs for different samples; give the same for each");
    }
  }
}

}  // namespace

std::vector<size_t> Workload::distinct_shapes() const {
  std::set<std::vector<Shape>> seen;
  std::vector<size_t> firsts;
  for (size_t index = 0; index < samples.size(); ++index) {
    std::vector<Shape> shapes;
    for (const NamedTensor& input : samples[index]) {
      shapes.push_back(input.tensor.shape());
    }
    if (seen.insert(shapes).second) {
      firsts.push_back(index);
    }
  }
  return firsts;
}

// ONNX Runtime can fix only the dimensions that have a name.
bool Workload::can_fix_shapes() const {
  return distinct_shapes().size() == 1 && std::ranges::all_of(inputs, [](const ValueInfo& input) {
           return input.dimensions &&
                  std::ranges::all_of(*input.dimensions, [](const Dimension& dimension) {
                    return dimension.known() || !dimension.name.empty();
                  });
         });
}

Workload build_workload(const Graph& graph, const WorkloadRequest& request) {
  Workload workload{.inputs = graph.inputs};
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

  SampleBuilder builder(graph, request, workload);
  if (request.inputs.empty()) {
    const size_t bytes = builder.add({});
    while (workload.samples.size() < synthetic_samples &&
           (workload.samples.size() + 1) * bytes <= synthetic_bytes) {
      builder.add({});
    }
  } else {
    for (const TensorSet& given :
         read_samples(request.inputs, builder.inputs(), Side::inputs, workload.notes)) {
      builder.add(given);
    }
    if (workload.synthetic()) {
      workload.notes.push_back(
          text("no data for {}; generating it", list_in_words(workload.generated)));
    }
  }
  if (!request.expected.empty()) {
    read_expected(request, workload);
  }
  return workload;
}

}  // namespace runoff
