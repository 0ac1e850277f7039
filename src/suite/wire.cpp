#include "suite/wire.h"

#include <algorithm>

#include "base/json_depth.h"
#include "result/fields.h"

namespace runoff::suite {
namespace {

constexpr int max_line_depth = 8;

std::string hash_in(const Fields& fields, const char* key) {
  auto hash = fields.get<std::string>(key);
  if (hash.size() != 64 || hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    fields.refuse(key, "is no SHA-256");
  }
  return hash;
}

}  // namespace

Document order_json(const Order& order) {
  const Race& race = order.race;
  Document json = {
      {"id", race.id},          {"suite", race.record.name},   {"model", race.record.model},
      {"key", race.record.key}, {"arguments", race.arguments}, {"label", order.label},
      {"fresh", order.fresh},   {"files", Document::array()}};
  for (const File& file : race.files) {
    json["files"].push_back(
        {{"name", file.name}, {"sha256", file.sha256}, {"executable", file.executable}});
  }
  return {{"race", json}};
}

Order read_order(const Document& json) {
  const Fields fields = Fields(json, "").object("race");
  Order order{.race = {.id = fields.get<std::string>("id"),
                       .record = {fields.get<std::string>("suite"),
                                  fields.get<std::string>("model"), hash_in(fields, "key")},
                       .arguments = fields.get<std::vector<std::string>>("arguments")},
              .label = fields.get<std::string>("label"),
              .fresh = fields.get("fresh", false)};
  for (const Fields& file : fields.objects("files")) {
    const Path name = file.get<std::string>("name");
    if (name.empty() || name.has_root_path() || std::count(name.begin(), name.end(), "..") != 0) {
      file.refuse("name", "leads out of the race's folder");
    }
    order.race.files.push_back(
        {name.string(), hash_in(file, "sha256"), file.get("executable", false)});
  }
  return order;
}

Document parse_line(const std::string& line) {
  Document json =
      is_nested_past(line, max_line_depth) ? Document() : Document::parse(line, nullptr, false);
  return json.is_object() ? std::move(json) : Document();
}

std::string data_line(std::string_view data) {
  std::string line = "=";
  for (const char byte : data) {
    if (byte == '\n' || byte == '\\') {
      line += '\\';
    }
    line += byte == '\n' ? 'n' : byte;
  }
  return line;
}

std::optional<std::string> data_of(const std::string& line) {
  if (!line.starts_with('=')) {
    return std::nullopt;
  }
  std::string data;
  for (size_t at = 1; at < line.size(); ++at) {
    const bool escaped = line[at] == '\\' && ++at < line.size();
    data += escaped && line[at] == 'n' ? '\n' : line[at];
  }
  return data;
}

}  // namespace runoff::suite
