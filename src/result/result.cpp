#include "result/result.h"

#include <array>

namespace runoff {

const char* status_name(Status status) {
  static constexpr std::array names{"ok", "mismatch", "inconclusive", "failed", "unavailable"};
  return names.at(static_cast<size_t>(status));
}

const char* outcome_name(Outcome outcome) {
  static constexpr std::array names{"faster", "slower", "tie", "undecided"};
  return names.at(static_cast<size_t>(outcome));
}

Comparison Comparison::reversed() const {
  Comparison other = *this;
  std::swap(other.a, other.b);
  other.ratio = 1 / ratio;
  if (low && high) {
    other.low = 1 / *high;
    other.high = 1 / *low;
  }
  if (outcome == Outcome::faster || outcome == Outcome::slower) {
    other.outcome = outcome == Outcome::faster ? Outcome::slower : Outcome::faster;
  }
  return other;
}

Comparison find_comparison(const std::vector<Comparison>& comparisons, const std::string& a,
                           const std::string& b) {
  for (const Comparison& comparison : comparisons) {
    if (comparison.a == a && comparison.b == b) {
      return comparison;
    }
    if (comparison.a == b && comparison.b == a) {
      return comparison.reversed();
    }
  }
  if (a != b) {
    throw Error("{} and {} were not compared", a, b);
  }
  return {.a = a, .b = b, .outcome = Outcome::tie};
}

}  // namespace runoff
