#include "formats/kserve_values.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "formats/kserve.h"

namespace runoff::kserve {
namespace {

// The body, its list of tensors, and one tensor.
constexpr int tensor_depth = 3;

bool is_blank(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

// The position after the string that opens at `at`.
size_t end_of_string(std::string_view document, size_t at) {
  for (++at; at < document.size() && document[at] != '"'; ++at) {
    at += document[at] == '\\' ? 1 : 0;
  }
  return std::min(at + 1, document.size());
}

size_t end_of_list(std::string_view document, size_t at) {
  size_t depth = 0;
  while (at < document.size()) {
    const char letter = document[at];
    at = letter == '"' ? end_of_string(document, at) : at + 1;
    if (letter == '[' && ++depth > max_rank) {
      throw InputError("a tensor's data is nested more than {} deep", max_rank);
    }
    if (letter == ']' && --depth == 0) {
      return at;
    }
  }
  throw InputError("the JSON ends in the middle of a tensor's data");
}

template <class Number>
std::errc read_number(std::string_view word, Number& number) {
  const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), number);
  return end == word.data() + word.size() ? fault : std::errc::invalid_argument;
}

template <class Element>
std::optional<Element> read_float(std::string_view word) {
  std::conditional_t<std::is_same_v<Element, double>, double, float> number = 0;
  const std::errc fault = read_number(word, number);
  if (fault == std::errc::result_out_of_range) {
    // Too small a number rounds to zero.
    long double wide = 0;
    if (read_number(word, wide) != std::errc() || std::abs(wide) > 1) {
      return std::nullopt;
    }
    number = static_cast<decltype(number)>(wide);
  } else if (fault != std::errc()) {
    return std::nullopt;
  }
  const auto element = convert<Element>(number);
  const bool overflows = std::isfinite(number) && !std::isfinite(convert<double>(element));
  return overflows ? std::nullopt : std::optional(element);
}

template <class Integer>
std::optional<Integer> read_integer(std::string_view word) {
  constexpr double exact_up_to = 0x1p53;
  Integer number = 0;
  if (read_number(word, number) == std::errc()) {
    return number;
  }
  // Such as 3.0 or 1e3.
  double real = 0;
  const bool whole = read_number(word, real) == std::errc() && std::abs(real) < exact_up_to &&
                     static_cast<double>(convert<Integer>(real)) == real;
  return whole ? std::optional(convert<Integer>(real)) : std::nullopt;
}

template <class Element>
std::optional<Element> read_element(std::string_view word, bool null_is_nan) {
  if constexpr (std::is_same_v<Element, Bool>) {
    const bool yes = word == "true" || word == "1";
    return yes || word == "false" || word == "0" ? std::optional(convert<Bool>(yes)) : std::nullopt;
  } else if constexpr (std::is_integral_v<Element>) {
    return read_integer<Element>(word);
  } else {
    return read_float<Element>(null_is_nan && word == "null" ? "NaN" : word);
  }
}

// Hands over each value, and returns how many there were.
template <class Take>
int64_t for_each_word(std::string_view list, Take take) {
  enum { opening, comma, item } last = comma;
  int64_t count = 0;
  for (size_t at = 0; at < list.size();) {
    const size_t start = at++;
    const char letter = list[start];
    if (is_blank(letter)) {
      continue;
    }
    if (letter == ',' ? last != item : letter == ']' ? last == comma : last == item) {
      throw InputError("its data is not a JSON list, near {}",
                       one_line(list.substr(start, 40), 20));
    }
    last = letter == '[' ? opening : letter == ',' ? comma : item;
    if (last == item && letter != ']') {
      while (at < list.size() && list[at] != ',' && list[at] != ']' && list[at] != '[' &&
             !is_blank(list[at])) {
        ++at;
      }
      take(list.substr(start, at - start), count++);
    }
  }
  return count;
}

template <class Element>
void append_element(Element element, std::string& document) {
  std::array<char, 32> letters{};
  if constexpr (std::is_same_v<Element, Bool>) {
    document += element.byte != 0 ? "true" : "false";
  } else if constexpr (!std::is_arithmetic_v<Element>) {
    append_element(to_float(element), document);
  } else if (std::isnan(element)) {
    document += "NaN";
  } else if (std::isinf(element)) {
    document += element > 0 ? "Infinity" : "-Infinity";
  } else {
    const std::string_view word(letters.data(),
                                std::to_chars(letters.begin(), letters.end(), element).ptr);
    document += word;
    // A reader would take it for an integer, and lose the sign of a zero.
    if (std::is_floating_point_v<Element> && word.find_first_of(".e") == std::string_view::npos) {
      document += ".0";
    }
  }
}

}  // namespace

Outline cut_out_values(std::string_view document) {
  Outline outline;
  int depth = 0;
  std::string_view last_string;
  for (size_t at = 0; at < document.size();) {
    const size_t start = at++;
    const char letter = document[start];
    if (letter == '[' && depth == tensor_depth && last_string == "\"data\"" &&
        outline.json.ends_with(':')) {
      at = end_of_list(document, start);
      outline.json += text(R"([{{"{}":{}}}])", list_mark, outline.lists.size());
      outline.lists.push_back(document.substr(start, at - start));
    } else if (letter == '"') {
      at = end_of_string(document, start);
      last_string = document.substr(start, at - start);
      outline.json += last_string.substr(0, max_description_bytes + 1);
    } else if ((letter == '[' || letter == '{') && ++depth > max_depth) {
      throw InputError("the JSON is nested more than {} deep", max_depth);
    } else if (!is_blank(letter) || !(outline.json.ends_with(' ') || outline.json.ends_with(':'))) {
      depth -= letter == ']' || letter == '}' ? 1 : 0;
      outline.json += is_blank(letter) ? ' ' : letter;
    }
    if (outline.json.size() > max_description_bytes) {
      throw InputError("apart from the tensors' data, the JSON is past the limit of {} MiB",
                       max_description_bytes >> 20U);
    }
  }
  return outline;
}

Tensor parse_values(std::string_view list, const TensorType& type, bool null_is_nan) {
  const int64_t wanted = element_count(type.shape);
  // A value takes two bytes at least, so a shape alone cannot claim memory.
  const bool may_fit = wanted <= std::ssize(list) / 2;
  Tensor tensor(type.dtype, may_fit ? type.shape : Shape{0});
  const int64_t room = tensor.size();
  const int64_t count = visit_dtype(type.dtype, [&]<class Element>(Element) {
    return for_each_word(list, [&](std::string_view word, int64_t index) {
      const std::optional<Element> element = read_element<Element>(word, null_is_nan);
      if (!element) {
        throw InputError("value {} of its data, {}, is not {}", index,
                         one_line(word.substr(0, 64), 30), datatype_name(type.dtype));
      }
      if (index < room) {
        tensor.data<Element>()[index] = *element;
      }
    });
  });
  if (count != wanted) {
    throw InputError("its shape {} takes {}, but its data has {}", shape_text(type.shape),
                     counted(wanted, "value"), count);
  }
  return tensor;
}

void append_values(const Tensor& tensor, std::string& document) {
  document += '[';
  visit_dtype(tensor.dtype(), [&]<class Element>(Element) {
    for (int64_t index = 0, count = tensor.size(); index < count; ++index) {
      if (index > 0) {
        document += ',';
      }
      append_element(tensor.data<Element>()[index], document);
    }
  });
  document += ']';
}

}  // namespace runoff::kserve
