#include "worker/messages.h"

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

// The JSON library's own hook for this takes time quadratic in the length of an array of objects.
void require_shallow(const std::string& line) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > max_message_depth) {
      throw Error("sent a message nested more than {} deep", max_message_depth);
    }
  }
}

}  // namespace

Json parse_message(const std::string& line) {
  require_shallow(line);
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
  for (const InputSignature& input : options.inputs) {
    json["inputs"].emplace_back(describe(input.name, input.type))["dimension_names"] =
        input.dimension_names;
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
  for (const Json& input : json.at("inputs")) {
    options.inputs.push_back({input.at("name").get<std::string>(), type_in(input),
                              input.at("dimension_names").get<std::vector<std::string>>()});
  }
}

void to_json(Json& json, const InEffect& effect) {
  json = {{"device", effect.device}, {"threads", effect.threads}, {"settings", effect.settings}};
  if (!effect.precision.empty()) {
    json["precision"] = effect.precision;
  }
  if (effect.flush_denormals) {
    json["flush_denormals"] = *effect.flush_denormals;
  }
}

void from_json(const Json& json, InEffect& effect) {
  effect.device = json.value("device", "cpu");
  effect.precision = json.value("precision", "");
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
}

void from_json(const Json& json, SliceTimes& times) {
  times = {whole_number(json.at("untimed_ns")), whole_numbers(json.at("samples_ns")),
           whole_number(json.at("overhead_ns"))};
}

void to_json(Json& json, const CallTimes& times) {
  json = {{"copy_in_ns", times.copy_in_ns},
          {"model_ns", times.model_ns},
          {"copy_out_ns", times.copy_out_ns}};
}

void from_json(const Json& json, CallTimes& times) {
  times = {whole_number(json.at("copy_in_ns")), whole_number(json.at("model_ns")),
           whole_number(json.at("copy_out_ns"))};
}

}  // namespace runoff
