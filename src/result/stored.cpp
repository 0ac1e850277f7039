#include "result/stored.h"

#include <set>

#include "base/json_depth.h"
#include "result/reading.h"

namespace runoff {
namespace {

constexpr int max_result_depth = 32;
// The JSON library finds a key by a search through all before it.
constexpr size_t max_object_members = 10'000;
constexpr int max_folder_depth = 3;
constexpr const char* how_to_get_one = "`runoff bench MODEL --json FILE` writes one";

void require_known_schema(const Document& document) {
  if (!document.is_object() || !document.contains("schema") ||
      !(document.contains("contestants") || document.contains("results"))) {
    throw InputError("it is not a result; {}", how_to_get_one);
  }
  if (document["schema"] != result_schema) {
    throw InputError("its schema is not {}; use the version of runoff that wrote it",
                     result_schema);
  }
}

StoredResult read_stored(const Document& document, const std::string& name) {
  require_known_schema(document);
  const Fields fields(document, "");
  try {
    if (fields.get<std::string>("kind") == "profile") {
      const Profile profile = read_profile(fields);
      return {name, profile.context, profile};
    }
    StoredResult stored{name, read_result(fields)};
    for (const Fields& location : fields.objects("locations")) {
      stored.located.push_back(location.get<std::string>("text"));
    }
    return stored;
  } catch (const InputError& error) {
    throw InputError("the result is damaged: {}; run the race again", error.what());
  }
}

// From its opening, as `compare` writes it.
bool is_comparison(std::string_view json) {
  constexpr size_t opening_bytes = 64;
  return contains(json.substr(0, opening_bytes), R"("kind": "comparison")");
}

bool has_json_name(const Path& path) {
  return lower(path.extension().string()) == ".json";
}

void add_json_files(const Path& folder, int depth, std::vector<Path>& files) {
  for (const Path& entry : os::list_folder(folder)) {
    if (entry.filename().string().starts_with('.')) {
      continue;
    }
    if (os::is_folder(entry) && depth < max_folder_depth) {
      add_json_files(entry, depth + 1, files);
    } else if (has_json_name(entry)) {
      files.push_back(entry);
    }
  }
}

}  // namespace

Document parse_document(std::string_view json) {
  if (json.size() > max_result_bytes) {
    throw InputError("it is past the limit of 1 GiB for a result");
  }
  if (json.starts_with("\xFF\xFE") || json.starts_with("\xFE\xFF")) {
    throw InputError("it is in UTF-16; save it as UTF-8, or let --json FILE write it");
  }
  if (is_nested_past(json, max_result_depth)) {
    throw InputError("it is nested more than {} deep, which no result is", max_result_depth);
  }
  if (has_object_past(json, max_object_members)) {
    throw InputError("it has an object of more than {} members, which no result has",
                     max_object_members);
  }
  Document document;
  try {
    document = Document::parse(json);
  } catch (const Document::exception& error) {
    const std::string words = error.what();
    throw InputError("it is not a result, or it is cut off ({}); {}",
                     one_line(words.substr(words.find(']') + 1), 100), how_to_get_one);
  }
  require_known_schema(document);
  return document;
}

std::vector<StoredResult> parse_results(std::string_view json, const std::string& name) {
  try {
    const Document document = parse_document(json);
    std::vector<StoredResult> results;
    if (!document.contains("results")) {
      results.push_back(read_stored(document, name));
      return results;
    }
    for (const Document& result : document["results"]) {
      results.push_back(read_stored(result, name));
    }
    if (results.empty()) {
      throw InputError("its suite has no result yet; run the suite again");
    }
    return results;
  } catch (const InputError& error) {
    throw InputError("{}: {}", name, error.what());
  }
}

std::vector<StoredResult> read_results(const Path& path) {
  std::vector<Path> files = {path};
  if (os::is_folder(path)) {
    files.clear();
    add_json_files(path, 1, files);
  }
  std::vector<StoredResult> results;
  std::set<std::vector<std::string>> seen;
  for (const Path& file : files) {
    const os::MappedFile mapped(file);
    const std::string_view json = as_text(mapped.bytes());
    if (file != path && is_comparison(json)) {
      continue;
    }
    // A suite's gathered document may lie beside its races' own.
    for (StoredResult& stored : parse_results(json, file.string())) {
      const Result& result = stored.result;
      if (result.suite.key.empty() ||
          seen.insert({result.suite.key, result.machine_name(), result.created}).second) {
        results.push_back(std::move(stored));
      }
    }
    if (results.size() > max_results) {
      throw InputError("{} is past the limit of {} results", path.string(), max_results);
    }
  }
  if (results.empty()) {
    throw InputError("{} holds no result; {}", path.string(), how_to_get_one);
  }
  return results;
}

bool names_results(const Path& path) {
  return os::is_folder(path) || (has_json_name(path) && !path.string().starts_with("hf:"));
}

std::string suite_json(const std::string& suite, const std::vector<Path>& files) {
  std::vector<std::string> results;
  results.reserve(files.size());
  for (const Path& file : files) {
    results.push_back(trim(as_text(os::MappedFile(file).bytes())));
  }
  return text("{{\"schema\": {}, \"kind\": \"suite\", \"name\": {}, \"results\": [\n{}\n]}}\n",
              result_schema, compact_json(suite), join(results, ",\n"));
}

}  // namespace runoff
