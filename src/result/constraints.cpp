#include "result/constraints.h"

#include <array>

#include "base/error.h"
#include "base/units.h"

namespace runoff {
namespace {

constexpr std::array preference_names{"latency", "throughput", "cold-start", "memory"};

std::string plain_key(std::string_view typed) {
  return join(split(lower(trim(typed)), '_'), "-");
}

std::optional<double> parse_size_mb(std::string_view typed) {
  const std::optional<double> bytes = parse_size_bytes(typed);
  return bytes ? std::optional(*bytes / 1e6) : std::nullopt;
}

}  // namespace

std::string Requirement::title() const {
  static constexpr std::array titles{"", "throughput", "memory", "cold start", "size on disk"};
  return measure == Measure::percentile ? text("p{:g}", 100 * fraction)
                                        : titles.at(static_cast<size_t>(measure));
}

std::string Requirement::amount_text(double amount) const {
  if (measure == Measure::throughput) {
    return rate_text(amount);
  }
  return measure == Measure::memory || measure == Measure::disk ? format_bytes(amount * 1e6)
                                                                : format_duration_ms(amount);
}

Requirement parse_requirement(const std::string& typed) {
  const size_t colon = typed.find(':');
  const std::string key = plain_key(typed.substr(0, colon));
  const std::string value = colon == std::string::npos ? "" : trim(typed.substr(colon + 1));
  const auto with = [&](Measure measure, std::optional<double> limit, const char* example) {
    if (limit.value_or(0) <= 0) {
      throw InputError("--require {}: give an amount above 0 with its unit, as in {}:{}",
                       one_line(typed, 60), key, example);
    }
    return Requirement{.measure = measure, .limit = *limit, .typed = typed};
  };
  const double percent = key.starts_with('p') ? parse_amount(key.substr(1)).value_or(0) : 0;
  if (percent > 0 && percent < 100) {
    Requirement requirement = with(Measure::percentile, parse_duration_ms(value), "50ms");
    requirement.fraction = percent / 100;
    return requirement;
  }
  if (key == "throughput") {
    const size_t digits = value.size() - (value.ends_with("/s") ? 2 : 0);
    return with(Measure::throughput, parse_amount(value.substr(0, digits)), "100/s");
  }
  if (key == "cold-start") {
    return with(Measure::cold_start, parse_duration_ms(value), "500ms");
  }
  if (key == "memory" || key == "disk" || key == "size") {
    return with(key == "memory" ? Measure::memory : Measure::disk, parse_size_mb(value), "200MB");
  }
  throw InputError(
      "--require takes p99:50ms (or another percentile), throughput:100/s, memory:200MB, "
      "cold-start:500ms or disk:50MB; not \"{}\"",
      one_line(typed, 60));
}

const char* preference_name(Preference preference) {
  return preference_names.at(static_cast<size_t>(preference));
}

Preference parse_preference(const std::string& typed) {
  for (size_t index = 0; index < preference_names.size(); ++index) {
    if (plain_key(typed) == preference_names[index]) {
      return static_cast<Preference>(index);
    }
  }
  throw InputError("--prefer takes latency, throughput, cold-start or memory, not \"{}\"", typed);
}

std::string rate_text(double per_second) {
  return per_second < 99.95 ? text("{:.3g}/s", per_second) : text("{:.0f}/s", per_second);
}

}  // namespace runoff
