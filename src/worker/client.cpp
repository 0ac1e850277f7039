#include "worker/client.h"

#include <algorithm>

#include "worker/messages.h"

namespace runoff {
namespace {

constexpr double greeting_limit_s = 60;
// For work of unknown length: loading, and the first call.
constexpr double open_limit_s = 600;
constexpr double compile_limit_s = 3600;
// Once a call's time is known, a worker that takes this much longer has hung.
constexpr double hang_factor = 20;
constexpr double least_limit_s = 60;
constexpr double tick_s = 1;
constexpr size_t reason_limit = 600;

// Messages cost a few milliseconds. A worker whose reports leave much more than that unexplained,
// slice after slice, is not timing all its work.
constexpr double least_accounted_share = 0.8;
constexpr double messaging_allowance_ns = 10e6;
constexpr double allowance_per_sample_ns = 2e3;
constexpr int most_slices_unaccounted = 4;
// On a busy machine they can cost this many times more. Unlike hidden work, that does not grow with
// the slice, so one that is as many times longer tells the two apart.
constexpr int64_t busy_factor = 10;

std::string last_words(const os::Process& process) {
  std::vector<std::string> lines = split(trim(process.output_tail()), '\n');
  lines.erase(lines.begin(), lines.end() - std::min<ptrdiff_t>(std::ssize(lines), 2));
  const std::string words = one_line(join(lines, " "), 240);
  return words.empty() ? "" : "; its last output: " + words;
}

template <class Work>
auto within_protocol(const std::string& what, Work work) {
  try {
    return work();
  } catch (const Json::exception& error) {
    throw Error("the worker's {} breaks the protocol: {}", what, one_line(error.what(), 200));
  }
}

void throw_if_error(const Json& reply) {
  if (reply.value("error", Json()).is_null()) {
    return;
  }
  const std::string message = one_line(reply["error"].value("message", "failed"), reason_limit);
  if (reply["error"].value("kind", "") == "unavailable") {
    throw UnavailableError(message);
  }
  throw Error(message);
}

struct Outputs {
  PlacedSample places;
  std::optional<CallTimes> times;
};

void from_json(const Json& json, Outputs& outputs) {
  json.at("outputs").get_to(outputs.places);
  if (json.contains("times")) {
    outputs.times = json["times"].get<CallTimes>();
  }
}

void audit_call(const CallTimes& times, int64_t wall_ns) {
  double claimed_ns = 0;
  bool possible = times.model_ns > 0;
  for (const int64_t part_ns : {times.copy_in_ns, times.model_ns, times.copy_out_ns,
                                times.serialisation_ns, times.transport_ns}) {
    claimed_ns += static_cast<double>(part_ns);
    possible = possible && part_ns >= 0;
  }
  if (!possible || claimed_ns > 1.01 * static_cast<double>(wall_ns) + 1e6) {
    throw Error("the worker reported impossible times for a request");
  }
}

void audit_log(const DriveRequest& request, const DriveLog& log, int64_t wall_ns) {
  const int64_t count = std::ssize(log.due_ns);
  const auto within = [](const std::vector<int64_t>& values, int64_t end) {
    return std::ranges::all_of(values, [&](int64_t value) { return value >= 0 && value < end; });
  };
  const int64_t latest_ns = wall_ns + wall_ns / 100 + 1'000'000;
  bool possible =
      request.arrivals_ns.empty()
          ? count >= std::max<int64_t>(request.min_requests, 1) && count <= request.max_requests
          : log.due_ns == request.arrivals_ns;
  possible = possible && std::ssize(log.start_ns) == count && std::ssize(log.end_ns) == count &&
             within(log.due_ns, latest_ns) && within(log.end_ns, latest_ns) &&
             within(log.lag_ns, latest_ns) && within(log.unanswered, count);
  for (int64_t index = 0; possible && index < count; ++index) {
    possible = log.due_ns[index] <= log.start_ns[index] && log.start_ns[index] <= log.end_ns[index];
  }
  if (!possible) {
    throw Error("the worker reported impossible times, or other requests than it was asked for");
  }
}

}  // namespace

Worker::Worker(const os::Command& command, std::optional<double> timeout_s, Progress& progress)
    : process_(command), timeout_s_(timeout_s), progress_(progress) {
  const Json greeting = receive("start-up", timeout_s_.value_or(greeting_limit_s));
  within_protocol("greeting", [&] {
    throw_if_error(greeting);
    if (greeting.at("protocol") != protocol_version) {
      throw Error("the worker speaks protocol {}, and runoff speaks {}",
                  serialise_message(greeting["protocol"]), protocol_version);
    }
    version_ = one_line(greeting.value("version", ""), 40);
    greeting.at("capabilities").at("ops").get_to(ops_);
    for (const auto& capability : greeting["capabilities"].items()) {
      if (capability.value() == true) {
        flags_.push_back(capability.key());
      }
    }
  });
}

bool Worker::offers(const std::string& op) const {
  return std::ranges::count(ops_, op) != 0;
}

bool Worker::can(const std::string& capability) const {
  return std::ranges::count(flags_, capability) != 0;
}

bool Worker::is_sound() {
  try {
    is_owed_reply_ = is_owed_reply_ || process_.receive(0).has_value();
  } catch (const Error&) {
    is_owed_reply_ = true;
  }
  return !is_owed_reply_ && !process_.ending();
}

Json Worker::receive(const std::string& activity, double limit_s) {
  const double deadline_s = os::now_s() + limit_s;
  for (double left_s = limit_s; left_s > 0; left_s = deadline_s - os::now_s()) {
    try {
      if (const auto line = process_.receive(std::min(left_s, tick_s))) {
        return parse_message(*line);
      }
    } catch (const Error& error) {
      throw Error("the worker {}", error.what());
    }
    if (const auto& ending = process_.ending()) {
      throw Error("the worker {} during {}{}", *ending, activity, last_words(process_));
    }
    progress_.tick();
  }
  throw Error("the worker hung during {}: no answer in {:.0f} s (--timeout sets the limit){}",
              activity, limit_s, last_words(process_));
}

template <class Reply>
Reply Worker::ask(const std::string& op, const Json& request, double usual_limit_s,
                  double planned_s) {
  return ask_in_text<Reply>(op, serialise_message(request).substr(1), usual_limit_s, planned_s);
}

template <class Reply>
Reply Worker::ask_in_text(const std::string& op, const std::string& members, double usual_limit_s,
                          double planned_s) {
  if (!offers(op)) {
    throw Error("the worker does not offer `{}`", op);
  }
  is_owed_reply_ = true;
  process_.send(
      text(R"({{"id":{},"op":"{}"{}{})", ++last_id_, op, members == "}" ? "" : ",", members));
  const Json reply = receive("`" + op + "`", timeout_s_ ? *timeout_s_ + planned_s : usual_limit_s);
  return within_protocol("reply to `" + op + "`", [&] {
    is_owed_reply_ = reply.value("id", Json()) != last_id_;
    throw_if_error(reply);
    if (reply.at("id") != last_id_) {
      throw Error("the worker answered another request than it was asked");
    }
    return reply.get<Reply>();
  });
}

double Worker::limit_for_calls_s(double calls, double duration_s) const {
  return slowest_call_s_ == 0
             ? open_limit_s
             : std::max(least_limit_s, hang_factor * (calls * slowest_call_s_ + duration_s));
}

InEffect Worker::load(const LoadOptions& options) {
  auto effect =
      ask<InEffect>("load", options, options.cache_folder.empty() ? open_limit_s : compile_limit_s);
  version_ = effect.version.empty() ? version_ : one_line(effect.version, 40);
  return effect;
}

// Pages that stay mapped count towards this process's memory, so only small outputs do.
TensorSet Worker::read_outputs(const PlacedSample& places) {
  constexpr uint64_t most_bytes_mapped = uint64_t{1} << 20U;
  if (!can("keeps_output_file") || places.empty() ||
      places.back().offset + places.back().type.byte_size() > most_bytes_mapped) {
    return TensorReader().read(places);
  }
  try {
    return outputs_.read(places);
  } catch (const Error&) {
    // The file has grown.
    outputs_ = {};
    return outputs_.read(places);
  }
}

TimedAnswer Worker::exchange(const PlacedSample& inputs, const Path& output_file,
                             const char* flags) {
  if (last_files_text_.empty() || inputs != last_files_.first ||
      output_file.native() != last_files_.second.native()) {
    last_files_ = {inputs, output_file};
    last_files_text_ =
        serialise_message({{"inputs", inputs}, {"output_file", output_file.string()}}).substr(1);
  }
  const int64_t start_ns = os::now_ns();
  auto outputs = ask_in_text<Outputs>("infer", flags + last_files_text_, limit_for_calls_s(1, 0));
  const int64_t wall_ns = os::now_ns() - start_ns;
  slowest_call_s_ = std::max(slowest_call_s_, static_cast<double>(wall_ns) * 1e-9);
  const CallTimes times = outputs.times.value_or(CallTimes{.model_ns = wall_ns});
  audit_call(times, wall_ns);
  for (TensorPlace& place : outputs.places) {
    place.file = output_file.string();
  }
  try {
    TensorSet tensors = read_outputs(outputs.places);
    for (NamedTensor& output : tensors) {
      output.tensor = output.tensor.clone();
    }
    return {tensors, times, outputs.times.has_value()};
  } catch (const Error& error) {
    // Never an InputError: the fault is the worker's, not the user's.
    throw Error("the worker's outputs cannot be read: {}", error.what());
  }
}

TensorSet Worker::infer(const PlacedSample& inputs, const Path& output_file) {
  return exchange(inputs, output_file, "").outputs;
}

TimedAnswer Worker::infer_timed(const PlacedSample& inputs, const Path& output_file,
                                bool in_place) {
  return exchange(inputs, output_file,
                  in_place ? R"("timed":true,"in_place":true,)" : R"("timed":true,)");
}

bool Worker::release(const Path& input_file) {
  if (!offers("release")) {
    return false;
  }
  ask<Json>("release", {{"file", input_file.string()}}, least_limit_s);
  return true;
}

void Worker::bind(const std::vector<PlacedSample>& samples) {
  ask<Json>("bind", {{"samples", samples}}, least_limit_s);
}

// A worker's times, and how long this process waited for them.
struct Worker::Slice {
  SliceTimes times;
  double wall_ns = 0;

