// SentencePiece's compiled replacements: the size of a double-array trie in bytes, the trie's
// 32-bit units, and then the replacements, each ended by a zero byte.
#include <memory>
#include <optional>
#include <vector>

#include "base/error.h"
#include "workload/text/normalizers.h"

namespace runoff {
namespace {

constexpr size_t unit_bytes = 4;
// Unicode's longest decomposition has 33.
constexpr size_t max_replacement_bytes = 64;
// Hugging Face looks up a cluster as a whole only if it has fewer bytes.
constexpr size_t long_cluster_bytes = 6;

[[noreturn]] void refuse() {
  throw InputError("its precompiled_charsmap is damaged; download the tokenizer again");
}

std::string from_base64(std::string_view digits) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  unsigned held = 0;
  for (const char digit : digits.substr(0, digits.find_last_not_of('=') + 1)) {
    const size_t value = alphabet.find(digit);
    if (value == std::string_view::npos) {
      refuse();
    }
    bits = bits << 6U | static_cast<uint32_t>(value);
    held += 6;
    if (held >= 8) {
      held -= 8;
      bytes += static_cast<char>(bits >> held);
    }
  }
  return bytes;
}

struct Unit {
  static constexpr uint32_t leaf_bit = 1U << 31U;

  uint32_t bits;

  // A leaf has no byte's label.
  uint32_t label() const { return bits & (leaf_bit | 0xFFU); }
  bool ends_a_key() const { return (bits & 0x100U) != 0; }
  // To the children, by exclusive or.
  uint32_t offset() const { return (bits >> 10U) << ((bits & 0x200U) != 0 ? 8U : 0U); }
  uint32_t leaf_value() const { return bits & ~leaf_bit; }
};

class CharacterMap {
 public:
  explicit CharacterMap(std::string bytes) : bytes_(std::move(bytes)) {
    if (bytes_.size() < unit_bytes) {
      refuse();
    }
    trie_bytes_ = word_at(0);
    if (trie_bytes_ < unit_bytes || trie_bytes_ > bytes_.size() - unit_bytes) {
      refuse();
    }
  }

  std::string apply(std::string_view utf8) const {
    std::string out;
    for (size_t at = 0; at < utf8.size();) {
      const size_t end = unicode::cluster_end(utf8, at);
      const std::string_view cluster = utf8.substr(at, end - at);
      if (const auto whole = cluster.size() < long_cluster_bytes ? find(cluster) : std::nullopt) {
        out += *whole;
        at = end;
      }
      while (at < end) {
        const std::string_view character = utf8.substr(at, unicode::character_at(utf8, at).bytes);
        out += find(character).value_or(character);
        at += character.size();
      }
    }
    return out;
  }

 private:
  uint32_t word_at(size_t at) const {
    uint32_t word = 0;
    for (size_t byte = 0; byte < unit_bytes; ++byte) {
      word |= static_cast<uint32_t>(static_cast<uint8_t>(bytes_[at + byte])) << (8 * byte);
    }
    return word;
  }

  Unit unit(size_t index) const {
    if (index >= trie_bytes_ / unit_bytes) {
      refuse();
    }
    return {word_at((index + 1) * unit_bytes)};
  }

  std::string_view replacement_at(size_t at) const {
    const std::string_view all = std::string_view(bytes_).substr(unit_bytes + trie_bytes_);
    if (at > all.size()) {
      refuse();
    }
    const std::string_view replacement = all.substr(at, all.find('\0', at) - at);
    if (replacement.size() > max_replacement_bytes || !unicode::is_valid(replacement)) {
      refuse();
    }
    return replacement;
  }

  // As in Hugging Face, the shortest key that `chunk` starts with stands for all of it.
  std::optional<std::string_view> find(std::string_view chunk) const {
    size_t index = unit(0).offset();
    for (const char letter : chunk.substr(0, chunk.find('\0'))) {
      const auto byte = static_cast<uint8_t>(letter);
      index ^= byte;
      const Unit next = unit(index);
      if (next.label() != byte) {
        break;
      }
      index ^= next.offset();
      if (next.ends_a_key()) {
        return replacement_at(unit(index).leaf_value());
      }
    }
    return std::nullopt;
  }

  std::string bytes_;
  size_t trie_bytes_ = 0;
};

}  // namespace

Normalizer character_map(std::string_view base64) {
  const auto map = std::make_shared<const CharacterMap>(from_base64(base64));
  return [map](std::string_view utf8) { return map->apply(utf8); };
}

}  // namespace runoff
