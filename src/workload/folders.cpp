#include "workload/folders.h"

#include <algorithm>
#include <set>

#include "os/interrupt.h"
#include "workload/combine.h"

namespace runoff {
namespace {

// Sorts as the name should: each number is led by the count of its digits.
std::string natural_key(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  std::string key;
  while (!name.empty()) {
    const std::string_view words = name.substr(0, name.find_first_of(digits));
    key += lower(words);
    name.remove_prefix(words.size());
    std::string_view number = name.substr(0, name.find_first_not_of(digits));
    name.remove_prefix(number.size());
    if (!number.empty()) {
      number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
      key += text("{:04}{}", number.size(), number);
    }
  }
  return key;
}

class Walk {
 public:
  explicit Walk(Path root) : root_(std::move(root)) {}

  void enter(const Path& below, size_t depth) {
    os::throw_if_interrupted();
    const Path folder = root_ / below;
    if (depth > max_folder_depth) {
      throw InputError("{} is nested deeper than the limit of {} folders; give a subfolder",
                       folder.string(), max_folder_depth);
    }
    std::error_code error;
    const Path place = os::resolved(folder);
    const std::filesystem::directory_iterator trial(folder, error);
    if (error) {
      throw InputError("cannot read folder {}: {}", folder.string(), error.message());
    }
    if (!is_new(place, folder, depth)) {
      return;
    }
    std::vector<Path> entries = os::list_folder(folder);
    sort_naturally(entries);
    for (const Path& entry : entries) {
      require_within_row_limit(++seen_, root_.string());
      if (!os::is_folder(entry)) {
        files.push_back(below / entry.filename());
      } else if (!is_hidden(entry) && entry.filename() != "__MACOSX") {
        enter(below / entry.filename(), depth + 1);
      }
    }
  }

  std::vector<Path> files;

 private:
  // A link to a place inside the root would give its files a second name, and so another class. One
  // to a place above would bring in the root's neighbours.
  bool is_new(const Path& place, const Path& folder, size_t depth) {
    if (depth == 0) {
      root_place_ = place;
    }
    const auto [in_place, in_root] =
        std::mismatch(place.begin(), place.end(), root_place_.begin(), root_place_.end());
    const bool is_above = in_place == place.end();
    const bool is_inside =
        in_root == root_place_.end() && std::none_of(in_place, place.end(), is_hidden);
    std::error_code ignored;
    if (depth > 0 && (is_above || is_inside) && std::filesystem::is_symlink(folder, ignored)) {
      return false;
    }
    return entered_.insert(place).second;
  }

  Path root_;
  Path root_place_;
  std::set<Path> entered_;
  size_t seen_ = 0;
};

// Such folders divide a data set, and name no class.
bool is_division(const std::string& name) {
  static const std::set<std::string> words = {"train",      "training", "val",     "valid",
                                              "validation", "test",     "testing", "images"};
  return words.contains(lower(name));
}

}  // namespace

bool has_extension(const Path& file, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, lower(file.extension().string())) != 0;
}

bool is_hidden(const Path& entry) {
  return entry.filename().string().starts_with('.');
}

bool is_clutter(const Path& file) {
  const std::string name = lower(file.filename().string());
  return name.starts_with("readme") || name.starts_with("license") || name == "thumbs.db" ||
         name == "desktop.ini";
}

void sort_naturally(std::vector<Path>& entries) {
  std::vector<std::pair<std::string, Path>> keyed;
  keyed.reserve(entries.size());
  for (const Path& entry : entries) {
    keyed.emplace_back(natural_key(entry.filename().string()), entry);
  }
  std::ranges::sort(keyed);
  for (size_t index = 0; index < keyed.size(); ++index) {
    entries[index] = std::move(keyed[index].second);
  }
}

std::vector<Path> files_under(const Path& folder) {
  Walk walk(folder);
  walk.enter({}, 0);
  return std::move(walk.files);
}

std::vector<std::string> folder_labels(const std::vector<Path>& files) {
  // Beside these, "train" or "valid" is a class like them.
  std::set<Path> holding_classes;
  for (const Path& file : files) {
    if (file.has_parent_path() && !is_division(file.parent_path().filename().string())) {
      holding_classes.insert(file.parent_path().parent_path());
    }
  }
  std::vector<std::vector<std::string>> chains;
  for (const Path& file : files) {
    std::vector<std::string>& chain = chains.emplace_back();
    for (const Path& folder : file.parent_path()) {
      chain.push_back(folder.string());
    }
    const bool ends_in_class = !chain.empty() && is_division(chain.back()) &&
                               holding_classes.contains(file.parent_path().parent_path());
    std::erase_if(chain, is_division);
    if (ends_in_class) {
      chain.push_back(file.parent_path().filename().string());
    }
  }
  // A folder that holds all the others only wraps them.
  size_t level = 0;
  const auto is_wrapped = [&](const std::vector<std::string>& chain) {
    return chain.size() > level + 1 && chain[level] == chains[0][level];
  };
  while (!chains.empty() && std::ranges::all_of(chains, is_wrapped)) {
    ++level;
  }
  std::vector<std::string> labels;
  labels.reserve(chains.size());
  for (const std::vector<std::string>& chain : chains) {
    labels.push_back(chain.empty() ? "" : chain[level]);
  }
  return labels;
}

}  // namespace runoff
