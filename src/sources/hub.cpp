#include "sources/hub.h"

#include <algorithm>
#include <array>

#include "sources/external_data.h"
#include "sources/hub_cache.h"
#include "sources/hub_client.h"
#include "sources/hub_name.h"
#include "workload/settings_file.h"

namespace runoff {
namespace {

using Files = std::vector<std::string>;

constexpr auto usual_onnx_files = std::to_array<const char*>({"onnx/model.onnx", "model.onnx"});
constexpr auto torch_weight_files =
    std::to_array<const char*>({"model.safetensors", "model.safetensors.index.json",
                                "pytorch_model.bin", "pytorch_model.bin.index.json"});
// Naming this file asks for the transformers model.
constexpr const char* config_file = "config.json";
constexpr size_t most_files_shown = 8;

bool has(const Files& files, std::string_view file) {
  return std::ranges::count(files, file) > 0;
}

bool is_onnx_name(const std::string& file) {
  return lower(file).ends_with(".onnx");
}

bool holds_transformers_model(const Files& files) {
  return has(files, config_file) &&
         std::ranges::any_of(torch_weight_files, [&](auto file) { return has(files, file); });
}

std::string some_of(Files files) {
  if (files.size() > most_files_shown) {
    const size_t more = files.size() - most_files_shown;
    files.resize(most_files_shown);
    files.push_back(text("{} more", more));
  }
  return printable(list_in_words(files));
}

class Repository {
 public:
  Repository(HubName name, const HubSettings& settings, Progress& progress)
      : name_(std::move(name)),
        offline_(settings.offline),
        client_(settings, name_.repository),
        cache_(settings.cache, name_.repository),
        progress_(progress) {}

  HubModel fetch(bool prefer_torch) {
    Files files;
    std::string file = name_.file;
    if (is_onnx_name(file)) {
      find_commit([&] { commit_ = client_.describe(name_.revision, file).commit; });
    } else {
      files = list();
      file = choose(files, prefer_torch);
    }
    Origin origin{SourceKind::transformers, name_.repository, commit_};
    if (file != config_file) {
      origin = {SourceKind::onnx, fetch_onnx(file).string()};
    }
    if (file != config_file && name_.file.empty()) {
      progress_.note(text("using {} of {}{}", printable(file), name_.repository,
                          holds_transformers_model(files)
                              ? text("; for its PyTorch form, which torch can race too, name {}",
                                     source_name(config_file))
                              : ""));
    }
    if (failure_ && !offline_) {
      progress_.note(text("using the cached copy of {}: {}", name_.repository, failure_->what()));
    }
    cache_.record_commit(name_.revision, commit_);
    const Path folder = Path(file).parent_path();
    return {origin, read_hub_processing([&](const std::string& name, size_t limit) {
              return read_setting_file(folder, name, limit);
            })};
  }

 private:
  template <class Ask>
  void find_commit(Ask ask_the_hub) {
    try {
      ask_the_hub();
    } catch (const HubUnreachable& error) {
      failure_ = error;
      commit_ = cache_.commit_of(name_.revision);
      if (commit_.empty()) {
        throw_not_cached("it");
      }
    }
  }

  Files list() {
    find_commit([&] {
      HubListing listing = client_.list(name_.revision);
      commit_ = listing.commit;
      listed_ = std::move(listing.files);
    });
    return listed_ ? *listed_ : cache_.files_of(commit_);
  }

  // From the cache where it knows, so that a model which has run once runs offline.
  bool holds(const std::string& file) {
    if (os::is_file(cache_.file(commit_, file))) {
      return true;
    }
    if (cache_.is_known_absent(commit_, file)) {
      return false;
    }
    throw_if_unreachable(file);
    if (!listed_) {
      listed_ = client_.list(name_.revision).files;
    }
    if (!has(*listed_, file)) {
      cache_.record_absence(commit_, file);
    }
    return has(*listed_, file);
  }

  // Beside the model, or else at the top of the repository.
  std::optional<std::string> read_setting_file(const Path& folder, const std::string& name,
                                               size_t limit) {
    for (const std::string& file : {(folder / name).generic_string(), name}) {
      if (!holds(file)) {
        continue;
      }
      try {
        return read_text_file(fetch_file(file, limit));
      } catch (const SystemError& error) {
        // As in a cache that holds the model, and cannot be written to.
        throw InputError(error.what());
      }
    }
    return std::nullopt;
  }

