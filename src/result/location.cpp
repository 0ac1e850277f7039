#include "result/location.h"

#include <algorithm>

namespace runoff {
namespace {

using Sentences = std::vector<std::string>;

constexpr size_t most_listed = 4;
constexpr size_t most_differences = 8;

std::string short_list(std::vector<std::string> items) {
  if (items.size() > most_listed) {
    const size_t more = items.size() - most_listed + 1;
    items.resize(most_listed);
    items.back() = text("{} more", more);
  }
  return list_in_words(items);
}

std::string span_text(const std::vector<NodeRecord>& nodes) {
  if (nodes.size() > most_listed) {
    return text("the {} nodes from {} to {}", nodes.size(), nodes.front().title,
                nodes.back().title);
  }
  std::vector<std::string> titles;
  titles.reserve(nodes.size());
  for (const NodeRecord& node : nodes) {
    titles.push_back(node.title);
  }
  return (nodes.size() > 1 ? "the span of " : "") + list_in_words(titles);
}

std::string tensors_with(const Location& location, Obstacle obstacle) {
  std::vector<std::string> names;
  for (const PassedOver& entry : location.passed_over) {
    if (entry.obstacle == obstacle) {
      names.push_back(text("\"{}\"", entry.tensor));
    }
  }
  return names.empty() ? "" : short_list(names);
}

void tell_of_errors(const Location& location, Sentences& sentences) {
  std::string before = "What goes in is equal";
  if (!tensors_with(location, Obstacle::not_the_cause).empty()) {
    before = "It was given the reference's inputs";
  } else if (location.input_error != 0) {
    before = "What goes in agrees within " + error_text(location.input_error);
  }
  sentences.push_back(text("{}; {}.", before, location.detail));
  if (location.finding == Finding::amplification) {
    sentences.emplace_back(
        "The reference gives much the same from the contestant's inputs, so look at the model: it "
        "is sensitive to rounding here.");
  } else if (location.finding == Finding::drift) {
    sentences.emplace_back(
        "No step was seen to add much more than rounding does at this precision. Use a higher "
        "one, or judge the predictions with --task.");
  }
  if (location.amplified_at) {
    sentences.push_back(text("That is within the limit of {:g}, but it grows to {} at {}.",
                             location.limit, error_text(location.amplified_at->error),
                             location.amplified_at->node.title));
  }
}

void tell_of_differences(const Location& location, Sentences& sentences) {
  const std::vector<std::string>& differences = location.differences;
  for (size_t index = 0; index < std::min(differences.size(), most_differences); ++index) {
    sentences.push_back(text("Between the files, {}.", differences[index]));
  }
  if (differences.size() > most_differences) {
    sentences.push_back(text("--json lists all {} differences.", differences.size()));
  }
}

void tell_of_obstacles(const Location& location, Sentences& sentences) {
  if (const std::string names = tensors_with(location, Obstacle::hides_fault); !names.empty()) {
    sentences.push_back(
        text("Exposing {} hides the fault, so suspect the way that these nodes are fused.", names));
  }
  const auto failed =
      std::ranges::find(location.passed_over, Obstacle::fails, &PassedOver::obstacle);
  if (failed != location.passed_over.end()) {
    sentences.push_back(text("{} could not be exposed: {}", tensors_with(location, Obstacle::fails),
                             failed->message));
  }
  if (location.shares_no_tensors) {
    sentences.emplace_back(
        "The files share no inner tensors, which are matched by name, so only their outputs can be "
        "compared.");
  } else if (const std::string names = tensors_with(location, Obstacle::not_shared);
             !names.empty()) {
    sentences.push_back(text("The reference's file has no tensor {}.", names));
  }
  if (const std::string names = tensors_with(location, Obstacle::harmless); !names.empty()) {
    sentences.push_back(text("A difference in {} was passed over: it goes no further.", names));
  }
  if (const std::string names = tensors_with(location, Obstacle::not_the_cause); !names.empty()) {
    sentences.push_back(
        text("An earlier difference, in {}, was passed over: most of the outputs' error does not "
             "come from there.",
             names));
  }
  if (location.gave_up) {
    sentences.push_back(text("Exposing stopped after {}, with tensors left to try.",
                             counted(location.probes, "probe")));
  }
  if (location.exposed_span > 0) {
    sentences.push_back(text("That left {} nodes, which cutting the model narrowed to {}.",
                             location.exposed_span, location.nodes.size()));
  }
}

}  // namespace

NodeRecord NodeRecord::of(const Node& node) {
  const bool nests = std::ranges::any_of(node.attributes, [](const auto& attribute) {
    return std::holds_alternative<std::shared_ptr<const Graph>>(attribute.second);
  });
  return {node.name, node.qualified_type(), node.outputs, node.describe(), nests};
}

void Location::give_up(const std::string& why) {
  (finding == Finding::not_located ? reason : no_reproducer) = why;
}

std::string error_text(double error) {
  if (error == 0) {
    return "0";
  }
  return std::isfinite(error) ? text("{:.1e}", error) : "infinity";
}

std::string headline(const Location& location) {
  const std::string& name = location.contestant;
  const std::string span = span_text(location.nodes);
  switch (location.finding) {
    case Finding::fault:
      return text("{} leaves the reference {} {}.", name, location.nodes.size() > 1 ? "in" : "at",
                  span);
    case Finding::amplification:
      return text("{} has no faulty node: its rounding is amplified by {}.", name, span);
    case Finding::drift:
      return text("{} has no faulty node: its rounding adds up, and passes {:g} at {}.", name,
                  location.limit, span);
    default:
      return text("{} could not be located: {}.", name, location.reason);
  }
}

std::vector<std::string> evidence(const Location& location) {
  Sentences sentences;
  if (location.finding == Finding::not_located) {
    return sentences;
  }
  tell_of_errors(location, sentences);
  tell_of_differences(location, sentences);
  tell_of_obstacles(location, sentences);
  if (std::ranges::any_of(location.nodes, &NodeRecord::has_graphs)) {
    sentences.emplace_back("The tensors of a nested graph cannot be exposed, so it counts as one.");
  }
  if (location.finding == Finding::drift) {
    if (!location.explains_outputs.value_or(true)) {
      sentences.push_back(text(
          "With the reference's \"{}\" in its place, the outputs still differ, and no later step "
          "was found to stand out.",
          location.tensor));
    }
  } else if (location.explains_outputs) {
    sentences.push_back(text("With the reference's \"{}\" in its place, {}.", location.tensor,
                             *location.explains_outputs
                                 ? "the outputs agree"
                                 : "the outputs still differ, so there is another cause as well"));
  }
  return sentences;
}

}  // namespace runoff
