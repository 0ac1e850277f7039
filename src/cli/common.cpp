#include "cli/common.h"

#include "race/deploying.h"

#include <algorithm>

#include "base/precision.h"
#include "formats/onnx.h"
#include "report/terminal.h"
#include "runtimes/spec.h"
#include "workload/inputs.h"

namespace runoff::cli {
namespace {

constexpr int64_t max_opset = 1000;
constexpr double max_timeout_s = 1e6;
constexpr double max_tolerance = 100;
constexpr double max_tie_percent = 100;

void add_model_files(const std::string& model, std::vector<std::string>& files) {
  files.push_back(model);
  try {
    for (const auto& [location, path] : read_onnx(model).data_files) {
      files.push_back(path.string());
    }
  } catch (const Error&) {
    // It is another kind of source, or its fault is reported when it is loaded.
    return;
  }
}

}  // namespace

void add_model_options(Options& options, SubjectOptions& subject) {
  options.section("Model");
  options.add_required({"MODEL", "",
                        "An .onnx, .pt2, TorchScript, Ultralytics, Keras or .tflite file;\n"
                        "a SavedModel; FILE.py:FUNCTION;\n"
                        "timm:NAME; torchvision:NAME; or hf:REPO[/FILE]"},
                       subject.model);
  add_build_options(options, subject);
}

void add_build_options(Options& options, SubjectOptions& subject) {
  options.add({"--weights", "FILE", "Your own state dict for a PyTorch source"}, subject.weights);
  options.add_integer({"--opset", "N", "The ONNX opset to export a PyTorch source to"}, 1,
                      max_opset, [&](int64_t opset) { subject.opset = static_cast<int>(opset); });
  options.add_repeatable({"--shape", "SPEC", "x:1x3x224x224, 1x3x224x224 or batch:8; repeatable"},
                         subject.shapes);
}

void add_input_options(Options& options, SubjectOptions& subject) {
  options.add_repeatable({"-i,--input", "[NAME=]PATH",
                          "Pictures, .txt, .csv, .npy, .npz, .pb or a folder; repeatable"},
                         subject.inputs);
  options.add_integer({"--seed", "N", "For generated inputs and the order of rounds (default 0)"},
                      0, std::numeric_limits<int64_t>::max(),
                      [&](int64_t seed) { subject.seed = static_cast<uint64_t>(seed); });
}

void add_processing_options(Options& options, SubjectOptions& subject) {
  options.section("Processing");
  options.add({"--processing", "FILE", "A TOML file of the settings below, as in top_k = 3"},
              subject.settings_file);
  for (const SettingKind& kind : setting_kinds()) {
    std::string option = text("--{}", kind.key);
    std::ranges::replace(option, '_', '-');
    options.add({option, kind.value_name, kind.help},
                [&subject, &kind, option](const std::string& value) {
                  subject.settings.push_back({kind.key, {value}, false, option, Path()});
                });
  }
}

void add_worker_options(Options& options, std::optional<int>& threads,
                        std::optional<double>& timeout_s) {
  options.add_integer(
      {"--threads", "N", "For each contestant (default: the usable physical cores)"}, 1,
      max_threads, [&](int64_t count) { threads = static_cast<int>(count); });
  options.add_positive({"--timeout", "SECONDS", "A worker that is silent this long has hung"},
                       max_timeout_s, [&](double seconds) { timeout_s = seconds; });
}

void add_timing_options(Options& options, RaceOptions& race) {
  options.section("Timing");
  options.add_positive(
      {"--time", "SECONDS", text("The budget for the whole race (default {:g})", default_budget_s)},
      max_budget_s, [&](double seconds) { race.budget_s = seconds; });
  options.add_integer({"--runs", "N", "Exactly N timed calls for each contestant, with no budget"},
                      1, max_timed_calls, [&](int64_t calls) { race.runs = calls; });
  options.add_integer({"--warmup", "N", "Exactly N warm-up calls for each worker"}, 0,
                      max_timed_calls, [&](int64_t calls) { race.warmup = calls; });
  options.add({"--boundary", "model|end-to-end",
               "Which time decides (default: end to end, with processing or a service)"},
              [&](const std::string& name) {
                if (name != "model" && name != "end-to-end") {
                  throw InputError("--boundary takes model or end-to-end, not \"{}\"", name);
                }
                race.boundary = name == "model" ? Boundary::model : Boundary::end_to_end;
              });
}

void add_verdict_options(Options& options, RaceOptions& race) {
  options.section("Verdict");
  options.add_repeatable(
      {"--require", "LIMIT",
       "What the winner must meet; repeatable: p99:50ms, throughput:100/s,\n"
       "memory:200MB, cold-start:500ms, disk:50MB"},
      [&](const std::string& typed) { race.requirements.push_back(parse_requirement(typed)); });
  options.add({"--prefer", "WHAT", "What decides then: latency, throughput, cold-start or memory"},
              [&](const std::string& typed) { race.prefer = parse_preference(typed); });
  options.add_positive({"--tie", "PERCENT", "Times this close count as a tie (default 3)"},
                       max_tie_percent, [&](double percent) { race.tie_margin = percent / 100; });
  options.add({"--allow-precision", "P", "Lets rows down to tf32, fp16, bf16 or int8 win"},
              [&](const std::string& name) {
                if (find_precision(name) == nullptr) {
                  throw InputError("--allow-precision takes tf32, fp16, bf16 or int8, not \"{}\"",
                                   name);
                }
                race.allowed_precision = name;
              });
}

void add_json_option(Options& options, JsonTarget& json) {
  options.section("Output");
  options.add({"--json", "FILE", "Write it all as JSON; - is stdout"}, json.name);
}

void RaceCommand::add_options(Options& options) {
  add_model_options(options, race.subject);
  add_race_options(options);
}

void RaceCommand::add_race_options(Options& options) {
  add_input_options(options, race.subject);
  options.section("Contestants");
  options.add_repeatable({"-r,--runtime", "SPEC",
                          "RUNTIME[,KEY=VALUE...]; repeatable (default: all that are found)\n"
                          "Runtimes: native, onnxruntime, openvino, torch, tensorflow, litert,\n"
                          "tensorrt, onnxruntime-csharp, mlnet, remote, command\n"
                          "Keys: name, device, precision, threads, mode, model, env, exec, via,\n"
                          "url, token_env, opt.KEY"},
                         race.runtimes);
  options.add_flag({"--all", "", "Add the rows that are slow to compile or build"}, race.all);
  add_worker_options(options, race.threads, race.timeout_s);
  options.section("Parity");
  options.add_repeatable(
      {"--expected", "[NAME=]PATH", "The right outputs for --input, as the reference; repeatable"},
      race.subject.expected);
  options.add({"--labels", "FILE", "A CSV of each input's name and class, for accuracy"},
              race.subject.labels);
  options.add({"--reference", "NAME", "The contestant or runtime to hold the others against"},
              race.parity.reference);
  options.add_positive({"--tolerance", "ERROR", "The largest error that passes (0.001 at fp32)"},
                       max_tolerance, [&](double error) { race.parity.tolerance = error; });
  options.add_positive(
      {"--min-agreement", "SHARE", "What the predictions of a row below fp32 must reach, up to 1"},
      1, [&](double share) { race.parity.min_agreement = share; });
  add_processing_options(options, race.subject);
  add_json_option(options, json);
  options.add({"--label", "TEXT", "This machine's name in the result (default: its host name)"},
              race.label);
}

void check_targets(const JsonTarget& json, const ReportTargets& reports,
                   const SubjectOptions& subject, const std::vector<std::string>& runtimes) {
  protect_inputs("--json", json.name, subject, runtimes);
  json.require_writable();
  for (const std::string& file : reports.files()) {
    protect_inputs("-o", file, subject, runtimes);
  }
  reports.require_writable({json.name});
}

void RaceCommand::check_targets() const {
  cli::check_targets(json, reports, race.subject, race.runtimes);
}

Result RaceCommand::run(const std::vector<std::string>& arguments) const {
  check_targets();
  ConsoleProgress progress;
  Result result = job(race, progress);
  progress.clear();
  result.command = arguments;
  result.verdict.deploy = deploying_lines(result, race, json.name);
  json.publish([&](const Style& style) { return render_result(result, style); },
               [&] { return result_json(result); });
  reports.write_result([&] { return result_json(result); });
  return result;
}

void protect_inputs(const std::string& option, const std::string& file,
                    const SubjectOptions& subject, const std::vector<std::string>& runtimes) {
  if (!os::is_file(file)) {
    return;
  }
  std::vector<std::string> read = {subject.weights, subject.settings_file, subject.labels};
  add_model_files(subject.model, read);
  for (const RuntimeSpec& spec : parse_runtime_specs(runtimes)) {
    add_model_files(spec.model, read);
  }
  for (const Setting& setting : subject.settings) {
    read.push_back(setting.values[0]);
  }
  for (const auto* arguments : {&subject.inputs, &subject.expected}) {
    for (const std::string& argument : *arguments) {
      read.push_back(argument);
      read.push_back(argument.substr(argument.find('=') + 1));
    }
  }
  for (const std::string& other : read) {
    std::error_code missing;
    if (std::filesystem::equivalent(file, other, missing)) {
      throw InputError("{} would overwrite {}, which this command reads; choose another name",
                       option, other);
    }
    if (is_picture_under(file, other)) {
      throw InputError("{} would overwrite {}, one of the pictures in {}; choose another name",
                       option, file, other);
    }
  }
}

}  // namespace runoff::cli
