// A suite's TOML file. Most keys are options of `bench`, which also checks their values.
#include <algorithm>
#include <set>

#include "runtimes/spec.h"
#include "suite/arguments.h"
#include "workload/shape_spec.h"
#include "workload/toml_text.h"

namespace runoff::suite {
namespace {

constexpr size_t max_suite_bytes = size_t{1} << 20U;
constexpr size_t max_races = 1000;

struct RaceKey {
  const char* name;
  // "" if it becomes no option.
  const char* option;
  bool is_list = false;
  // For one that names files.
  std::string (Arguments::*resolve)(const std::string&) = nullptr;
};

constexpr auto race_keys = std::to_array<RaceKey>({
    {"runtimes", "-r", true, &Arguments::runtime},
    {"inputs", "-i", true, &Arguments::input},
    {"expected", "--expected", true, &Arguments::input},
    {"labels", "--labels", false, &Arguments::file},
    {"weights", "--weights", false, &Arguments::file},
    {"processing", "--processing", false, &Arguments::settings},
    {"files", "", true, &Arguments::file},
    {"task", "--task"},
    {"opset", "--opset"},
    {"threads", "--threads"},
    {"time", "--time"},
    {"runs", "--runs"},
    {"warmup", "--warmup"},
    {"timeout", "--timeout"},
    {"seed", "--seed"},
    {"boundary", "--boundary"},
    {"reference", "--reference"},
    {"tolerance", "--tolerance"},
    {"min_agreement", "--min-agreement"},
    {"allow_precision", "--allow-precision"},
    {"require", "--require", true},
    {"prefer", "--prefer"},
    {"tie", "--tie"},
});

// By key.
using Nodes = std::map<std::string, const toml::node*>;

class SuiteReader {
 public:
  SuiteReader(const Path& file, const Overrides& overrides, const CheckOption& check)
      : file_(file), overrides_(overrides), check_(check) {}

  Suite read(const toml::table& root) {
    Nodes defaults = nodes_of(root, {"name", "model"});
    suite_.name =
        defaults.contains("name") ? word_of(*defaults["name"], "name") : file_.stem().string();
    const toml::array* models =
        defaults.contains("model") ? defaults["model"]->as_array() : nullptr;
    if (models == nullptr || !models->is_array_of_tables()) {
      fail(defaults.contains("model") ? *defaults["model"] : root,
           "each model needs a [[model]] section, with source = \"net.onnx\" below it");
    }
    defaults.erase("name");
    // Even those that every model replaces.
    Arguments unused(file_.parent_path());
    add_options(defaults, unused);
    for (size_t index = 0; index < models->size(); ++index) {
      add_model(*(*models)[index].as_table(), index, defaults);
    }
    return std::move(suite_);
  }

 private:
  [[noreturn]] void fail(const toml::source_region& place, const std::string& fault) const {
    throw InputError("{}, line {}: {}", file_.string(), std::max(place.begin.line, 1U), fault);
  }
  [[noreturn]] void fail(const toml::node& node, const std::string& fault) const {
    fail(node.source(), fault);
  }

  template <class Work>
  auto at(const toml::node& node, Work work) const {
    try {
      return work();
    } catch (const InputError& error) {
      fail(node, error.what());
    }
  }

  Nodes nodes_of(const toml::table& table, std::vector<std::string> keys) const {
    keys.emplace_back("shapes");
    for (const RaceKey& key : race_keys) {
      keys.emplace_back(key.name);
    }
    Nodes nodes;
    for (const auto& [key, node] : table) {
      std::string name(key.str());
      std::ranges::replace(name, '-', '_');
      if (std::ranges::count(keys, name) == 0) {
        const bool means_source =
            keys[1] == "source" && (name == "model" || name == "path" || name == "file");
        fail(key.source(), text("\"{}\" is no key here; the nearest is {}", one_line(key.str(), 40),
                                means_source ? "source" : nearest_word(lower(name), keys)));
      }
      if (!nodes.emplace(name, &node).second) {
        fail(key.source(), name + " is given twice");
      }
    }
    if (nodes.contains("runs") && nodes.contains("time")) {
      fail(*nodes["time"], "give runs or time, not both");
    }
    return nodes;
  }

  std::string word_of(const toml::node& node, const std::string& key) const {
    const std::optional<std::string> word = plain_toml_value(node);
    if (!word || node.is_boolean() || trim(*word).empty() || printable(*word) != *word) {
      fail(node, key + " takes a number, or text in quotes that is printable and not empty");
    }
    return *word;
  }

  // A list, or one value that stands for a list of one.
  std::vector<const toml::node*> members_of(const toml::node& node, const std::string& key) const {
    if (!node.is_array()) {
      return {&node};
    }
    std::vector<const toml::node*> members;
    for (const toml::node& member : *node.as_array()) {
      members.push_back(&member);
    }
    if (members.empty() && key == "runtimes") {
      fail(node, "runtimes is empty; leave it out for all that are found");
    }
    return members;
  }