  std::string choose(const Files& files, bool prefer_torch) const {
    const bool has_torch_form = holds_transformers_model(files);
    if (name_.file == config_file && !has_torch_form) {
      throw_if_unreachable("its PyTorch form");
      throw InputError("it has no config.json with PyTorch weights; name one of its ONNX files");
    }
    if (has_torch_form && (prefer_torch || name_.file == config_file)) {
      return config_file;
    }
    const auto* const usual =
        std::ranges::find_if(usual_onnx_files, [&](auto file) { return has(files, file); });
    if (usual != usual_onnx_files.end()) {
      return *usual;
    }
    return has_torch_form ? config_file : only_onnx_file(files);
  }

  std::string only_onnx_file(const Files& files) const {
    // The cache may hold just one variant of several, such as the int8 build.
    const auto absent = [&](const char* file) { return cache_.is_known_absent(commit_, file); };
    if (!std::ranges::all_of(usual_onnx_files, absent)) {
      throw_if_unreachable("its main ONNX file");
    }
    Files models = files;
    std::erase_if(models, [](const std::string& file) { return !is_onnx_name(file); });
    if (models.empty()) {
      throw_if_unreachable("it");
      throw InputError(
          "it holds neither an ONNX file nor a transformers model, but {}; build the model in "
          "file.py:function",
          files.empty() ? "no file" : some_of(files));
    }
    if (models.size() > 1) {
      throw InputError("it holds several ONNX files: {}; name one, as in {}", some_of(models),
                       source_name(models.front()));
    }
    for (const char* file : usual_onnx_files) {
      cache_.record_absence(commit_, file);
    }
    return models.front();
  }

  Path fetch_onnx(const std::string& file) const {
    Path model = fetch_file(file);
    for (const std::string& location : external_data_locations(model)) {
      const std::string relative = location.substr(location.starts_with("./") ? 2 : 0);
      if (!stays_inside(relative)) {
        throw InputError(
            "its weights are said to be in \"{}\", outside the model's folder; choose another file",
            printable(location));
      }
      fetch_file((Path(file).parent_path() / relative).generic_string());
    }
    return model;
  }

  Path fetch_file(const std::string& file, std::optional<size_t> limit = std::nullopt) const {
    const auto require_within_limit = [&](uintmax_t bytes) {
      if (limit && bytes > *limit) {
        throw InputError("{} is larger than the limit of {} MiB", file, *limit >> 20U);
      }
    };
    Path cached = cache_.file(commit_, file);
    if (!os::is_file(cached)) {
      throw_if_unreachable(file);
      const HubFile remote = client_.describe(commit_, file);
      require_within_limit(remote.size.value_or(0));
      const Path blob = cache_.place_for_blob(remote.etag);
      if (!os::is_file(blob)) {
        client_.download(remote, blob, progress_);
      }
      cache_.link(commit_, file, blob);
    }
    require_within_limit(std::filesystem::file_size(cached));
    return cached;
  }

  void throw_if_unreachable(const std::string& what) const {
    if (failure_) {
      throw_not_cached(what);
    }
  }

  [[noreturn]] void throw_not_cached(const std::string& what) const {
    throw InputError("{} is not in the hub's cache, and {}", what, failure_->what());
  }

  std::string source_name(const std::string& file) const {
    return text("hf:{}{}/{}", name_.repository,
                name_.revision == "main" ? "" : "@" + name_.revision, printable(file));
  }

  HubName name_;
  bool offline_;
  HubClient client_;
  HubCache cache_;
  Progress& progress_;
  std::string commit_;
  // The hub's list of files, once it has been asked for.
  std::optional<Files> listed_;
  // Why the cache stands in for the hub, if it does.
  std::optional<HubUnreachable> failure_;
};

}  // namespace

HubModel fetch_from_hub(const std::string& name, bool prefer_torch, Progress& progress) {
  const HubName parsed = parse_hub_name(name);
  try {
    if (!parsed.file.empty() && !is_onnx_name(parsed.file) && parsed.file != config_file) {
      throw InputError(
          "{} is not an .onnx file; name one, or config.json for a transformers model. Download "
          "any other file yourself, and give its path",
          parsed.file);
    }
    progress.step("looking up " + parsed.repository, std::nullopt);
    return Repository(parsed, read_hub_settings(), progress).fetch(prefer_torch);
  } catch (const InputError& error) {
    throw InputError("hf:{}: {}", name, error.what());
  }
}

}  // namespace runoff
