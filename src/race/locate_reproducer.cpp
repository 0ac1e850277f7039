#include "race/locate_reproducer.h"

#include <algorithm>

#include "formats/onnx_cut.h"
#include "os/folder.h"
#include "os/shell.h"
#include "race/race.h"

namespace runoff {
namespace {

namespace fs = std::filesystem;

constexpr const char* model_name = "model.onnx";
constexpr const char* reference_name = "reference.onnx";
constexpr const char* data_name = "test_data_set_0";

// The contestant, in words that hold in any folder.
std::string spec_text(const Entry& entry) {
  const RuntimeSpec& spec = entry.spec;
  std::string words = spec.runtime;
  const auto add = [&](const std::string& key, const std::string& value) {
    words += value.empty() ? "" : text(",{}={}", key, value);
  };
  add("device", spec.device == "cpu" ? "" : spec.device);
  add("precision", spec.precision);
  add("env", spec.env.empty() ? "" : os::absolute_path(spec.env).string());
  add("exec", spec.exec.empty() ? "" : entry.launch.location.string());
  for (const auto& [key, value] : spec.options) {
    words += "," + option_text(spec.runtime, key, value);
  }
  return words;
}

std::string command_text(const ReproducerRequest& request) {
  return text("runoff check {} -i {} --expected {} -r {} --threads {} --tolerance {}", model_name,
              data_name, data_name, os::typed_word(spec_text(request.contestant.entry())),
              request.contestant.entry().load.threads, request.tolerance);
}

// What that command finds.
Contestant check_folder(const ReproducerRequest& request, const Path& folder) {
  const std::string data = (folder / data_name).string();
  RaceOptions options;
  options.timing = false;
  options.subject.model = (folder / model_name).string();
  options.subject.inputs = {data};
  options.subject.expected = {data};
  options.runtimes = {spec_text(request.contestant.entry())};
  options.threads = request.contestant.entry().load.threads;
  options.timeout_s = request.timeout_s;
  options.parity.tolerance = request.tolerance;
  Progress silence;
  try {
    Result result = run_race(options, silence);
    if (result.partial) {
      throw Interrupted();
    }
    return std::move(result.contestants.at(0));
  } catch (const InputError& error) {
    return {.status = Status::failed, .reason = error.what()};
  }
}

// Returns a line for each file.
std::string write_tensors(const TensorSet& tensors, const std::string& kind, const Path& folder) {
  std::string lines;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const std::string name = text("{}/{}_{}.pb", data_name, kind, index);
    write_onnx_tensor(tensors[index], folder / name);
    lines += text("  {}: \"{}\", {}\n", name, tensors[index].name,
                  tensors[index].tensor.type().describe());
  }
  return lines;
}

// Expected outputs go with given inputs, so nodes that read only weights get an input to ignore.
Excerpt with_some_input(Excerpt excerpt) {
  if (excerpt.inputs.empty()) {
    excerpt.inputs.push_back({"runoff_unused_input", Tensor::of<float>(DType::float32, {1}, {0})});
  }
  return excerpt;
}

std::string write_files(const ReproducerRequest& request, const Path& folder) {
  const Excerpt excerpt = with_some_input(request.cut.excerpt);
  fs::create_directories(folder / data_name);
  write_standalone_excerpt(request.contestant.workshop().file(), excerpt, folder / model_name);
  std::string lines =
      text("  {}: {}, opset {}\n", model_name, counted(std::ssize(excerpt.nodes), "node"),
           request.contestant.workshop().opset());
  if (request.reference_excerpt) {
    write_standalone_excerpt(request.reference.workshop().file(),
                             with_some_input(*request.reference_excerpt), folder / reference_name);
    lines += text("  {}: the same part of the reference's file\n", reference_name);
  }
  lines += write_tensors(excerpt.inputs, "input", folder);
  return lines + write_tensors(excerpt.outputs, "output", folder);
}

std::string describe_setting(const ReproducerRequest& request) {
  const Contestant& row = request.row;
  const os::Machine& machine = request.result.machine;
  std::string lines = text("  Runtime: {} {}, on {}, {}, {}\n", row.runtime, row.version,
                           row.device, row.precision, counted(row.threads, "thread"));
  for (const auto& [key, value] : row.settings) {
    lines += text("    {} = {}\n", key, value);
  }
  lines += text("  Inputs and expected outputs: from {}, version {}\n", request.location.reference,
                request.reference.version());
  lines += text("  Machine: {} ({}), {}\n", machine.cpu, join(request.result.cpu_features, " "),
                machine.system);
  return lines + text("  Written by runoff {}\n", RUNOFF_VERSION);
}

std::string report_text(const ReproducerRequest& request, const Reproducer& reproducer,
                        const Contestant& checked, const std::string& files) {
  std::string out = headline(request.location) + "\n\nIn the whole model\n";
  for (const std::string& sentence : evidence(request.location)) {
    out += text("  {}\n", sentence);
  }
  out += text("\nTo repeat it, in this folder\n  {}\n", reproducer.command);
  out += text("  Result: {}; {}\n", status_name(checked.status), checked.reason);
  out += "  An error is |got - expected| over the larger of |expected| and the local RMS.\n";
  return printable(text("{}\nFiles\n{}\nSetting\n{}", out, files, describe_setting(request)));
}

// Making the folder claims the name, and a rename may replace only an empty folder.
Path publish(const Path& staged, const Path& parent, const std::string& stem) {
  for (int count = 1;; ++count) {
    Path folder = parent / (count == 1 ? stem : text("{}-{}", stem, count));
    if (!fs::exists(fs::symlink_status(folder)) && fs::create_directory(folder)) {
      if (const std::error_code error = os::rename_folder(staged, folder)) {
        throw fs::filesystem_error("cannot rename", error);
      }
      return folder;
    }
  }
}

Path nearest_existing(const Path& path) {
  Path found = os::absolute_path(path);
  std::error_code error;
  while (!fs::exists(fs::symlink_status(found, error)) && found.has_relative_path()) {
    found = found.parent_path();
  }
  return found;
}

}  // namespace

