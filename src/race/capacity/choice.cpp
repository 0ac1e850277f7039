#include "race/capacity/choice.h"

#include <algorithm>

#include "race/capacity/arrivals.h"
#include "race/capacity/points.h"

namespace runoff {
namespace {

std::vector<Requirement> requirements_where(const MethodRecord& method, auto test) {
  std::vector<Requirement> found;
  for (const Requirement& requirement : method.requirements) {
    if (test(requirement.measure)) {
      found.push_back(requirement);
    }
  }
  return found;
}

class Chooser {
 public:
  explicit Chooser(const Result& result)
      : result_(result), capacity_(result.capacity.value()), method_(result.method) {}

  std::vector<Offer> best_offers() const {
    std::vector<Offer> offers;
    for (const Contestant& row : result_.contestants) {
      std::vector<Offer> own = offers_of(row);
      if (!own.empty()) {
        offers.push_back(capacity_.searches_rate ? searched_offer(own) : swept_offer(own));
      }
    }
    std::vector<Offer> ranked;
    while (!offers.empty()) {
      const auto next = offers.begin() + best_among(offers);
      ranked.push_back(std::move(*next));
      offers.erase(next);
    }
    return ranked;
  }

 private:
  std::vector<Offer> offers_of(const Contestant& row) const {
    std::vector<Offer> offers;
    for (size_t index = 0; row.precision_allowed && index < capacity_.points.size(); ++index) {
      const LoadPoint& point = capacity_.points[index];
      if (point.name == row.name && point.latency_ms && !only_queues(point, capacity_.points)) {
        offers.push_back({index, &point, &row, figures_of(point, row)});
      }
    }
    return offers;
  }

  ptrdiff_t best_among(const std::vector<Offer>& offers) const {
    const auto faults = [](const Offer& offer) { return offer.shortfalls.size(); };
    const size_t fewest = faults(*std::ranges::min_element(offers, {}, faults));
    const auto cost = [&](const Offer& offer) {
      return faults(offer) > fewest         ? INFINITY
             : prefers_cost(method_.prefer) ? offer.figures.cost(method_.prefer)
                                            : 0;
    };
    const double least = cost(*std::ranges::min_element(offers, {}, cost));
    const auto rank = [&](const Offer& offer) {
      return std::tuple(faults(offer), fewest == 0 ? 0 : excess(offer),
                        cost(offer) > least * cost_edge, slowness(offer, result_));
    };
    return std::ranges::min_element(offers, {}, rank) - offers.begin();
  }

  // By what factor it misses the requirement that it misses most.
  double excess(const Offer& offer) const {
    double most = 0;
    for (const Requirement& requirement : method_.requirements) {
      const double ratio = offer.figures.amount(requirement).value_or(0) / requirement.limit;
      most = std::max(most, requirement.measure == Measure::throughput ? 1 / ratio : ratio);
    }
    return most;
  }

  Offer swept_offer(std::vector<Offer>& own) const {
    for (Offer& offer : own) {
      const LoadPoint& point = *offer.point;
      offer.shortfalls = find_shortfalls(point.name, offer.figures, method_.requirements);
      if (!point.keeps_up) {
        const double answered = point.items_per_s / static_cast<double>(point.batch);
        offer.shortfalls.insert(
            offer.shortfalls.begin(),
            {point.name, "rate", answered,
             capacity_.rate ? text("it cannot keep up with {}", rate_text(*capacity_.rate))
                            : "it turns most requests away"});
      }
    }
    // A finalist has the more evidence, and was chosen before that came in.
    const auto finalist = std::ranges::find_if(
        own, [](const Offer& offer) { return offer.point->in_finals && offer.shortfalls.empty(); });
    return finalist != own.end() ? *finalist : own[best_among(own)];
  }

  Offer searched_offer(std::vector<Offer>& own) const {
    for (Offer& offer : own) {
      const auto found = std::ranges::find(capacity_.findings, offer.index, &RateFinding::point);
      if (found != capacity_.findings.end()) {
        offer.finding = &*found;
        return found_offer(offer);
      }
    }
    std::ranges::for_each(own, [&](Offer& offer) { predict(offer); });
    return own[best_among(own)];
  }

