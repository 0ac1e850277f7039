#include "runtimes/remote.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/units.h"
#include "formats/kserve.h"
#include "formats/kserve_values.h"
#include "formats/onnx.h"
#include "os/environment.h"
#include "os/http.h"

namespace runoff {
namespace {

using nlohmann::json;

constexpr size_t max_answer_bytes = size_t{2} << 30U;
constexpr double metadata_timeout_s = 10;

json parse_object(const std::string& body) {
  try {
    json parsed = json::parse(kserve::cut_out_values(body).json, nullptr, false);
    return parsed.is_object() ? std::move(parsed) : json::object();
  } catch (const InputError&) {
    return json::object();
  }
}

std::string text_in(const json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::vector<std::string> names_in(const json& object, const char* key) {
  std::vector<std::string> names;
  if (const auto list = object.find(key); list != object.end() && list->is_array()) {
    for (const json& item : *list) {
      names.push_back(item.is_string() ? item.get<std::string>() : text_in(item, "name"));
    }
  }
  return names;
}

std::string header_of(const os::HttpAnswer& answer, const char* name) {
  const auto found = answer.headers.find(name);
  return found == answer.headers.end() ? "" : found->second;
}

// From "decode;dur=0.02, model;dur=9.4".
std::optional<int64_t> timing_ns(const std::string& header, const std::string& name) {
  const std::string opening = name + ";dur=";
  for (const std::string& part : split(header, ',')) {
    if (const std::string metric = trim(part); metric.starts_with(opening)) {
      constexpr double longest_ms = 1e9;
      return convert<int64_t>(
          1e6 * std::min(parse_amount(metric.substr(opening.size())).value_or(0), longest_ms));
    }
  }
  return std::nullopt;
}

// Ours if the server has them all or lists none; else its own, by position.
std::vector<std::string> match_names(const std::vector<std::string>& ours,
                                     const std::vector<std::string>& theirs) {
  const bool any_shared = std::ranges::any_of(
      ours, [&](const std::string& name) { return std::ranges::count(theirs, name) != 0; });
  return !any_shared && ours.size() == theirs.size() ? theirs : ours;
}

// What all connections to a model have in common.
struct Target {
  Endpoint endpoint;
  std::string token;
  std::string infer_url;
  bool binary = false;
  // Only runoff's own server is known to mean the same by its Server-Timing.
  bool reports_times = false;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<std::string> own_output_names;
  std::map<std::string, size_t> output_ranks;
};

class Remote : public Runtime {
 public:
  Remote() = default;
  explicit Remote(Target target) : target_(std::move(target)) {}

  std::string version() const override { return {}; }
  bool is_service() const override { return true; }

  InEffect load(const LoadOptions& options) override {
    if (target_.endpoint.root.empty()) {
      target_.endpoint = parse_endpoint(options.url);
      target_.token = token_from_environment(options.token_variable);
    }
    const json server = describe_server();
    const std::string model_url = target_.endpoint.root + target_.endpoint.model_path;
    const json model = describe_model(model_url);
    target_.infer_url = model_url + "/infer";
    target_.reports_times = text_in(server, "name") == "runoff";
    target_.binary = std::ranges::count(names_in(server, "extensions"), kserve::binary_extension);
    apply_options(options.options);
    match_signature(options, model);
    return {.device = options.device,
            .precision = options.precision == "default" ? "" : options.precision,
            .version = scrubbed(text_in(server, "version"), 40),
            .settings = {{"url", model_url},
                         {"server", scrubbed(text_in(server, "name"), 60)},
                         {"platform", scrubbed(text_in(model, "platform"), 60)},
                         {"encoding", target_.binary ? "binary" : "json"}}};
  }

  std::unique_ptr<Call> bind(TensorSet inputs) override {
    for (size_t index = 0; index < inputs.size(); ++index) {
      inputs[index].name = target_.input_names.at(index);
    }
    return std::make_unique<Exchange>(*this, kserve::encode_request(inputs, target_.binary));
  }

  std::unique_ptr<Runtime> share() override { return std::make_unique<Remote>(target_); }
  void set_timeout(double timeout_s) override { timeout_s_ = timeout_s; }

 private:
  class Exchange : public Call {
   public:
    Exchange(Remote& remote, kserve::Body body) : remote_(remote), body_(std::move(body)) {}

    void run() override { answer_ = &remote_.post(body_); }
    TensorSet outputs() override { return remote_.outputs_in(*answer_); }

    std::optional<ServiceTimes> service_times() const override {
      const std::string header = header_of(*answer_, "server-timing");
      const std::optional<int64_t> model_ns = timing_ns(header, "model");
      if (!remote_.target_.reports_times || model_ns.value_or(0) == 0) {
        return std::nullopt;
      }
      return ServiceTimes{.serialisation_ns = timing_ns(header, "decode").value_or(0) +
                                              timing_ns(header, "encode").value_or(0),
                          .copy_in_ns = timing_ns(header, "copy-in").value_or(0),
                          .model_ns = *model_ns,
                          .copy_out_ns = timing_ns(header, "copy-out").value_or(0)};
    }

   private:
    Remote& remote_;
    kserve::Body body_;
    const os::HttpAnswer* answer_ = nullptr;
  };

  // A server may repeat the token, and what it says ends up in the result.
  std::string scrubbed(std::string words, size_t limit) const {
    // Some JSON encoders escape a slash.
    for (const std::string& token : {target_.token, join(split(target_.token, '/'), "\\/")}) {
      for (size_t at = 0; !token.empty() && (at = words.find(token, at)) != std::string::npos;) {
        words.replace(at, token.size(), "***");
        at += 3;
      }
    }
    return one_line(words, limit);
  }

  std::string complaint(const os::HttpAnswer& answer) const {
    const std::string error = text_in(parse_object(answer.body), "error");
    const std::string words = scrubbed(error.empty() ? trim(answer.body) : error, 300);
    return text("the server answered {}{}{}", answer.status, words.empty() ? "" : ": ", words);
  }

  const os::HttpAnswer& exchange(os::HttpCall call) {
    call.direct = target_.endpoint.is_loopback;
    if (!target_.token.empty()) {
      call.headers["Authorization"] = "Bearer " + target_.token;
    }
    const os::HttpAnswer& answer = connection_.exchange(call);
    if (answer.status == 401 || answer.status == 403) {
      // Its words are left out, since they are the likeliest to repeat the token.
      throw Error(
          "the server answered {}; put {} token in {}, or name another variable with token_env=",
          answer.status, target_.token.empty() ? "its" : "the right", default_token_variable);
    }
    if (answer.status / 100 == 3) {
      throw Error("the server redirects, which would be timed too; give the final address in url=");
    }
    return answer;
  }

  // A gateway may pass on only the models' addresses, so this may find nothing.
  json describe_server() {
    try {
      const os::HttpAnswer& answer =
          exchange({.url = target_.endpoint.root, .timeout_s = metadata_timeout_s});
      return answer.status == 200 ? parse_object(answer.body) : json::object();
    } catch (const os::NetworkError& error) {
      throw UnavailableError("{}; check url=, and that the server runs", error.what());
    } catch (const InputError&) {
      throw;
    } catch (const Error&) {
      return json::object();
    }
  }

  json describe_model(const std::string& url) {
    const os::HttpAnswer& answer = exchange({.url = url, .timeout_s = metadata_timeout_s});
    if (answer.status != 200) {
      throw UnavailableError("there is no model at {} ({}); give its name with model=", url,
                             complaint(answer));
    }
    return parse_object(answer.body);
  }

  void apply_options(const std::map<std::string, std::string>& options) {
    for (const auto& [key, value] : options) {
      if (key != "encoding" || (value != "json" && value != "binary")) {
        throw InputError("remote cannot take opt.{}={}; it has opt.encoding (json or binary)", key,
                         value);
      }
      target_.binary = value == "binary";
    }
  }

  void match_signature(const LoadOptions& options, const json& model) {
    std::vector<std::string> inputs;
    for (const InputSignature& input : options.inputs) {
      inputs.push_back(input.name);
    }
    target_.input_names = match_names(inputs, names_in(model, "inputs"));
    target_.output_names = match_names(options.outputs, names_in(model, "outputs"));
    target_.own_output_names = options.outputs;
    if (!options.model.empty()) {
      for (const ValueInfo& output : read_onnx(options.model).graph.outputs) {
        if (output.dimensions) {
          target_.output_ranks[output.name] = output.dimensions->size();
        }
      }
    }
  }

  const os::HttpAnswer& post(const kserve::Body& body) {
    os::HttpCall call{.url = target_.infer_url, .body = body.bytes, .timeout_s = timeout_s_};
    call.headers["Content-Type"] =
        body.json_bytes ? "application/octet-stream" : "application/json";
    if (body.json_bytes) {
      call.headers[kserve::json_length_header] = std::to_string(*body.json_bytes);
    }
    try {
      const os::HttpAnswer& answer = exchange(std::move(call));
      if (answer.status == 429 || (answer.status >= 502 && answer.status <= 504)) {
        throw BusyError(complaint(answer));
      }
      if (answer.status != 200) {
        throw Error(complaint(answer));
      }
      return answer;
    } catch (const os::NetworkTimeout& error) {
      throw BusyError(error.what());
    }
  }

  TensorSet decode(const os::HttpAnswer& answer) const {
    try {
      return kserve::decode_response(
          kserve::view_body(answer.body, header_of(answer, kserve::json_length_header)));
    } catch (const InputError& error) {
      throw Error("the server's answer breaks the protocol: {}", scrubbed(error.what(), 300));
    }
  }

  // MLServer gives every output two axes at least.
  Tensor at_declared_rank(const std::string& name, const Tensor& tensor) const {
    const auto rank = target_.output_ranks.find(name);
    Shape shape = tensor.shape();
    while (rank != target_.output_ranks.end() && shape.size() > rank->second && shape.size() <= 2 &&
           shape.back() == 1) {
      shape.pop_back();
    }
    return tensor.reshaped(shape);
  }

  TensorSet outputs_in(const os::HttpAnswer& answer) const {
    const TensorSet given = decode(answer);
    const bool lone = given.size() == 1 && target_.output_names.size() == 1;
    TensorSet outputs;
    for (size_t index = 0; index < target_.output_names.size(); ++index) {
      const std::string& name = target_.own_output_names[index];
      const Tensor* tensor =
          lone ? &given[0].tensor : find_tensor(given, target_.output_names[index]);
      if (tensor == nullptr) {
        throw Error("the server's answer lacks output \"{}\"; serve the same model as is raced",
                    name);
      }
      outputs.push_back({name, at_declared_rank(name, *tensor)});
    }
    return outputs;
  }

  Target target_;
  os::HttpConnection connection_{max_answer_bytes};
  double timeout_s_ = 0;
};

}  // namespace

std::string token_from_environment(const std::string& named) {
  std::string token = trim(os::variable(named.empty() ? default_token_variable : named.c_str()));
  if (token.empty() && !named.empty()) {
    throw InputError("the variable that should hold the token is not set; export it first");
  }
  return token;
}

std::unique_ptr<Runtime> connect_to(const Endpoint& endpoint, const std::string& token) {
  return std::make_unique<Remote>(Target{endpoint, token});
}

std::unique_ptr<Runtime> open_remote(const Path& /*library*/) {
  return std::make_unique<Remote>();
}

}  // namespace runoff
