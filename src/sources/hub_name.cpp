#include "sources/hub_name.h"

#include <algorithm>

#include "base/error.h"

namespace runoff {
namespace {

constexpr size_t max_word_length = 100;

bool is_plain_character(char character) {
  constexpr std::string_view plain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";
  return plain.find(character) != std::string_view::npos;
}

}  // namespace

bool is_plain_word(std::string_view word) {
  return !word.empty() && word.size() <= max_word_length && word.front() != '.' &&
         std::ranges::all_of(word, is_plain_character);
}

bool stays_inside(std::string_view path) {
  const auto is_special = [](unsigned char character) {
    return character < ' ' || character == '\\' || character == ':';
  };
  const std::string enclosed = text("/{}/", path);
  return std::ranges::none_of(path, is_special) && !contains(enclosed, "//") &&
         !contains(enclosed, "/../") && !contains(enclosed, "/./");
}

std::string url_path(std::string_view path) {
  std::string encoded;
  for (const char character : path) {
    if (character == '/' || is_plain_character(character)) {
      encoded += character;
    } else {
      encoded += text("%{:02X}", static_cast<unsigned char>(character));
    }
  }
  return encoded;
}

HubName parse_hub_name(const std::string& name) {
  const size_t first_slash = name.find('/');
  const size_t file_slash =
      first_slash == std::string::npos ? first_slash : name.find('/', first_slash + 1);
  HubName parsed{.repository = name.substr(0, file_slash)};
  if (file_slash != std::string::npos) {
    parsed.file = name.substr(file_slash + 1);
  }
  if (const size_t at = parsed.repository.find('@'); at != std::string::npos) {
    parsed.revision = parsed.repository.substr(at + 1);
    parsed.repository.erase(at);
  }
  // In the cache, "--" stands for the slash.
  const bool valid = stays_inside(parsed.repository) && !contains(parsed.repository, "--") &&
                     std::ranges::all_of(split(parsed.repository, '/'), is_plain_word) &&
                     is_plain_word(parsed.revision) &&
                     (parsed.file.empty() || stays_inside(parsed.file));
  if (!valid) {
    throw InputError(
        "hf:{} is not a name on the hub; write hf:OWNER/NAME[@REVISION][/FILE], as in "
        "hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx",
        name);
  }
  return parsed;
}

}  // namespace runoff
