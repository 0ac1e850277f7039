#include "serve/routes.h"

#include <algorithm>
#include <set>

#include "base/sha256.h"
#include "result/json.h"
#include "runtimes/endpoint.h"

namespace runoff::serve {
namespace {

// More JSON than this is read or written on another thread, so that no other request waits for it.
constexpr size_t most_inline_bytes = size_t{16} << 10U;

Document tensors_json(const std::vector<ValueInfo>& values) {
  Document list = Document::array();
  for (const ValueInfo& value : values) {
    Shape shape;
    // The protocol has no way to say that even the rank is unknown.
    for (const Dimension& dimension : value.dimensions.value_or(std::vector<Dimension>(1))) {
      shape.push_back(dimension.known() ? dimension.size : -1);
    }
    list.push_back(
        {{"name", value.name}, {"datatype", kserve::datatype_name(value.dtype)}, {"shape", shape}});
  }
  return list;
}

// Comparing digests tells nothing of how much of a guess was right.
std::string digest_of(const std::string& token) {
  Sha256 hash;
  hash.update(token);
  return hash.finish();
}

std::string timing_header(const Outcome& outcome, int64_t decode_ns, int64_t encode_ns) {
  const auto ms = [](int64_t time_ns) { return static_cast<double>(time_ns) / 1e6; };
  const CallTimes& call = outcome.times;
  return text(
      "decode;dur={:.6f}, queue;dur={:.6f}, copy-in;dur={:.6f}, model;dur={:.6f}, "
      "copy-out;dur={:.6f}, encode;dur={:.6f}",
      ms(decode_ns), ms(outcome.queue_ns), ms(call.copy_in_ns), ms(call.model_ns),
      ms(call.copy_out_ns), ms(encode_ns));
}

std::vector<kserve::Output> select_outputs(const kserve::Request& request, const TensorSet& all) {
  std::vector<kserve::Output> outputs;
  for (const kserve::WantedOutput& wanted : request.outputs) {
    const Tensor* tensor = find_tensor(all, wanted.name);
    if (tensor == nullptr) {
      throw Error("the model returned no output \"{}\"", wanted.name);
    }
    outputs.push_back({{wanted.name, *tensor}, wanted.binary});
  }
  for (size_t index = 0; request.outputs.empty() && index < all.size(); ++index) {
    outputs.push_back({all[index], request.binary_outputs});
  }
  return outputs;
}

bool writes_much_json(const kserve::Request& request, const TensorSet& outputs) {
  size_t bytes = 0;
  for (const NamedTensor& output : outputs) {
    bytes += output.tensor.bytes().size();
  }
  const bool all_binary = request.outputs.empty()
                              ? request.binary_outputs
                              : std::ranges::all_of(request.outputs, &kserve::WantedOutput::binary);
  return !all_binary && bytes > most_inline_bytes;
}

}  // namespace

struct Routes::Inference {
  HttpRequest http;
  Respond respond;
  int64_t arrived_ns = os::now_ns();
  int64_t decode_ns = 0;
  kserve::Request request;
};

Routes::Routes(const ServedModel& model, std::string token, HttpServer& server,
               Dispatcher& dispatcher)
    : model_(model),
      token_(std::move(token)),
      server_(server),
      dispatcher_(dispatcher),
      metrics_(model.name) {}

Routes::Route Routes::route_of(const std::string& path) const {
  static const std::map<std::string_view, Route> fixed = {{"/v2", Route::server},
                                                          {"/v2/health/live", Route::live},
                                                          {"/v2/health/ready", Route::ready},
                                                          {"/metrics", Route::metrics}};
  const std::string_view plain = std::string_view(path).substr(0, path.find_last_not_of('/') + 1);
  if (const auto found = fixed.find(plain); found != fixed.end()) {
    return found->second;
  }
  constexpr std::string_view models = "/v2/models/";
  if (!plain.starts_with(models)) {
    return Route::unknown;
  }
  const std::vector<std::string> parts = split(plain.substr(models.size()), '/');
  const size_t named = parts.size() > 2 && parts[1] == "versions" ? 3 : 1;
  if (percent_decoded(parts[0]) != model_.name || (named == 3 && parts[2] != "1")) {
    return Route::other_model;
  }
  if (parts.size() == named) {
    return Route::model;
  }
  const std::string action = parts.size() == named + 1 ? parts.back() : "";
  return action == "infer" ? Route::infer : action == "ready" ? Route::model_ready : Route::unknown;
}

bool Routes::is_authorised(const HttpRequest& head) const {
  constexpr std::string_view scheme = "bearer ";
  const std::string given = head.header("authorization");
  return token_.empty() || (lower(given).starts_with(scheme) &&
                            digest_of(trim(given.substr(scheme.size()))) == digest_of(token_));
}

HttpReply Routes::refuse(int status, const std::string& message) {
  metrics_.count_reply(status);
  HttpReply reply{status, kserve::encode_error(message)};
  if (status == 503) {
    reply.headers = {{"Retry-After", "1"}};
  }
  return reply;
}

std::optional<HttpReply> Routes::screen(const HttpRequest& head) {
  const Route route = route_of(head.path);
  if (route != Route::live && route != Route::ready && !is_authorised(head)) {
    HttpReply reply = refuse(401, "this server needs its token, as `Authorization: Bearer TOKEN`");
    reply.headers = {{"WWW-Authenticate", "Bearer"}};
    return reply;
  }
  if (route == Route::unknown || route == Route::other_model) {
    return refuse(404, text("there is no {} at {}; this server has version 1 of /v2/models/{}",
                            route == Route::unknown ? "such service" : "model",
                            one_line(head.path, 100), percent_encoded(model_.name)));
  }
  const std::string wanted = route == Route::infer ? "POST" : "GET";
  if ((head.method == "HEAD" ? "GET" : head.method) != wanted) {
    HttpReply reply = refuse(405, "this address takes " + wanted);
    reply.headers = {{"Allow", wanted}};
    return reply;
  }
  if (const std::string coding = lower(head.header("content-encoding"));
      !coding.empty() && coding != "identity") {
    return refuse(415, "a compressed body is not supported; send it without Content-Encoding");
  }
  return std::nullopt;
}

HttpReply Routes::describe(Route route) const {
  const DispatchState state = dispatcher_.state();
  const bool ready = state.ready_instances > 0;
  switch (route) {
    case Route::live:
      return {200, compact_json({{"live", true}})};
    case Route::ready:
    case Route::model_ready: {
      Document body = {{"ready", ready}};
      if (route == Route::model_ready) {
        body["name"] = model_.name;
      }
      if (!ready) {
        body["error"] = "the model's worker is being started again";
      }
      return {ready ? 200 : 503, compact_json(body)};
    }
    case Route::server:
      return {200, compact_json({{"name", "runoff"},
                                 {"version", RUNOFF_VERSION},
                                 {"extensions", Document::array({kserve::binary_extension})}})};
    case Route::model:
      return {200, compact_json({{"name", model_.name},
                                 {"versions", Document::array({"1"})},
                                 {"platform", model_.platform},
                                 {"inputs", tensors_json(model_.signature.inputs)},
                                 {"outputs", tensors_json(model_.signature.outputs)}})};
    default:
      return {200, metrics_.render(state, server_.connections()),
              "text/plain; version=0.0.4; charset=utf-8"};
  }
}

void Routes::handle(HttpRequest request, Respond respond) {
  if (const Route route = route_of(request.path); route != Route::infer) {
    return respond(describe(route));
  }
  const int64_t json_bytes =
      parse_integer(request.header(kserve::json_length_header)).value_or(std::ssize(request.body));
  const auto inference =
      std::make_shared<Inference>(Inference{std::move(request), std::move(respond)});
  if (json_bytes > static_cast<int64_t>(most_inline_bytes)) {
    return server_.offload([this, inference] { begin_inference(inference); });
  }
  begin_inference(inference);
}

template <class Work>
void Routes::or_refuse(const Inference& inference, Work work) {
  try {
    work();
  } catch (const InputError& error) {
    inference.respond(refuse(400, error.what()));
  } catch (const std::bad_alloc&) {
    inference.respond(refuse(503, "the server is out of memory"));
  } catch (const std::exception& error) {
    inference.respond(refuse(500, error.what()));
  }
}

void Routes::begin_inference(const std::shared_ptr<Inference>& inference) {
  or_refuse(*inference, [&] {
    // Before the work of decoding, which an overloaded server can least afford.
    if (const std::optional<std::string> cause = dispatcher_.refusal()) {
      return inference->respond(refuse(503, *cause));
    }
    const int64_t start_ns = os::now_ns();
    const HttpRequest& http = inference->http;
    inference->request = kserve::decode_request(
        kserve::view_body(http.body, http.header(kserve::json_length_header)));
    std::set<std::string> wanted;
    for (const kserve::WantedOutput& output : inference->request.outputs) {
      model_.signature.require_output(output.name);
      if (!wanted.insert(output.name).second) {
        throw InputError("output \"{}\" is asked for twice", output.name);
      }
    }
    TensorSet inputs = model_.signature.arrange(inference->request.inputs);
    inference->decode_ns = os::now_ns() - start_ns;
    dispatcher_.submit({std::move(inputs), [this, inference](const Outcome& outcome) {
                          if (writes_much_json(inference->request, outcome.outputs)) {
                            return server_.offload(
                                [=, this] { end_inference(*inference, outcome); });
                          }
                          end_inference(*inference, outcome);
                        }});
  });
}

void Routes::end_inference(const Inference& inference, const Outcome& outcome) {
  or_refuse(inference, [&] {
    if (outcome.status != 200) {
      return inference.respond(refuse(outcome.status, outcome.error));
    }
    const int64_t start_ns = os::now_ns();
    kserve::Body body = kserve::encode_response(model_.name, inference.request.id,
                                                select_outputs(inference.request, outcome.outputs));
    const int64_t end_ns = os::now_ns();
    HttpReply reply{200, std::move(body.bytes)};
    reply.headers = {
        {"Server-Timing", timing_header(outcome, inference.decode_ns, end_ns - start_ns)}};
    if (body.json_bytes) {
      reply.content_type = "application/octet-stream";
      reply.headers.emplace_back("Inference-Header-Content-Length",
                                 std::to_string(*body.json_bytes));
    }
    metrics_.count_answer(outcome, end_ns - inference.arrived_ns);
    inference.respond(std::move(reply));
  });
}

}  // namespace runoff::serve