void require_room_for_reproducers(const Path& parent) {
  try {
    const os::TemporaryFolder trial(nearest_existing(parent));
  } catch (const SystemError& error) {
    throw InputError("{}; give --reproducers a folder that you can write to", error.what());
  }
}

Reproducer write_reproducer(const ReproducerRequest& request) {
  try {
    // On the target's file system, where a rename works.
    const os::TemporaryFolder scratch(nearest_existing(request.parent));
    const Path staged = scratch.path() / "reproducer";
    const std::string files = write_files(request, staged);
    const Contestant checked = check_folder(request, staged);
    Reproducer reproducer{.nodes = std::ssize(request.cut.nodes),
                          .error = request.cut.error,
                          .tolerance = request.tolerance,
                          .command = command_text(request),
                          .confirmed = checked.status == Status::mismatch};
    // After a discrete choice, a few differences prove nothing, but they are the ones sought.
    reproducer.confirmed = reproducer.confirmed || (checked.status == Status::inconclusive &&
                                                    contains(checked.reason, "differs in"));
    if (!reproducer.confirmed && checked.status != Status::ok) {
      reproducer.failure = checked.reason;
    }
    os::write_atomically(staged / "README.txt", report_text(request, reproducer, checked, files));
    fs::create_directories(request.parent);
    // A contestant's name is the user's text. Its runtime's is safe as a path.
    reproducer.folder = publish(staged, request.parent, request.row.runtime).string();
    return reproducer;
  } catch (const fs::filesystem_error& error) {
    throw SystemError("cannot write in {}: {}", request.parent.string(), error.code().message());
  }
}

}  // namespace runoff
