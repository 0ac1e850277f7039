#include "runtimes/onnxruntime_profile.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace runoff::ort {
namespace {

using Json = nlohmann::json;

constexpr std::string_view record_start = "\n{\"cat\"";
constexpr std::string_view kernel_suffix = "_kernel_time";
// In microseconds: about eleven days. Sums of such times cannot overflow.
constexpr double longest_time = 1e12;

struct Event {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  bool is_call = false;
  std::string node_index;
  RecordedStep step;
};

std::string without_suffix(const std::string& whole, std::string_view suffix) {
  return whole.ends_with(suffix) ? whole.substr(0, whole.size() - suffix.size()) : whole;
}

int64_t nanoseconds(const Json& microseconds) {
  const auto time = microseconds.get<double>();
  if (time < 0 || time > longest_time) {
    throw Error("ONNX Runtime's profile holds an impossible time");
  }
  return static_cast<int64_t>(time * 1e3);
}

// Older releases write a node's name as it is, so one with a quote or a backslash is no JSON
// string. It is cut out before the rest is parsed.
std::string take_name(std::string& record) {
  constexpr std::string_view before = R"("name" :")";
  const size_t key = record.find(before);
  const size_t end = record.rfind(R"(","args" : {)");
  if (key == std::string::npos || end == std::string::npos || end < key + before.size()) {
    return {};
  }
  const size_t start = key + before.size();
  std::string name = record.substr(start, end - start);
  record.erase(start, end - start);
  const Json unescaped = Json::parse('"' + name + '"', nullptr, false);
  return unescaped.is_string() ? unescaped.get<std::string>() : name;
}

std::optional<Event> read_event(std::string_view words) {
  std::string record(words.substr(0, words.rfind('}') + 1));
  std::string name = take_name(record);
  const Json json = Json::parse(record);
  if (name.empty()) {
    json.at("name").get_to(name);
  }
  const auto category = json.at("cat").get<std::string>();
  Event event{.is_call = category == "Session" && name == "model_run"};
  if (!event.is_call && !(category == "Node" && name.ends_with(kernel_suffix))) {
    return std::nullopt;
  }
  event.start_ns = nanoseconds(json.at("ts"));
  event.end_ns = event.start_ns + nanoseconds(json.at("dur"));
  if (!event.is_call) {
    const Json& facts = json.at("args");
    event.node_index = facts.value("node_index", "");
    event.step = {.name = without_suffix(name, kernel_suffix),
                  .type = facts.at("op_name").get<std::string>(),
                  .device = device_of(facts.value("provider", "CPUExecutionProvider"))};
  }
  return event;
}

// Each before those that lie inside it.
std::vector<Event> read_events(std::string_view profile) {
  std::vector<Event> events;
  for (size_t at = profile.find(record_start); at != std::string_view::npos;) {
    const size_t next = profile.find(record_start, at + 1);
    try {
      if (std::optional<Event> event = read_event(profile.substr(at, next - at))) {
        events.push_back(std::move(*event));
      }
    } catch (const Json::exception& error) {
      throw Error("ONNX Runtime's profile cannot be read: {}", one_line(error.what(), 200));
    }
    at = next;
  }
  std::ranges::stable_sort(events, {}, [](const Event& event) {
    return std::tuple(event.start_ns, !event.is_call, -event.end_ns);
  });
  return events;
}

bool changes_layout(const std::string& type) {
  return type == "ReorderInput" || type == "ReorderOutput";
}

bool is_inserted(const std::string& name, const std::string& type) {
  return changes_layout(type) || type == "MemcpyFromHost" || type == "MemcpyToHost" ||
         name.starts_with("gemm_input_reshape") || name.starts_with("gemm_output_reshape") ||
         name.starts_with("InsertedPrecisionFreeCast_");
}

class Tracer {
 public:
  Tracer(const Graph& original, const Graph& optimized) : original_(original) {
    for (const Node& node : original.nodes) {
      original_names_.insert(node.name);
      original_types_[node.name] = node.op_type;
      original_values_.insert(node.outputs.begin(), node.outputs.end());
    }
    for (const Node& node : optimized.nodes) {
      if (is_inserted(node.name, node.op_type) && !node.inputs.empty() && !node.outputs.empty() &&
          !original_values_.contains(node.inputs[0])) {
        handed_on_[node.inputs[0]] = node.outputs[0];
      }
    }
  }

  // `kernel` is the step's node in the optimised graph, or null.
  void trace(RecordedStep& step, const Node* kernel) const {
    if (!original_names_.contains(step.name) && is_inserted(step.name, step.type)) {
      step.inserted = true;
      step.op_type = changes_layout(step.type) ? "Reorder" : "";
      return;
    }
    trace_name(step);
    if (kernel == nullptr) {
      return;
    }
    for (const std::string& output : kernel->outputs) {
      const auto found = handed_on_.find(output);
      step.outputs.push_back(found == handed_on_.end() ? output : found->second);
    }
    // Such a Conv keeps its name when it takes in the sum and the activation that follow.
    constexpr size_t sum_slot = 3;
    step.open_ended =
        kernel->domain == "com.microsoft.nchwc" &&
        (kernel->inputs.size() > sum_slot || kernel->attributes.contains("activation"));
  }

