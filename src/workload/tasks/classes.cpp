#include "workload/tasks/classes.h"

#include <algorithm>

#include "base/text.h"

namespace runoff {
namespace {

// As in "n01440764 tench".
constexpr size_t wordnet_id_length = 9;

bool starts_with_wordnet_id(const std::string& name) {
  return name.size() > wordnet_id_length && name[0] == 'n' && name[wordnet_id_length] == ' ' &&
         parse_integer(name.substr(1, wordnet_id_length - 1));
}

std::string plain_name(const std::string& name) {
  return starts_with_wordnet_id(name) ? name.substr(wordnet_id_length + 1) : name;
}

std::string loosely(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return lower(trim(name));
}

// The classes that go by each spelling.
using Spellings = std::map<std::string, std::set<int64_t>>;

std::map<std::string, int64_t> match_names(const std::set<std::string>& labels,
                                           const std::vector<std::string>& classes) {
  Spellings exact;
  Spellings whole;
  Spellings synonyms;
  for (int64_t index = 0; index < std::ssize(classes); ++index) {
    const std::string& name = classes[index];
    exact[name].insert(index);
    whole[loosely(plain_name(name))].insert(index);
    if (starts_with_wordnet_id(name)) {
      exact[name.substr(0, wordnet_id_length)].insert(index);
    }
    for (const std::string& synonym : split(plain_name(name), ',')) {
      synonyms[loosely(synonym)].insert(index);
    }
  }
  std::map<std::string, int64_t> matches;
  for (const std::string& label : labels) {
    const std::set<int64_t>& found = exact.contains(label)            ? exact[label]
                                     : whole.contains(loosely(label)) ? whole[loosely(label)]
                                                                      : synonyms[loosely(label)];
    // ImageNet has two cranes.
    if (found.size() == 1) {
      matches[label] = *found.begin();
    }
  }
  return matches;
}

}  // namespace

std::string class_name(const Processing& processing, int64_t index) {
  const bool named = index >= 0 && index < std::ssize(processing.classes);
  return named ? plain_name(processing.classes[index]) : text("class {}", index);
}

std::map<std::string, int64_t> match_labels(const std::set<std::string>& labels,
                                            const std::vector<std::string>& classes,
                                            std::optional<int64_t> class_count,
                                            std::vector<std::string>& notes) {
  if (!class_count && !classes.empty()) {
    class_count = std::ssize(classes);
  }
  std::map<std::string, int64_t> matches = match_names(labels, classes);
  const auto is_number = [&](const std::string& label) {
    const int64_t number = parse_integer(label).value_or(-1);
    return number >= 0 && (!class_count || number < *class_count);
  };
  const auto is_integer = [](const std::string& label) { return !!parse_integer(label); };
  const bool all_integers = std::ranges::all_of(labels, is_integer);
  const bool are_indices = all_integers ? std::ranges::all_of(labels, is_number)
                                        : std::ranges::any_of(labels, is_number);
  // Some tools sort 10 before 2, and others after it.
  const bool has_two_orders =
      all_integers && !std::ranges::is_sorted(labels, {}, [](const std::string& label) {
        return parse_integer(label).value_or(0);
      });
  if (matches.empty() && are_indices) {
    for (const std::string& label : labels) {
      if (is_number(label)) {
        matches[label] = parse_integer(label).value_or(0);
      }
    }
  } else if (matches.empty() && class_count == std::ssize(labels) && !has_two_orders) {
    for (const std::string& label : labels) {
      matches.emplace(label, std::ssize(matches));
    }
    notes.push_back(
        text("taking the labels in sorted order, from \"{}\" for class 0; --classes gives another",
             one_line(*labels.begin(), 40)));
  }
  const auto stray = std::ranges::find_if(
      labels, [&](const std::string& label) { return !matches.contains(label); });
  if (stray != labels.end()) {
    notes.push_back(
        text("accuracy leaves out {} of {}, such as \"{}\", for naming no single class of the "
             "model; --classes names the classes",
             labels.size() - matches.size(), counted(std::ssize(labels), "label"),
             one_line(*stray, 40)));
  }
  return matches;
}

}  // namespace runoff
