#include "runtimes/spec.h"

#include <set>
#include <utility>

#include "base/precision.h"
#include "os/environment.h"
#include "runtimes/catalog.h"
#include "runtimes/device.h"
#include "runtimes/endpoint.h"

namespace runoff {
namespace {

using Setting = std::pair<std::string, std::string>;

// A piece without `=` continues a path or an option's value, which may hold commas.
std::vector<Setting> parse_settings(const std::vector<std::string>& pieces) {
  static const std::set<std::string> free_text = {"model", "env", "exec"};
  std::vector<Setting> settings;
  for (size_t index = 1; index < pieces.size(); ++index) {
    const std::string& piece = pieces[index];
    const std::string previous = settings.empty() ? "" : settings.back().first;
    if (const size_t equals = piece.find('='); equals != std::string::npos) {
      settings.emplace_back(trim(piece.substr(0, equals)), piece.substr(equals + 1));
    } else if (free_text.contains(previous) || previous.starts_with("opt.")) {
      settings.back().second += "," + piece;
    } else {
      throw InputError("\"{}\" is not key=value; give one -r for each contestant", piece);
    }
  }
  return settings;
}

// A shell leaves the tilde alone in the middle of a word.
std::string with_home(const std::string& path) {
  return path.starts_with("~/") ? os::home_folder().string() + path.substr(1) : path;
}

bool is_mode(const std::string& runtime, const std::string& key) {
  return key == "mode" && !find_runtime(runtime).modes.empty();
}

void apply_mode(const std::string& mode, RuntimeSpec& spec) {
  const std::vector<std::string> modes = split(find_runtime(spec.runtime).modes, ' ');
  if (std::ranges::count(modes, mode) == 0) {
    throw InputError("{} has no mode={}; its modes are {}", spec.runtime, mode,
                     list_in_words(modes));
  }
  if (mode != modes[0]) {
    spec.options["mode"] = mode;
  }
}

void apply(const std::string& key, const std::string& value, RuntimeSpec& spec) {
  const std::map<std::string, std::string*> plain = {
      {"name", &spec.name}, {"model", &spec.model}, {"env", &spec.env},
      {"exec", &spec.exec}, {"url", &spec.url},     {"token_env", &spec.token_variable}};
  if (value.empty()) {
    throw InputError("{}= needs a value", key);
  }
  if (plain.contains(key)) {
    *plain.at(key) = key == "name" ? value : with_home(value);
  } else if (key == "device") {
    spec.device = lower(value);
  } else if (key == "precision") {
    if (value != "default" && find_precision(value) == nullptr) {
      throw InputError("unknown precision \"{}\"; give fp32, tf32, fp16, bf16, int8 or default",
                       value);
    }
    spec.precision = value;
  } else if (key == "threads") {
    const int64_t count = parse_integer(value).value_or(0);
    if (count < 1 || count > max_threads) {
      throw InputError("threads= takes a number from 1 to {}", max_threads);
    }
    spec.threads = static_cast<int>(count);
  } else if (key == "via") {
    spec.via_http = value == "http";
    spec.via_dotnet = value == "dotnet" && spec.runtime == "native";
    if (!spec.via_http && !spec.via_dotnet) {
      throw InputError("via= takes http or, for native, dotnet");
    }
  } else if (is_mode(spec.runtime, key.starts_with("opt.") ? key.substr(4) : key)) {
    apply_mode(value, spec);
  } else if (key.starts_with("opt.") && key.size() > 4) {
    spec.options[key.substr(4)] = value;
  } else {
    throw InputError(
        "unknown key \"{}\"; the keys are name, device, precision, threads, mode, model, env, "
        "exec, via, url, token_env and opt.KEY",
        key);
  }
}

void settle_remote(RuntimeSpec& spec) {
  if (spec.via_http || spec.threads || spec.device != "cpu") {
    throw InputError(
        "via=, threads= and device= do not apply to remote, whose server decides them");
  }
  Endpoint endpoint = parse_endpoint(spec.url);
  if (!spec.model.empty()) {
    if (!endpoint.model_path.empty()) {
      throw InputError("url= names a model already; leave out model=");
    }
    endpoint.model_path = "/models/" + percent_encoded(std::exchange(spec.model, ""));
  }
  spec.url = endpoint.root + endpoint.model_path;
  spec.device = remote_device;
}

Path last_part(const Path& path) {
  return (path.has_filename() ? path : path.parent_path()).filename();
}

std::string default_name(const RuntimeSpec& spec) {
  std::vector<std::string> parts = {spec.runtime,
                                    last_part(spec.exec).stem().string(),
                                    spec.via_http     ? "http"
                                    : spec.via_dotnet ? "dotnet"
                                                      : "",
                                    spec.device == "cpu" || !spec.url.empty() ? "" : spec.device,
                                    spec.precision == "fp32" ? "" : spec.precision,
                                    spec.threads ? text("{}t", *spec.threads) : "",
                                    last_part(spec.model).stem().string(),
                                    last_part(spec.env).string()};
  for (const auto& [key, value] : spec.options) {
    parts.push_back(is_mode(spec.runtime, key) ? value : text("{}={}", key, value));
  }
  std::erase(parts, "");
  return join(parts, "-");
}

}  // namespace

bool RuntimeSpec::compiles() const {
  const auto mode = options.find("mode");
  const bool by_mode = mode != options.end() && is_mode(runtime, "mode") &&
                       mode->second != "script" && mode->second != "xla";
  return by_mode || runtime == "tensorrt" || (runtime == "openvino" && device != "cpu");
}

bool converts_precision(const std::string& runtime, const std::string& device) {
  return find_runtime(runtime).converts_precision || device_kind(device) == "cuda";
}

std::string option_text(const std::string& runtime, const std::string& key,
                        const std::string& value) {
  return text("{}{}={}", is_mode(runtime, key) ? "" : "opt.", key, value);
}

RuntimeSpec parse_runtime_spec(const std::string& spec) {
  try {
    const std::vector<std::string> pieces = split(spec, ',');
    RuntimeSpec parsed{.runtime = trim(pieces[0])};
    const Host host = find_runtime(parsed.runtime).host;
    std::set<std::string> seen;
    for (const auto& [key, value] : parse_settings(pieces)) {
      if (!seen.insert(key).second) {
        throw InputError("{}= is given twice", key);
      }
      apply(key, value, parsed);
    }
    if ((host == Host::program) == parsed.exec.empty()) {
      throw InputError("exec=PATH goes with the runtime `command`, and only with it");
    }
    if ((host == Host::server) == parsed.url.empty() ||
        (host != Host::server && !parsed.token_variable.empty())) {
      throw InputError(
          "url=ADDRESS goes with the runtime `remote`; it and token_env= go only with it");
    }
    if (host == Host::server) {
      settle_remote(parsed);
    }
    if (!parsed.env.empty() && host != Host::library && host != Host::python) {
      throw InputError("env= does not apply to {}", parsed.runtime);
    }
    parsed.is_named = !parsed.name.empty();
    parsed.name = parsed.is_named ? parsed.name : default_name(parsed);
    const bool only_on_cuda = parsed.runtime == "tensorrt" ||
                              (parsed.runtime == "onnxruntime" && parsed.options.contains("mode"));
    if (only_on_cuda && !seen.contains("device")) {
      parsed.device = "cuda";
    }
    return parsed;
  } catch (const InputError& error) {
    // An address may have been refused for the secret in it.
    throw InputError("-r {}: {}", spec.substr(0, spec.find(",url=")), error.what());
  }
}

std::vector<RuntimeSpec> parse_runtime_specs(const std::vector<std::string>& specs) {
  if (specs.size() > max_contestants) {
    throw InputError("{} contestants are past the limit of {}", specs.size(), max_contestants);
  }
  std::vector<RuntimeSpec> parsed;
  std::set<std::string> names;
  for (const std::string& spec : specs) {
    RuntimeSpec& row = parsed.emplace_back(parse_runtime_spec(spec));
    const std::string wanted = row.name;
    for (int copy = 2; !names.insert(row.name).second; ++copy) {
      if (row.is_named && wanted != default_name(row)) {
        throw InputError("two contestants are named \"{}\"; give each its own name=", wanted);
      }
      row.name = text("{}-{}", wanted, copy);
    }
  }
  return parsed;
}

}  // namespace runoff