 private:
  void trace_name(RecordedStep& step) const {
    const std::string& name = step.name;
    if (original_names_.contains(name)) {
      step.nodes = {name};
    } else if (const size_t mark = name.rfind("_nchwc"); mark != std::string::npos) {
      // A kernel in the blocked layout is named for the output that it replaces, and for the type
      // that it had if it is now a Conv.
      const std::string output = name.substr(0, mark);
      step.outputs = {original_values_.contains(output)
                          ? output
                          : without_suffix(without_suffix(output, "_bn"), "_mul")};
    } else if (const std::optional<std::string> replaced = replaced_node(step)) {
      step.nodes = {*replaced};
    } else if (const Node* node = unnamed_node(step)) {
      step.outputs = node->outputs;
    } else {
      step.nodes = {without_suffix(name, "_new_reshape")};
    }
  }

  // A kernel that replaces a node, as QLinearConv does a Conv, adds "_token_N" to its name. Those
  // that the runtime adds are named so too, after their type, which may be some node's name.
  std::optional<std::string> replaced_node(const RecordedStep& step) const {
    constexpr std::string_view token = "_token_";
    const size_t mark = step.name.rfind(token);
    if (mark == std::string::npos || !parse_integer(step.name.substr(mark + token.size()))) {
      return std::nullopt;
    }
    const auto found = original_types_.find(step.name.substr(0, mark));
    if (mark == 0 || found == original_types_.end() || found->first == step.type ||
        !step.type.ends_with(found->second)) {
      return std::nullopt;
    }
    return found->first;
  }

  // A node without a name is given its type and its place in the graph.
  const Node* unnamed_node(const RecordedStep& step) const {
    if (!step.name.starts_with(step.type + "_")) {
      return nullptr;
    }
    const int64_t index = parse_integer(step.name.substr(step.type.size() + 1)).value_or(-1);
    if (index < 0 || index >= std::ssize(original_.nodes) || !numbers_agree_) {
      return nullptr;
    }
    const Node& node = original_.nodes[index];
    return node.name.empty() && node.op_type == step.type ? &node : nullptr;
  }

  const Graph& original_;
  // ONNX Runtime counts no Constant node, and the reader has left out only those that it decodes.
  bool numbers_agree_ = std::ranges::count(original_.nodes, "Constant", &Node::op_type) == 0;
  std::set<std::string> original_names_;
  std::map<std::string, std::string> original_types_;
  std::set<std::string> original_values_;
  // For a value that the model lacks, what an inserted node makes of it, which the model may have.
  std::map<std::string, std::string> handed_on_;
};

}  // namespace

std::string device_of(const std::string& provider) {
  return lower(without_suffix(provider, "ExecutionProvider"));
}

Recording read_profile(std::string_view profile, int64_t warmup) {
  Recording recording;
  std::map<std::pair<std::string, std::string>, size_t> known;
  int64_t calls = 0;
  int64_t call_start_ns = 0;
  int64_t call_end_ns = -1;
  int64_t busy_until_ns = 0;
  for (Event& event : read_events(profile)) {
    if (event.is_call) {
      const int64_t next_size = std::ssize(recording.steps) * (std::ssize(recording.samples) + 1);
      if (next_size > max_recorded_times) {
        break;
      }
      if (++calls > warmup) {
        recording.samples.push_back({.call_ns = event.end_ns - event.start_ns});
        call_start_ns = busy_until_ns = event.start_ns;
        call_end_ns = event.end_ns;
      }
    } else if (event.start_ns >= busy_until_ns && event.start_ns <= call_end_ns) {
      busy_until_ns = event.end_ns;
      const auto [place, is_new] =
          known.try_emplace({event.node_index, event.step.name}, known.size());
      if (is_new) {
        recording.steps.push_back(std::move(event.step));
      }
      RecordedSample& sample = recording.samples.back();
      sample.times_ns.resize(known.size());
      sample.starts_ns.resize(known.size());
      sample.times_ns[place->second] += event.end_ns - event.start_ns;
      sample.starts_ns[place->second] = event.start_ns - call_start_ns;
    }
  }
  if (recording.samples.empty()) {
    throw Error(
        "ONNX Runtime's profile holds no whole call after the warm-up; it stops at a million "
        "events, so lower --warmup");
  }
  for (RecordedSample& sample : recording.samples) {
    sample.times_ns.resize(known.size());
    sample.starts_ns.resize(known.size());
  }
  return recording;
}

void trace_steps(std::vector<RecordedStep>& steps, const Graph& original, const Graph& optimized) {
  // A session saves its nodes in the order in which it runs them, which finds those with no name.
  const bool in_order =
      std::ranges::equal(steps, optimized.nodes, [](const RecordedStep& step, const Node& node) {
        return step.type == node.op_type && (node.name.empty() || node.name == step.name);
      });
  std::map<std::string, const Node*> by_name;
  for (const Node& node : optimized.nodes) {
    by_name[node.name] = &node;
  }
  const Tracer tracer(original, optimized);
  for (size_t index = 0; index < steps.size(); ++index) {
    tracer.trace(steps[index], in_order ? &optimized.nodes[index] : by_name[steps[index].name]);
  }
}

}  // namespace runoff::ort
