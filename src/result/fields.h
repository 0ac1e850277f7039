// Typed reading of a JSON object, with errors that say where the fault is.
#pragma once

#include "result/json.h"

namespace runoff {

// A member that is absent or null leaves its target as it was, so that documents from other
// versions open. The document must outlive this.
class Fields {
 public:
  // Throws InputError unless the value is an object or null.
  Fields(const Document& value, std::string place);

  bool has(const char* key) const { return !member(key).is_null(); }
  std::vector<std::string> keys() const;
  Fields object(const std::string& key) const;
  std::vector<Fields> objects(const char* key) const;

  template <class T>
  void read(const std::string& key, T& target) const {
    if (const Document& value = member(key); !value.is_null() && !take(value, target)) {
      refuse(key, text("holds {}, which it cannot", one_line(compact_json(value), 40)));
    }
  }

  template <class T>
  T get(const std::string& key, T otherwise = {}) const {
    read(key, otherwise);
    return otherwise;
  }

  // `name_of` gives the word for each value from the first to `last`.
  template <class Enum>
  Enum choice(const char* key, const char* (*name_of)(Enum), Enum last, Enum otherwise) const {
    const auto word = get<std::string>(key, name_of(otherwise));
    for (int value = 0; value <= static_cast<int>(last); ++value) {
      if (word == name_of(static_cast<Enum>(value))) {
        return static_cast<Enum>(value);
      }
    }
    refuse(key, text("holds the unknown word \"{}\"", one_line(word, 40)));
  }

  [[noreturn]] void refuse(const std::string& key, const std::string& fault) const;

 private:
  const Document& member(const std::string& key) const;
  std::string place_of(const std::string& key) const;

  static bool take(const Document& value, std::string& target);
  static bool take(const Document& value, bool& target);
  static bool take(const Document& value, double& target);
  static bool take(const Document& value, int& target);
  static bool take(const Document& value, int64_t& target);
  static bool take(const Document& value, uint64_t& target);

  template <class T>
  static bool take(const Document& value, std::optional<T>& target) {
    return value.is_null() || take(value, target.emplace());
  }

  template <class T>
  static bool take(const Document& value, std::vector<T>& target) {
    target.assign(value.size(), T());
    for (size_t index = 0; value.is_array() && index < value.size(); ++index) {
      if (!take(value[index], target[index])) {
        return false;
      }
    }
    return value.is_array();
  }

  template <class T>
  static bool take(const Document& value, std::map<std::string, T>& target) {
    for (auto item = value.begin(); value.is_object() && item != value.end(); ++item) {
      if (!take(item.value(), target[item.key()])) {
        return false;
      }
    }
    return value.is_object();
  }

  const Document* value_;
  std::string place_;
};

}  // namespace runoff
