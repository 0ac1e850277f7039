#include "serve/winner.h"

#include <algorithm>

#include "result/json.h"
#include "runtimes/catalog.h"
#include "worker/drive.h"

namespace runoff::serve {
namespace {

Document parse_result(const Path& file) {
  Document result = parse_document(as_text(os::MappedFile(file).bytes()));
  if (!result.contains("verdict")) {
    throw InputError(
        "it is not the result of one race; `runoff bench MODEL --json FILE` writes one");
  }
  return result;
}

// A result may have been moved together with its model.
std::string locate(const Path& named, const Path& result_file) {
  const Path folder = result_file.parent_path();
  for (const Path& candidate : {folder / named.filename(), folder / named, named}) {
    if (os::is_file(candidate)) {
      return std::filesystem::absolute(candidate).string();
    }
  }
  throw InputError("its model {} is gone; put that file beside the result", named.string());
}

// Any other kind of file might be taken for a source that executes code.
std::string locate_onnx(const std::string& named, const std::string& sha256,
                        const Path& result_file) {
  const bool unchanged = os::is_file(named) && os::file_sha256(named) == sha256;
  std::string found =
      unchanged ? std::filesystem::absolute(named).string() : locate(named, result_file);
  if (lower(Path(found).extension().string()) != ".onnx") {
    throw InputError("its model {} is not an .onnx file; serve that file itself, with -r", found);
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
  const bool names_a_path = std::ranges::any_of(spec.options, [](const auto& option) {
    return option.second.find_first_of("/\\") != std::string::npos ||
           contains(lower(option.first), "path") || contains(lower(option.first), "dir");
  });
  const std::string risk = !spec.exec.empty() ? "executes " + spec.exec
                           : find_runtime(spec.runtime).needs_torch_form
                               ? "builds " + winner.model + " in Python"
                           : names_a_path ? "has an option that names a path"
                                          : "";
  if (!risk.empty()) {
    throw InputError("its winner, {}, {}; add --trust if you know where the result came from",
                     spec.name, risk);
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
  spec.precision = runtime.converts_precision ? row.at("precision").get<std::string>() : "";
  spec.exec = runtime.host == Host::program ? row.at("location").get<std::string>() : "";
  spec.options = row.value("options", spec.options);
  return spec;
}

void settle_model(const Document& workload, const Document& row, const Path& file, Winner& winner) {
  winner.raced_as = workload.at("model");
  const std::string own_file = row.value("model", "");
  winner.sha256 = own_file.empty() ? workload.at("sha256") : row.at("model_sha256");
  if (own_file.empty()) {
    winner.data_sha256 = workload.value("data_sha256", winner.data_sha256);
  }
  if (find_runtime(winner.spec.runtime).needs_torch_form) {
    winner.model = own_file.empty() ? winner.raced_as : own_file;
  } else {
    const std::string named = own_file.empty() ? workload.value("file", winner.raced_as) : own_file;
    winner.model = locate_onnx(named, winner.sha256, file);
  }
}

Winner winner_in(const Document& result, const Path& file) {
  const Document& verdict = result.at("verdict");
  if (verdict.at("winner").is_null()) {
    throw InputError("it names no winner; serve the model itself, with -r");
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
  for (const Document& input : result["workload"].at("inputs")) {
    if (const auto shape = input.at("shape").get<Shape>(); !shape.empty()) {
      winner.shapes.push_back(
          text("{}:{}", input.at("name").get<std::string>(), shape_text(shape)));
    }
  }
  // A server's instances are processes, so those that shared their threads get an equal part.
  if (const Document setup = verdict.value("setup", Document()); setup.is_object()) {
    winner.instances = count_in(setup, "instances", max_callers);
    const int threads = count_in(setup, "threads", max_threads);
    winner.spec.threads =
        setup.at("throughput_mode") ? std::max(threads / winner.instances, 1) : threads;
  }
  return winner;
}

}  // namespace

Winner read_winner(const Path& file, bool trusted) {
  try {
    Winner winner = winner_in(parse_result(file), file);
    if (!trusted) {
      require_trust(winner);
    }
    return winner;
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  } catch (const Document::exception& error) {
    throw InputError("{}: the result is damaged ({}); run the race again", file.string(),
                     one_line(error.what(), 120));
  }
}

void require_same_model(const Winner& winner, const WorkloadRecord& now) {
  if (now.sha256 != winner.sha256 ||
      (!winner.data_sha256.empty() && now.data_sha256 != winner.data_sha256)) {
    throw InputError("{} is not the model that was raced: its hash differs. Run the race again{}",
                     winner.model,
                     now.exporter.empty() ? "" : ", or give its --weights, --opset and --shape");
  }
}

}  // namespace runoff::serve
