#include "worker/messages.h"

#include <algorithm>

#include "base/json_depth.h"

namespace runoff {
namespace {

Json describe(const std::string& name, const TensorType& type) {
  return {{"name", name}, {"dtype", dtype_name(type.dtype)}, {"shape", type.shape}};
}

// Other languages' JSON writers turn whole numbers into floats. Out of range, they saturate.
int64_t whole_number(const Json& json) {
  return json.is_number_float() ? convert<int64_t>(json.get<double>()) : json.get<int64_t>();
}

std::vector<int64_t> whole_numbers(const Json& json) {
  std::vector<int64_t> numbers;
  for (const Json& item : json.get_ref<const Json::array_t&>()) {
    numbers.push_back(whole_number(item));
  }
  return numbers;
}

TensorType type_in(const Json& json) {
  const auto name = json.at("dtype").get<std::string>();
  const std::optional<DType> dtype = dtype_from_name(name);
  if (!dtype) {
    throw Error("\"{}\" is not one of the protocol's types", name);
  }
  return {*dtype, whole_numbers(json.at("shape"))};
}

Json step_json(const RecordedStep& step) {
  return {{"name", step.name},         {"type", step.type},
          {"op_type", step.op_type},   {"device", step.device},
          {"nodes", step.nodes},       {"outputs", step.outputs},
          {"inserted", step.inserted}, {"open_ended", step.open_ended}};
}

RecordedStep step_in(const Json& json) {
  using Names = std::vector<std::string>;
  return {.name = json.at("name").get<std::string>(),
          .type = json.at("type").get<std::string>(),
          .op_type = json.value("op_type", ""),
          .device = lower(json.value("device", "cpu")),
          .nodes = json.value("nodes", Names()),
          .outputs = json.value("outputs", Names()),
          .inserted = json.value("inserted", false),
          .open_ended = json.value("open_ended", false)};
}

RecordedSample sample_in(const Json& json, size_t steps) {
  constexpr int64_t most_calls = 1'000'000'000;
  RecordedSample sample{.calls = whole_number(json.value("calls", Json(1))),
                        .call_ns = whole_number(json.at("call_ns")),
                        .times_ns = whole_numbers(json.at("times_ns")),
                        .starts_ns = whole_numbers(json.value("starts_ns", Json::array()))};
  if (sample.times_ns.size() != steps ||
      (!sample.starts_ns.empty() && sample.starts_ns.size() != steps)) {
    throw Error("the worker's profile does not have one time for each step");
  }
  const auto is_negative = [](int64_t time_ns) { return time_ns < 0; };
  if (sample.calls < 1 || sample.calls > most_calls || sample.call_ns <= 0 ||
      std::ranges::any_of(sample.times_ns, is_negative) ||
      std::ranges::any_of(sample.starts_ns, is_negative)) {
    throw Error("the worker's profile holds impossible times");
  }
  return sample;
}

}  // namespace

Json parse_message(const std::string& line) {
  if (is_nested_past(line, max_message_depth)) {
    throw Error("sent a message nested more than {} deep", max_message_depth);
  }
  Json message = Json::parse(line, nullptr, false);
  if (!message.is_object()) {
    throw Error("sent a line that is not a JSON object: {}", one_line(line, 80));
  }
  return message;
}

std::string serialise_message(const Json& message) {
  return message.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void to_json(Json& json, const TensorPlace& place) {
  json = describe(place.name, place.type);
  json["file"] = place.file;
  json["offset"] = place.offset;
}

void from_json(const Json& json, TensorPlace& place) {
  place = {json.at("name").get<std::string>(), type_in(json), json.value("file", ""),
           static_cast<uint64_t>(whole_number(json.at("offset")))};
}

void to_json(Json& json, const LoadOptions& options) {
  json = {{"model", options.model.string()}, {"device", options.device},
          {"precision", options.precision},  {"threads", options.threads},
          {"optimize", options.optimize},    {"fixed_shapes", options.fixed_shapes},
          {"options", options.options},      {"inputs", Json::array()},
          {"outputs", options.outputs}};
  if (options.instances > 1) {
    json["instances"] = options.instances;
    json["throughput_mode"] = options.throughput_mode;
  }
  if (options.shares_cores) {
    json["shares_cores"] = true;
  }
  if (!options.url.empty()) {
    json["url"] = options.url;
    json["token_variable"] = options.token_variable;
  }
  if (options.for_placement) {
    json["for_placement"] = true;
  }
  if (!options.model_precision.empty()) {
    json["model_precision"] = options.model_precision;
  }
  if (!options.cache_folder.empty()) {
    json["cache_folder"] = options.cache_folder.string();
  }
  for (const InputSignature& input : options.inputs) {
    Json& item = json["inputs"].emplace_back(describe(input.name, input.type));
    item["dimension_names"] = input.dimension_names;
    if (!input.max_shape.empty()) {
      item["min_shape"] = input.min_shape;
      item["max_shape"] = input.max_shape;
    }
  }
  for (const OutputSignature& output : options.output_types) {
    Json& item = json["output_types"].emplace_back(describe(output.name, output.type));
    if (!output.has_rank) {
      item.erase("shape");
    }
  }
}

void from_json(const Json& json, LoadOptions& options) {
  options.model = json.at("model").get<std::string>();
  json.at("device").get_to(options.device);
  json.at("precision").get_to(options.precision);
  options.threads = convert<int>(json.at("threads").get<double>());
  json.at("optimize").get_to(options.optimize);
  json.at("fixed_shapes").get_to(options.fixed_shapes);
  json.at("options").get_to(options.options);
  json.at("outputs").get_to(options.outputs);
  options.instances = convert<int>(json.value("instances", 1.0));
  options.throughput_mode = json.value("throughput_mode", false);
  options.shares_cores = json.value("shares_cores", false);
  options.url = json.value("url", "");
  options.token_variable = json.value("token_variable", "");
  options.for_placement = json.value("for_placement", false);
  for (const Json& input : json.at("inputs")) {
    options.inputs.push_back({input.at("name").get<std::string>(), type_in(input),
                              input.at("dimension_names").get<std::vector<std::string>>(),
                              whole_numbers(input.value("min_shape", Json::array())),
                              whole_numbers(input.value("max_shape", Json::array()))});
  }
  for (const Json& output : json.value("output_types", Json::array())) {
    options.output_types.push_back(
        {output.at("name").get<std::string>(),
         {dtype_from_name(output.value("dtype", "")).value_or(DType::undefined),
          whole_numbers(output.value("shape", Json::array()))},
         output.contains("shape")});
  }
  options.model_precision = json.value("model_precision", "");
  options.cache_folder = json.value("cache_folder", "");
}

void to_json(Json& json, const InEffect& effect) {
  json = {{"device", effect.device}, {"threads", effect.threads}, {"settings", effect.settings}};
  if (!effect.precision.empty()) {
    json["precision"] = effect.precision;
  }
  if (!effect.version.empty()) {
    json["version"] = effect.version;
  }
  if (effect.compiled) {
    json["compiled"] = true;
  }
  if (effect.flush_denormals) {
    json["flush_denormals"] = *effect.flush_denormals;
  }
}

void from_json(const Json& json, InEffect& effect) {
  effect.device = json.value("device", "cpu");
  effect.precision = json.value("precision", "");
  effect.compiled = json.value("compiled", Json()) == true;
  if (const Json version = json.value("version", Json()); version.is_string()) {
    effect.version = version.get<std::string>();
  }
  effect.threads = convert<int>(json.value("threads", 0.0));
  if (const Json flush = json.value("flush_denormals", Json()); !flush.is_null()) {
    effect.flush_denormals = flush.get<bool>();
  }
  const Json settings = json.value("settings", Json::object());
  for (const auto& [key, value] : settings.get_ref<const Json::object_t&>()) {
    effect.settings[key] = value.is_string() ? value.get<std::string>() : serialise_message(value);
  }
}

void to_json(Json& json, const SliceRequest& request) {
  json = {{"first", request.first},
          {"untimed", request.untimed},
          {"batch", request.batch},
          {"group", request.group},
          {"min_samples", request.min_samples},
          {"max_samples", request.max_samples},
          {"duration_ns", request.duration_ns}};
}

void from_json(const Json& json, SliceRequest& request) {
  request.first = whole_number(json.at("first"));
  request.untimed = whole_number(json.at("untimed"));
  request.batch = whole_number(json.at("batch"));
  request.group = whole_number(json.at("group"));
  request.min_samples = whole_number(json.at("min_samples"));
  request.max_samples = whole_number(json.at("max_samples"));
  request.duration_ns = whole_number(json.at("duration_ns"));
}

void to_json(Json& json, const SliceTimes& times) {
  json = {{"untimed_ns", times.untimed_ns},
          {"samples_ns", times.samples_ns},
          {"overhead_ns", times.overhead_ns}};
  if (!times.model_ns.empty()) {
    json["model_ns"] = times.model_ns;
  }
  if (!times.counters.empty()) {
    json["counters"] = times.counters;
  }
}

void from_json(const Json& json, SliceTimes& times) {
  times = {whole_number(json.at("untimed_ns")), whole_numbers(json.at("samples_ns")),
           whole_number(json.at("overhead_ns")),
           whole_numbers(json.value("model_ns", Json::array()))};
  constexpr size_t most_counters = 32;
  if (const Json counters = json.value("counters", Json()); counters.is_object()) {
    for (const auto& [name, count] : counters.get_ref<const Json::object_t&>()) {
      if (count.is_number() && times.counters.size() < most_counters) {
        times.counters[one_line(name, 40)] = whole_number(count);
      }
    }
  }
}

void to_json(Json& json, const CallTimes& times) {
  json = {{"copy_in_ns", times.copy_in_ns},
          {"model_ns", times.model_ns},
          {"copy_out_ns", times.copy_out_ns}};
  if (times.serialisation_ns > 0) {
    json["serialisation_ns"] = times.serialisation_ns;
    json["transport_ns"] = times.transport_ns;
  }
}

void from_json(const Json& json, CallTimes& times) {
  times = {whole_number(json.at("copy_in_ns")), whole_number(json.at("model_ns")),
           whole_number(json.at("copy_out_ns")),
           whole_number(json.value("serialisation_ns", Json(0))),
           whole_number(json.value("transport_ns", Json(0)))};
}

void to_json(Json& json, const DriveRequest& request) {
  json = {{"callers", request.callers},           {"untimed", request.untimed},
          {"min_requests", request.min_requests}, {"max_requests", request.max_requests},
          {"duration_ns", request.duration_ns},   {"arrivals_ns", request.arrivals_ns},
          {"timeout_ns", request.timeout_ns}};
}

void from_json(const Json& json, DriveRequest& request) {
  request = {whole_number(json.at("callers")),      whole_number(json.at("untimed")),
             whole_number(json.at("min_requests")), whole_number(json.at("max_requests")),
             whole_number(json.at("duration_ns")),  whole_numbers(json.at("arrivals_ns")),
             whole_number(json.at("timeout_ns"))};
}

void to_json(Json& json, const DriveLog& log) {
  json = {{"due_ns", log.due_ns},
          {"start_ns", log.start_ns},
          {"end_ns", log.end_ns},
          {"unanswered", log.unanswered},
          {"lag_ns", log.lag_ns}};
}

void from_json(const Json& json, DriveLog& log) {
  log = {whole_numbers(json.at("due_ns")), whole_numbers(json.at("start_ns")),
         whole_numbers(json.at("end_ns")), whole_numbers(json.at("unanswered")),
         whole_numbers(json.at("lag_ns"))};
}

void to_json(Json& json, const ProfileRequest& request) {
  json = {{"warmup", request.warmup},
          {"min_calls", request.min_calls},
          {"max_calls", request.max_calls},
          {"duration_ns", request.duration_ns},
          {"folder", request.folder.string()}};
}

void from_json(const Json& json, ProfileRequest& request) {
  request = {whole_number(json.at("warmup")), whole_number(json.at("min_calls")),
             whole_number(json.at("max_calls")), whole_number(json.at("duration_ns")),
             json.at("folder").get<std::string>()};
}

void to_json(Json& json, const Recording& recording) {
  json = {{"by_node", recording.by_node}, {"steps", Json::array()}, {"samples", Json::array()}};
  for (const RecordedStep& step : recording.steps) {
    json["steps"].push_back(step_json(step));
  }
  for (const RecordedSample& sample : recording.samples) {
    json["samples"].push_back({{"calls", sample.calls},
                               {"call_ns", sample.call_ns},
                               {"times_ns", sample.times_ns},
                               {"starts_ns", sample.starts_ns}});
  }
}

void from_json(const Json& json, Recording& recording) {
  recording = {.by_node = json.value("by_node", true)};
  for (const Json& step : json.at("steps").get_ref<const Json::array_t&>()) {
    recording.steps.push_back(step_in(step));
  }
  for (const Json& sample : json.at("samples").get_ref<const Json::array_t&>()) {
    recording.samples.push_back(sample_in(sample, recording.steps.size()));
  }
  if (recording.samples.empty()) {
    throw Error("the worker's profile holds no call");
  }
}

void from_json(const Json& json, Placement& placement) {
  constexpr int64_t most_nodes = 1'000'000'000;
  for (const auto& [device, types] : json.at("devices").get_ref<const Json::object_t&>()) {
    for (const auto& [type, number] : types.get_ref<const Json::object_t&>()) {
      const int64_t count = whole_number(number);
      if (count < 0 || count > most_nodes) {
        throw Error("the worker reported an impossible number of nodes");
      }
      if (count > 0) {
        placement.nodes[lower(device)][type] = count;
      }
    }
  }
}

void from_json(const Json& json, Findings& findings) {
  for (const auto& [name, ability] : json.at("abilities").get_ref<const Json::object_t&>()) {
    findings.abilities[name] = {ability.at("state").get<std::string>(),
                                ability.value("detail", "")};
  }
  json.at("versions").get_to(findings.versions);
}

void to_json(Json& json, const Placement& placement) {
  json = {{"devices", placement.nodes}};
}

}  // namespace runoff