  void add_options(const Nodes& nodes, Arguments& arguments) const {
    for (const RaceKey& key : race_keys) {
      if (!nodes.contains(key.name)) {
        continue;
      }
      const toml::node* node = nodes.at(key.name);
      std::vector<std::string> words;
      for (const toml::node* member :
           key.is_list ? members_of(*node, key.name) : std::vector{node}) {
        const std::string& word = words.emplace_back(word_of(*member, key.name));
        at(*member, [&] {
          if (key.resolve == &Arguments::runtime) {
            parse_runtime_specs(words);
          } else if (key.resolve == nullptr) {
            check_(key.option, word);
          }
          std::string value = key.resolve == nullptr ? word : (arguments.*key.resolve)(word);
          if (*key.option != '\0') {
            arguments.add(key.option);
            arguments.add(std::move(value));
          }
        });
      }
    }
  }

  // For each race, its --shape options.
  std::vector<std::vector<std::string>> shapes_of(const Nodes& nodes) const {
    std::vector<std::vector<std::string>> races;
    if (nodes.contains("shapes")) {
      for (const toml::node* race : members_of(*nodes.at("shapes"), "shapes")) {
        races.emplace_back();
        for (const toml::node* shape : members_of(*race, "shapes")) {
          races.back().push_back(word_of(*shape, "shapes"));
          at(*shape, [&] { parse_shape_spec(races.back().back()); });
        }
      }
    }
    races.resize(std::max<size_t>(races.size(), 1));
    return races;
  }

  void add_overrides(Nodes& nodes, Arguments& arguments) const {
    const auto replace = [&](const char* key, const auto& value) {
      if (value) {
        nodes.erase(key);
        arguments.add(text("--{}", key));
        arguments.add(text("{}", *value));
      }
    };
    if (overrides_.time_s || overrides_.runs) {
      nodes.erase("time");
      nodes.erase("runs");
    }
    // A fixed warm-up alone can outlast a short budget.
    if (overrides_.time_s) {
      nodes.erase("warmup");
    }
    replace("time", overrides_.time_s);
    replace("runs", overrides_.runs);
    replace("threads", overrides_.threads);
  }

  void add_model(const toml::table& table, size_t index, Nodes defaults) {
    Nodes nodes = nodes_of(table, {"name", "source"});
    if (!nodes.contains("source")) {
      fail(table, "this model needs a source, such as \"net.onnx\" or \"timm:resnet18\"");
    }
    if (nodes.contains("runs") || nodes.contains("time")) {
      defaults.erase("runs");
      defaults.erase("time");
    }
    nodes.merge(defaults);
    const std::string source = word_of(*nodes["source"], "source");
    const std::string name =
        nodes.contains("name") ? word_of(*nodes["name"], "name") : Path(source).filename().string();
    Arguments shared(file_.parent_path());
    shared.add(at(*nodes["source"], [&] { return shared.model(source); }));
    // Those that the command line replaces are checked too.
    Arguments unused = shared;
    add_options(nodes, unused);
    add_overrides(nodes, shared);
    add_options(nodes, shared);
    const auto all_shapes = shapes_of(nodes);
    for (const std::vector<std::string>& shapes : all_shapes) {
      Race race{file_name_for(name, false), {suite_.name, name}, index};
      race.id += all_shapes.size() > 1 ? "-" + file_name_for(join(shapes, "-"), false) : "";
      Arguments arguments = shared;
      for (const std::string& shape : shapes) {
        arguments.add("--shape");
        arguments.add(shape);
      }
      arguments.finish(race);
      add_race(std::move(race), table);
    }
  }

  void add_race(Race race, const toml::table& table) {
    if (!ids_.insert(lower(race.id)).second) {
      fail(table, text("an earlier race is saved as \"{}\" too; give each model its own name, and "
                       "each of its shapes once",
                       race.id));
    }
    if (ids_.size() > max_races) {
      fail(table, text("the suite is past the limit of {} races; split it", max_races));
    }
    suite_.ids.insert(race.id);
    suite_.races.push_back(std::move(race));
  }

  const Path& file_;
  const Overrides& overrides_;
  const CheckOption& check_;
  Suite suite_;
  std::set<std::string> ids_;
};

}  // namespace

Suite parse_suite(std::string_view toml, const Path& file, const Overrides& overrides,
                  const CheckOption& check) {
  if (toml.size() > max_suite_bytes) {
    throw InputError("{} is larger than the limit of 1 MiB for a suite", file.string());
  }
  return SuiteReader(file, overrides, check)
      .read(parse_toml(toml, file.string(), "source = \"net.onnx\""));
}

}  // namespace runoff::suite
