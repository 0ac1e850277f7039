// A model made ready for contestants: its files, its graph and its workload.
#pragma once

#include "graph/survey.h"
#include "result/result.h"
#include "sources/source.h"
#include "workload/settings.h"
#include "workload/workload.h"

namespace runoff {

// As the user typed them.
struct SubjectOptions {
  std::string model;
  std::string weights;
  std::optional<int> opset;
  std::vector<std::string> shapes;
  std::vector<std::string> inputs;
  std::vector<std::string> expected;
  std::string labels;
  uint64_t seed = 0;
  std::string settings_file;
  Settings settings;
  // The model will be written to a file, which must suit inputs that are not given now.
  bool for_export = false;
  int64_t rows_per_call = 1;  // See WorkloadRequest.
  // From a result: what goes over the model's metadata, and under the settings above.
  Metadata raced_metadata;
  Settings raced_settings;
};

struct Subject {
  SourceRequest source;
  ModelFiles files;
  // Just the signature, if the export failed.
  Model model;
  Survey survey;
  Workload workload;
};

// Those of the file, and then those of the options.
Settings users_settings(const SubjectOptions& options);
SourceRequest source_request(const SubjectOptions& options);
// With its source's processing in its metadata. Just the signature, if the export failed.
Model read_model(const ModelFiles& files);
Survey survey_of(const ModelFiles& files, const Model& model);
// All but its workload.
Subject read_subject(const SubjectOptions& options, const Path& env, Progress& progress);
// Tells `progress` what was assumed about the inputs.
Subject prepare_subject(const SubjectOptions& options, const Path& env, Progress& progress);

// Reads the model's files through once, to hash them.
WorkloadRecord record_workload(const Subject& subject, const SubjectOptions& options);
// What a reader of the result should know about the workload.
std::vector<std::string> workload_warnings(const Subject& subject);

}  // namespace runoff
