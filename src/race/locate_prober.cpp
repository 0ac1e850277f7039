#include "race/locate_prober.h"

#include <algorithm>

#include "formats/onnx.h"
#include "formats/onnx_cut.h"
#include "formats/onnx_edit.h"
#include "graph/survey.h"

namespace runoff {
namespace {

namespace fs = std::filesystem;

// A probe that takes this much longer than the unchanged model has hung.
constexpr double hang_factor = 20;
constexpr double least_timeout_s = 60;

}  // namespace

Workshop::Workshop(Path file)
    : file_(std::move(file)),
      model_(read_onnx(file_)),
      wiring_(model_.graph),
      precision_(survey_model(model_).precision) {}

const Path& Workshop::variant(Progress& progress) {
  if (!variant_.empty()) {
    return variant_;
  }
  // Runtimes refuse a symbolic link that leads out of the model's folder.
  for (const auto& [location, data] : model_.data_files) {
    const Path twin = folder_.path() / location;
    std::error_code error;
    fs::create_directories(twin.parent_path(), error);
    fs::create_hard_link(data, twin, error);
    if (error && !os::is_file(twin)) {
      progress.step("copying " + location, std::nullopt);
      os::AtomicFile copy(twin);
      copy.append_file(data);
      copy.commit();
    }
  }
  variant_ = folder_.path() / "probe.onnx";
  for (int count = 2; fs::exists(variant_); ++count) {
    variant_ = folder_.path() / text("probe-{}.onnx", count);
  }
  return variant_;
}

WorkerProber::WorkerProber(Entry entry, Workshop& workshop, TensorSet inputs,
                           std::optional<double> timeout_s, Progress& progress)
    : entry_(std::move(entry)),
      workshop_(workshop),
      inputs_(std::move(inputs)),
      timeout_s_(timeout_s),
      progress_(progress),
      described_{.runtime = entry_.spec.runtime} {}

TensorSet WorkerProber::infer(const Entry& entry, const TensorSet& inputs) {
  const double start_s = os::now_s();
  const os::TemporaryFolder folder;
  const PlacedSample placed = TensorWriter(folder.path() / "inputs").append(inputs);
  LiveWorker worker(entry, timeout_s_, folder.path() / "outputs", progress_);
  TensorSet outputs = worker.infer(placed);
  if (!described_.disk_mb) {
    worker.describe(described_);
  }
  timeout_s_ =
      timeout_s_.value_or(std::max(least_timeout_s, hang_factor * (os::now_s() - start_s)));
  return outputs;
}

TensorSet WorkerProber::expose(const Names& tensors) {
  Entry entry = entry_;
  Names added;
  const std::vector<ValueInfo>& declared = workshop_.wiring().graph().outputs;
  for (const std::string& name : tensors) {
    if (std::ranges::count(entry.load.outputs, name) == 0) {
      entry.load.outputs.push_back(name);
    }
    if (std::ranges::count(declared, name, &ValueInfo::name) == 0) {
      added.push_back(name);
    }
  }
  if (!added.empty()) {
    entry.load.model = workshop_.variant(progress_);
    copy_with_outputs(workshop_.file(), added, entry.load.model);
  }
  return infer(entry, inputs_);
}

TensorSet WorkerProber::run(const Excerpt& excerpt) {
  Entry entry = entry_;
  entry.load.model = workshop_.variant(progress_);
  entry.load.outputs = names_of(excerpt.outputs);
  entry.load.fixed_shapes = true;
  entry.load.inputs.clear();
  for (const auto& [name, tensor] : excerpt.inputs) {
    entry.load.inputs.push_back({name, tensor.type(), Names(tensor.shape().size())});
  }
  write_excerpt(workshop_.file(), excerpt, entry.load.model);
  return infer(entry, excerpt.inputs);
}

}  // namespace runoff
