// Holds a contestant's figures against the requirements.
#pragma once

#include <span>

#include "result/result.h"

namespace runoff {

// A smaller edge in cold start or memory is within their own noise.
inline constexpr double cost_edge = 1.10;

// What is absent was not measured, and so meets no requirement.
struct Figures {
  // Ascending, and infinite for a miss.
  std::vector<double> sorted_ms;
  std::optional<double> items_per_s;
  std::optional<double> memory_mb;
  std::optional<double> cold_start_ms;
  std::optional<double> disk_mb;

  std::optional<double> amount(const Requirement& requirement) const;
  // For a preference of cold start or memory. Infinite if it was not measured.
  double cost(Preference preference) const;
};

// From the row's heats, at the boundary that decides.
Figures figures_of(const Contestant& row, const Result& result);

std::vector<Shortfall> find_shortfalls(const std::string& name, const Figures& figures,
                                       std::span<const Requirement> requirements);
// A sentence for each contestant.
std::vector<std::string> shortfall_sentences(const std::vector<Shortfall>& shortfalls);
// A sentence for each required percentile that has too few samples. `cure` is an option.
std::vector<std::string> doubt_sentences(const std::string& name, const Figures& figures,
                                         std::span<const Requirement> requirements,
                                         const std::string& cure);

}  // namespace runoff
