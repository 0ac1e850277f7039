#include "race/subject.h"

#include <algorithm>

#include "formats/onnx.h"
#include "workload/settings_file.h"

namespace runoff {
namespace {

// A trained model often has a few; they matter when they are common.
constexpr double notable_denormal_share = 1e-3;

bool is_open(const Dimension& dimension) {
  return !dimension.name.empty();
}

std::vector<ValueInfo> with_open_sizes(std::vector<ValueInfo> values) {
  for (ValueInfo& value : values) {
    for (Dimension& dimension : *value.dimensions) {
      dimension.size = is_open(dimension) ? -1 : dimension.size;
    }
  }
  return values;
}

// A built source keeps to the shapes that it was built for, but where the user's data may vary.
std::vector<ShapeSpec> built_shapes(const Original& original, bool has_data) {
  std::vector<ShapeSpec> specs;
  for (const ValueInfo& input : original.inputs) {
    if (has_data && std::ranges::any_of(*input.dimensions, is_open)) {
      continue;
    }
    specs.push_back({input.name, {}});
    for (const Dimension& dimension : *input.dimensions) {
      specs.back().shape.push_back(dimension.size);
    }
  }
  return specs;
}

// The processing that came from the user or from the source, and so is not in the ONNX file.
Metadata metadata_to_carry(const Subject& subject) {
  if (subject.source.settings.empty() && to_metadata(subject.files.processing).empty()) {
    return {};
  }
  Metadata metadata = metadata_with_settings(subject.model, subject.source.settings);
  // It is large.
  if (subject.workload.corpus->content() != Content::text) {
    metadata.erase(tokenizer_metadata_key);
  }
  return metadata;
}

}  // namespace

Settings users_settings(const SubjectOptions& options) {
  Settings settings =
      options.settings_file.empty() ? Settings() : read_settings_file(options.settings_file);
  settings.insert(settings.end(), options.settings.begin(), options.settings.end());
  // A mistake should not wait for a download or an export.
  resolve_processing({}, settings);
  return settings;
}

SourceRequest source_request(const SubjectOptions& options) {
  SourceRequest request{.name = options.model,
                        .weights = options.weights,
                        .opset = options.opset,
                        .settings = users_settings(options),
                        .for_real_inputs = options.for_export || !options.inputs.empty()};
  for (const std::string& shape : options.shapes) {
    request.shapes.push_back(parse_shape_spec(shape));
  }
  return request;
}

Model read_model(const ModelFiles& files) {
  Model model;
  if (files.onnx.empty()) {
    model.graph = {.inputs = with_open_sizes(files.original->inputs),
                   .outputs = with_open_sizes(files.original->outputs)};
  } else {
    model = read_onnx(files.onnx);
  }
  add_processing(files.processing, model);
  return model;
}

Survey survey_of(const ModelFiles& files, const Model& model) {
  Survey survey = files.onnx.empty() ? Survey() : survey_model(model);
  // A conversion widens the weights of a .tflite file, but does not bring their digits back.
  if (files.onnx.empty() || (files.original && files.original->form == Form::litert)) {
    survey.precision = files.original->precision;
  }
  return survey;
}

Subject read_subject(const SubjectOptions& options, const Path& env, Progress& progress) {
  Subject subject{.source = source_request(options)};
  subject.source.env = env;
  subject.files = resolve_source(subject.source, progress);
  subject.model = read_model(subject.files);
  for (const auto& [key, value] : options.raced_metadata) {
    subject.model.metadata[key] = value;
  }
  Settings& settings = subject.source.settings;
  settings.insert(settings.begin(), options.raced_settings.begin(), options.raced_settings.end());
  subject.survey = survey_of(subject.files, subject.model);
  return subject;
}

Subject prepare_subject(const SubjectOptions& options, const Path& env, Progress& progress) {
  Subject subject = read_subject(options, env, progress);
  const std::optional<Original>& original = subject.files.original;
  const bool has_data = !options.inputs.empty();
  Processing processing = resolve_processing(subject.model, subject.source.settings);
  // There the task is meant for the file.
  processing.asked_for = processing.asked_for && (has_data || !options.for_export);
  subject.workload = build_workload(
      subject.model.graph,
      {.shapes = original ? built_shapes(*original, has_data) : subject.source.shapes,
       .inputs = options.inputs,
       .expected = options.expected,
       .labels = options.labels,
       .example = original ? original->example : Path(),
       .seed = options.seed,
       .processing = processing,
       .rows_per_call = options.rows_per_call});
  for (const std::string& note : subject.workload.notes) {
    progress.note(note);
  }
  if (options.for_export || subject.workload.has_processing()) {
    std::ranges::copy(subject.files.processing.warnings,
                      std::back_inserter(subject.files.warnings));
  }
  return subject;
}

WorkloadRecord record_workload(const Subject& subject, const SubjectOptions& options) {
  const Workload& workload = subject.workload;
  const Path& onnx = subject.files.onnx;
  WorkloadRecord record{
      .model = options.model,
      .file = onnx.string(),
      .sha256 = onnx.empty() ? subject.files.original->sha256 : os::file_sha256(onnx),
      .opset = subject.model.opset(),
      .precision = subject.survey.precision,
      .producer = subject.model.producer,
      .input_files = options.inputs,
      .synthetic_inputs = workload.synthetic(),
      .samples = std::ssize(workload),
      .batch = workload.batch(),
      .distinct_shapes = std::ssize(workload.shapes),
      .fixed_shapes = workload.can_fix_shapes(),
      .task = workload.processing.task == Task::none ? "" : task_name(workload.processing.task)};
  if (workload.has_processing()) {
    record.processing =
        describe_processing(workload.processing, workload.corpus->content() == Content::pictures);
  }
  record.metadata = metadata_to_carry(subject);
  for (const auto& [location, path] : subject.model.data_files) {
    record.data_sha256[location] = os::file_sha256(path);
  }
  if (const auto& original = subject.files.original) {
    record.exporter = original->exporter;
    record.export_error = original->export_error;
    record.seeded_weights = original->seeded_weights;
  }
  for (size_t index = 0; index < workload.inputs.size(); ++index) {
    const ValueInfo& input = workload.inputs[index];
    record.inputs.emplace_back(input.name, TensorType{input.dtype, workload.shapes[0][index]});
  }
  for (const ValueInfo& output : workload.outputs) {
    record.outputs.push_back(output.name);
  }
  for (const ValueInfo& output : workload.left_out) {
    record.outputs_left_out.push_back(output.name);
  }
  return record;
}

std::vector<std::string> workload_warnings(const Subject& subject) {
  std::vector<std::string> warnings = subject.files.warnings;
  for (const ValueInfo& output : subject.workload.left_out) {
    warnings.push_back(text("Output \"{}\" ({}) is left out: only numeric tensors are compared.",
                            output.name, output.describe()));
  }
  const int64_t denormals = count_denormal_weights(subject.model);
  if (static_cast<double>(denormals) >
      notable_denormal_share * static_cast<double>(subject.survey.parameters)) {
    warnings.push_back(
        text("{} weights are denormal (below 1.2e-38), which makes some CPUs many "
             "times slower unless a runtime flushes them; set them to zero.",
             denormals));
  }
  return warnings;
}

}  // namespace runoff