  Offer found_offer(Offer offer) const {
    const RateFinding& finding = *offer.finding;
    const std::string& name = offer.point->name;
    offer.figures.items_per_s = finding.rate.value_or(0) * static_cast<double>(offer.point->batch);
    offer.shortfalls = find_shortfalls(
        name, offer.figures, requirements_where(method_, [&](auto kind) {
          return kind != Measure::percentile && (finding.rate || kind != Measure::throughput);
        }));
    if (!finding.rate && !finding.steps.empty()) {
      const RateStep& last = finding.steps.back();
      Figures tried{last.trial.latency_ms};
      std::ranges::sort(tried.sorted_ms);
      for (Shortfall& shortfall : find_shortfalls(name, tried, required_percentiles(method_))) {
        shortfall.reason = text("at {}, the lowest rate that --time left room for, {}",
                                rate_text(last.rate), shortfall.reason);
        offer.shortfalls.push_back(shortfall);
      }
    }
    if (!finding.rate && offer.shortfalls.empty()) {
      offer.shortfalls.push_back({name, required_percentiles(method_)[0].typed, std::nullopt,
                                  "no rate was shown to hold"});
    }
    return offer;
  }

  // Its calls alone can rule it out, if most are past a limit. A few slow ones may have been
  // chance.
  void predict(Offer& offer) const {
    const LoadPoint& point = *offer.point;
    const std::vector<Requirement> percentiles = required_percentiles(method_);
    std::vector<double> calls_ms = calls_of(point);
    const double typical_ms = point.call_ms.value_or(INFINITY);
    offer.shortfalls = find_shortfalls(
        point.name, offer.figures,
        requirements_where(method_, [](Measure kind) { return kind != Measure::percentile; }));
    double strictest_ms = INFINITY;
    for (const Requirement& percentile : percentiles) {
      strictest_ms = std::min(strictest_ms, percentile.limit);
      if (typical_ms > percentile.limit && (percentile.fraction >= 0.5 || calls_ms.empty())) {
        std::ranges::copy(find_shortfalls(point.name, offer.figures, {&percentile, 1}),
                          std::back_inserter(offer.shortfalls));
      }
    }
    if (offer.shortfalls.empty() && !calls_ms.empty()) {
      std::ranges::replace_if(
          calls_ms, [&](double call_ms) { return call_ms > strictest_ms; }, typical_ms);
      offer.figures.items_per_s =
          static_cast<double>(point.batch) *
          predict_rate(capacity_.arrivals, calls_ms, point.lanes, percentiles);
    }
  }

  const Result& result_;
  const Capacity& capacity_;
  const MethodRecord& method_;
};

}  // namespace

std::vector<Requirement> required_percentiles(const MethodRecord& method) {
  return requirements_where(method, [](Measure kind) { return kind == Measure::percentile; });
}

std::vector<Offer> best_offers(const Result& result) {
  return Chooser(result).best_offers();
}

double slowness(const Offer& offer, const Result& result) {
  const Preference prefer = result.method.prefer;
  if (prefer != Preference::latency && !(prefers_cost(prefer) && result.capacity->rate)) {
    return 1 / offer.figures.items_per_s.value_or(0);
  }
  double p50_ms = offer.point->latency_ms->p50;
  // Each search ends near its own saturation, so the latencies there cannot be compared.
  for (const LoadPoint& point : result.capacity->points) {
    if (offer.finding != nullptr && point.latency_ms && point.name == offer.point->name &&
        point.batch == offer.point->batch) {
      p50_ms = std::min(p50_ms, point.latency_ms->p50);
    }
  }
  return p50_ms;
}

std::vector<size_t> choose_finalists(const Result& result) {
  const std::vector<Offer> offers = best_offers(result);
  std::vector<size_t> finalists;
  for (const Offer& offer : offers) {
    const bool near = slowness(offer, result) < hopeless_gap * slowness(offers[0], result);
    if (offer.shortfalls.empty() && (near || finalists.size() < 2)) {
      finalists.push_back(offer.index);
    }
  }
  return finalists.size() < 2 || prefers_cost(result.method.prefer) ? std::vector<size_t>()
                                                                    : finalists;
}

std::vector<size_t> choose_for_search(const Result& result) {
  std::vector<size_t> chosen;
  for (const Offer& offer : best_offers(result)) {
    if (offer.shortfalls.empty()) {
      chosen.push_back(offer.index);
    }
  }
  return chosen;
}

}  // namespace runoff
