#include "race/winner.h"

#include <algorithm>
#include <array>

#include "result/json.h"
#include "runtimes/catalog.h"
#include "worker/drive.h"

namespace runoff {
namespace {

Document parse_one_race(const Path& file) {
  Document result = parse_document(as_text(os::MappedFile(file).bytes()));
  if (!result.contains("verdict")) {
    throw InputError(
        "it is not the result of one race; `runoff bench MODEL --json FILE` writes one");
  }
  return result;
}

// A result may have been moved together with its model.
std::string locate_beside(const Path& named, const Path& result_file) {
  const Path folder = result_file.parent_path();
  for (const Path& candidate : {folder / named.filename(), folder / named, named}) {
    if (os::is_file(candidate)) {
      return os::absolute_path(candidate).string();
    }
  }
  throw InputError("its model {} is gone; put that file beside the result", named.string());
}

// Any other kind of file might be taken for a source that executes code.
std::string locate_onnx(const std::string& named, const std::string& sha256,
                        const Path& result_file) {
  const std::array candidates{result_file.parent_path() / Path(named).filename(), Path(named)};
  const auto* same = std::ranges::find_if(candidates, [&](const Path& file) {
    return os::is_file(file) && os::file_sha256(file) == sha256;
  });
  std::string found = same != candidates.end() ? os::absolute_path(*same).string()
                                               : locate_beside(named, result_file);
  if (lower(Path(found).extension().string()) != ".onnx" || contains(found, std::string(1, '\0'))) {
    throw InputError("its model {} is not an .onnx file; open that file itself", found);
  }
  return found;
}

int count_in(const Document& object, const char* key, int most) {
  const Document& count = object.at(key);
  if (!count.is_number_unsigned() || count < 1 || count > most) {
    throw InputError("its \"{}\" is not a number from 1 to {}", key, most);
  }
  return count.get<int>();
}

void require_trust(const Winner& winner) {
  const RuntimeSpec& spec = winner.spec;
  if (const std::string risk = risk_of_running(spec.runtime, spec.options); !risk.empty()) {
    const bool builds = find_runtime(spec.runtime).form != Form::onnx;
    throw InputError(
        "its winner, {}, {}{}; add --trust, or the library's option `trust`, if you know where the "
        "result came from",
        spec.name, risk,
        builds              ? " from " + winner.model
        : spec.exec.empty() ? ""
                            : ", " + spec.exec);
  }
}

// The installation that raced, if it is still there.
std::string environment_of(const Winner& winner, const Path& location) {
  const Host host = find_runtime(winner.spec.runtime).host;
  if (!os::is_file(location) || (host != Host::library && host != Host::python)) {
    return "";
  }
  return (host == Host::library ? location : location.parent_path().parent_path()).string();
}

void settle_processing(const Document& workload, Winner& winner) {
  winner.metadata = workload.value("metadata", winner.metadata);
  auto steps = workload.value("processing", Metadata());
  if (const Document task = workload.value("task", Document()); task.is_string()) {
    steps["task"] = task;
  }
  for (const auto& [key, value] : steps) {
    winner.settings.push_back({key, {value}, false, text("the result's {}", one_line(key, 40))});
  }
}

RuntimeSpec spec_in(const Document& row) {
  RuntimeSpec spec{
      .runtime = row.at("runtime"), .name = row.at("name"), .device = row.at("device")};
  const RuntimeFacts& runtime = find_runtime(spec.runtime);
  if (runtime.host == Host::server) {
    throw InputError("its winner, {}, is a service already", spec.name);
  }
  spec.threads = count_in(row, "threads", max_threads);
  spec.precision =
      converts_precision(spec.runtime, spec.device) ? row.at("precision").get<std::string>() : "";
  spec.exec = runtime.host == Host::program ? row.at("location").get<std::string>() : "";
  spec.options = row.value("options", spec.options);
  return spec;
}

void settle_model(const Document& workload, const Document& row, const Path& file, Winner& winner) {
  winner.raced_as = workload.at("model");
  const std::string own_file = row.value("model", "");
  winner.sha256 = own_file.empty() ? workload.at("sha256") : row.at("model_sha256");
  winner.data_sha256 = own_file.empty() ? workload.value("data_sha256", Metadata())
                                        : row.value("model_data_sha256", Metadata());
  if (const Form form = find_runtime(winner.spec.runtime).form; form != Form::onnx) {
    winner.model = own_file.empty() ? winner.raced_as : own_file;
    const Path named = (Path(winner.model) / "").parent_path();
    const Path beside = file.parent_path() / named.filename();
    if (form != Form::torch && (os::is_file(beside) || os::is_folder(beside))) {
      winner.model = beside.string();
    }
  } else {
    const std::string named = own_file.empty() ? workload.value("file", winner.raced_as)
                                               : row.value("model_file", own_file);
    winner.model = locate_onnx(named, winner.sha256, file);
  }
}

Winner winner_in(const Document& result, const Path& file, bool trusted) {
  const Document& verdict = result.at("verdict");
  if (verdict.at("winner").is_null()) {
    throw InputError("it names no winner; give the model itself");
  }
  const Document& rows = result.at("contestants");
  const auto row = std::find_if(rows.begin(), rows.end(), [&](const Document& contestant) {
    return contestant.at("name") == verdict["winner"];
  });
  if (row == rows.end()) {
    throw InputError("its winner is not among its contestants");
  }
  Winner winner{
      .spec = spec_in(*row), .cpu = result.at("machine").at("cpu"), .version = row->at("version")};
  settle_model(result.at("workload"), *row, file, winner);
  settle_processing(result["workload"], winner);
  // A form that joined with its own file may have its channels elsewhere.
  if (find_runtime(winner.spec.runtime).form != Form::onnx && !row->value("model", "").empty()) {
    std::erase_if(winner.settings, [](const Setting& setting) { return setting.key == "layout"; });
  }
  winner.fixed_shapes = result["workload"].value("fixed_shapes", false);
  if (trusted) {
    winner.spec.env = environment_of(winner, row->value("location", ""));
  } else {
    require_trust(winner);
  }
  const Document setup = verdict.value("setup", Document());
  for (const Document& input : result["workload"].at("inputs")) {
    if (auto shape = input.at("shape").get<Shape>(); !shape.empty()) {
      // `capacity` may have chosen another batch than that of the inputs.
      if (setup.is_object() && shape[0] == result["workload"].value("batch", int64_t{1})) {
        shape[0] = setup.value("batch", shape[0]);
      }
      winner.shapes.push_back(
          text("{}:{}", input.at("name").get<std::string>(), shape_text(shape)));
    }
  }
  // A server's instances are processes, so those that shared their threads get an equal part.
  if (setup.is_object()) {
    winner.instances = count_in(setup, "instances", max_callers);
    const int threads = count_in(setup, "threads", max_threads);
    winner.throughput_threads = setup.at("throughput_mode") ? std::optional(threads) : std::nullopt;
    winner.spec.threads =
        winner.throughput_threads ? std::max(threads / winner.instances, 1) : threads;
  }
  return winner;
}

}  // namespace

bool names_winner(const std::string& model, const std::string& runtime) {
  const bool is_result =
      lower(Path(model).extension().string()) == ".json" && !model.starts_with("hf:");
  if (is_result && !runtime.empty()) {
    throw InputError("a result names its winner; leave out -r, or give the model instead");
  }
  return is_result;
}

std::string risk_of_running(const std::string& runtime,
                            const std::map<std::string, std::string>& options) {
  const RuntimeFacts& facts = find_runtime(runtime);
  if (facts.host == Host::program || facts.form != Form::onnx) {
    return facts.form != Form::onnx ? "builds its model in Python" : "executes a program";
  }
  const bool names_a_path = std::ranges::any_of(options, [&](const auto& option) {
    // It is only on or off.
    if (runtime == "native" && option.first == "libraries") {
      return false;
    }
    const auto is_in_key = [key = lower(option.first)](const char* word) {
      return contains(key, word);
    };
    return option.second.find_first_of("/\\") != std::string::npos ||
           contains(option.second, ".so") ||
           std::ranges::any_of(std::array{"path", "dir", "file", "librar"}, is_in_key);
  });
  return names_a_path ? "has an option that names a path" : "";
}

Winner read_winner(const Path& file, bool trusted) {
  try {
    return winner_in(parse_one_race(file), file, trusted);
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  } catch (const Document::exception& error) {
    throw InputError("{}: the result is damaged ({}); run the race again", file.string(),
                     one_line(error.what(), 120));
  }
}

void adopt_winner(const Winner& winner, bool keeps_shapes, SubjectOptions& options) {
  options.model = winner.model;
  // A PyTorch source is built for its shapes, and would be another build for being told them.
  if (keeps_shapes && options.shapes.empty() &&
      find_runtime(winner.spec.runtime).form == Form::onnx) {
    options.shapes = winner.shapes;
  }
  options.raced_settings = winner.settings;
  options.raced_metadata = winner.metadata;
}

void require_same_model(const Winner& winner, const Subject& now) {
  const Path& onnx = now.files.onnx;
  bool is_same = (now.files.original && winner.sha256 == now.files.original->sha256) ||
                 (!onnx.empty() && winner.sha256 == os::file_sha256(onnx));
  for (const auto& [location, path] : now.model.data_files) {
    const auto raced = winner.data_sha256.find(location);
    is_same = is_same && (winner.data_sha256.empty() || (raced != winner.data_sha256.end() &&
                                                         raced->second == os::file_sha256(path)));
  }
  if (!is_same) {
    throw InputError("{} is not the model that was raced: its hash differs. Run the race again{}",
                     winner.model,
                     now.files.original ? ", or give its --weights, --opset and --shape" : "");
  }
}

std::string changes_since(const Winner& winner, const std::string& version) {
  constexpr size_t longest = 100;
  const std::string cpu = os::describe_machine().cpu;
  if (winner.cpu == cpu && winner.version == version) {
    return "";
  }
  return text(
      "the result is of version {} on {}, and this is version {} on {}; race again to be sure of "
      "it",
      one_line(winner.version, longest), one_line(winner.cpu, longest), version, cpu);
}

}  // namespace runoff