  double claimed_ns() const {
    auto sum_ns = static_cast<double>(times.untimed_ns);
    for (const int64_t sample : times.samples_ns) {
      sum_ns += static_cast<double>(sample);
    }
    return sum_ns;
  }

  bool leaves_over(double allowance_ns) const {
    allowance_ns += allowance_per_sample_ns * static_cast<double>(times.samples_ns.size());
    return claimed_ns() < least_accounted_share * wall_ns && wall_ns - claimed_ns() > allowance_ns;
  }

  [[noreturn]] void refuse() const {
    throw Error("the worker's times do not add up: it reported {} for a slice that took {}",
                format_duration_ms(claimed_ns() * 1e-6), format_duration_ms(wall_ns * 1e-6));
  }

  void audit(const SliceRequest& request) const {
    const int64_t count = std::ssize(times.samples_ns);
    if (count < std::max<int64_t>(request.min_samples, 1) || count > request.max_samples ||
        times.untimed_ns < 0 || times.overhead_ns < 0 || std::ranges::min(times.samples_ns) <= 0) {
      throw Error("the worker reported impossible times, or another number than it was asked for");
    }
    if (!times.model_ns.empty() && !std::ranges::equal(times.model_ns, times.samples_ns,
                                                       [](int64_t part_ns, int64_t whole_ns) {
                                                         return part_ns > 0 && part_ns <= whole_ns;
                                                       })) {
      throw Error("the service claims more time for its model than a whole request took");
    }
    if (claimed_ns() > 1.01 * wall_ns + 1e6) {
      refuse();
    }
  }
};

Worker::Slice Worker::ask_slice(const SliceRequest& request) {
  const auto calls = static_cast<double>(
      request.untimed + request.batch * std::max(request.min_samples, request.group));
  const int64_t start_ns = os::now_ns();
  Slice slice{ask<SliceTimes>(
      "time", request, limit_for_calls_s(calls, static_cast<double>(request.duration_ns) * 1e-9))};
  slice.wall_ns = static_cast<double>(os::now_ns() - start_ns);
  slice.audit(request);
  slowest_call_s_ = std::max(slowest_call_s_,
                             1e-9 * static_cast<double>(std::ranges::max(slice.times.samples_ns)) /
                                 static_cast<double>(request.batch));
  return slice;
}

SliceTimes Worker::time(const SliceRequest& request) {
  const Slice slice = ask_slice(request);
  const double allowance_ns = messaging_allowance_ns * (has_slow_messages_ ? busy_factor : 1);
  slices_unaccounted_ = slice.leaves_over(allowance_ns) ? slices_unaccounted_ + 1 : 0;
  if (slices_unaccounted_ >= most_slices_unaccounted) {
    const double most_ns = messaging_allowance_ns * busy_factor;
    const int64_t samples = std::ssize(slice.times.samples_ns) * busy_factor;
    SliceRequest longer = request;
    longer.untimed *= busy_factor;
    longer.min_samples = longer.max_samples = samples;
    if (slice.wall_ns - slice.claimed_ns() > most_ns || ask_slice(longer).leaves_over(most_ns)) {
      slice.refuse();
    }
    has_slow_messages_ = true;
    slices_unaccounted_ = 0;
  }
  return slice.times;
}

DriveLog Worker::drive(const DriveRequest& request) {
  const int64_t last_due_ns = request.arrivals_ns.empty() ? 0 : request.arrivals_ns.back();
  const double limit_s =
      limit_for_calls_s(static_cast<double>(request.untimed + request.min_requests),
                        static_cast<double>(request.duration_ns) * 1e-9) +
      static_cast<double>(last_due_ns + 2 * request.timeout_ns) * 1e-9;
  // The user's limit is for silence beyond the length of the load.
  const double planned_s = static_cast<double>(last_due_ns + request.duration_ns) * 1e-9;
  const int64_t start_ns = os::now_ns();
  auto log = ask<DriveLog>("drive", request, limit_s, planned_s);
  audit_log(request, log, os::now_ns() - start_ns);
  return log;
}

Recording Worker::profile(const PlacedSample& inputs, const ProfileRequest& request) {
  Json message = request;
  message["inputs"] = inputs;
  const double calls_s = limit_for_calls_s(static_cast<double>(request.warmup + request.min_calls),
                                           static_cast<double>(request.duration_ns) * 1e-9);
  const int64_t start_ns = os::now_ns();
  // It may load the model again.
  auto recording = ask<Recording>("profile", message, open_limit_s + calls_s);
  const auto wall_ns = static_cast<double>(os::now_ns() - start_ns);
  double claimed_ns = 0;
  for (const RecordedSample& sample : recording.samples) {
    claimed_ns += static_cast<double>(sample.calls) * static_cast<double>(sample.call_ns);
  }
  if (claimed_ns > 1.01 * wall_ns + 1e6) {
    throw Error("the worker's times do not add up: it reported {} for a profile that took {}",
                format_duration_ms(claimed_ns * 1e-6), format_duration_ms(wall_ns * 1e-6));
  }
  return recording;
}

Placement Worker::placement(const PlacedSample& inputs, const Path& folder) {
  return ask<Placement>("placement", {{"inputs", inputs}, {"folder", folder.string()}},
                        open_limit_s);
}

Findings Worker::probe(bool thorough) {
  return ask<Findings>("probe", {{"thorough", thorough}}, open_limit_s);
}

}  // namespace runoff
