#include "race/capacity/advice.h"

#include <algorithm>
#include <utility>

#include "race/capacity/choice.h"
#include "race/verdict.h"

namespace runoff {
namespace {

// A search finds a rate no more finely than this.
constexpr double search_resolution = 1.2;
constexpr double notable_messaging = 0.1;
constexpr double still_gaining = 1.3;

class CapacityVerdict {
 public:
  explicit CapacityVerdict(const Result& result)
      : result_(result), capacity_(result.capacity.value()) {}

  Verdict write() {
    if (result_.partial) {
      sentences_.emplace_back("Interrupted, so this result is partial.");
    }
    for (Offer& offer : best_offers(result_)) {
      // A prediction is no result.
      if (offer.shortfalls.empty() && (!capacity_.searches_rate || offer.finding != nullptr)) {
        offers_.push_back(offer);
      }
      for (Shortfall& shortfall : offer.shortfalls) {
        verdict_.ruled_out.push_back(std::move(shortfall));
      }
    }
    if (offers_.empty()) {
      sentences_.emplace_back(!verdict_.ruled_out.empty()
                                  ? "Nobody meets the requirements."
                                  : "No verdict: nobody who may win was timed.");
    } else {
      recommend();
    }
    add(shortfall_sentences(verdict_.ruled_out));
    warn_of_rows();
    verdict_.text = join(sentences_, " ");
    return verdict_;
  }

 private:
  void add(const std::vector<std::string>& more) {
    sentences_.insert(sentences_.end(), more.begin(), more.end());
  }

  std::optional<Comparison> against(const Offer& one, const Offer& other) const {
    const auto compared = [&](const Offer& offer) {
      return offer.point->in_finals &&
             std::ranges::any_of(result_.comparisons, [&](const Comparison& pair) {
               return pair.a == offer.point->name || pair.b == offer.point->name;
             });
    };
    if (!compared(one) || !compared(other)) {
      return std::nullopt;
    }
    return find_comparison(result_.comparisons, one.point->name, other.point->name);
  }

  void recommend() {
    // Paired rounds outrank figures from different minutes.
    const Offer first = offers_[0];
    const auto others = std::stable_partition(
        offers_.begin(), offers_.end(),
        [&](const Offer& offer) { return against(offer, first).has_value(); });
    std::stable_sort(offers_.begin(), others, [&](const Offer& one, const Offer& other) {
      return against(one, first)->ratio < against(other, first)->ratio;
    });
    const Offer& best = offers_[0];
    verdict_.winner = best.point->name;
    verdict_.point = best.index;
    for (const Offer& offer : offers_) {
      verdict_.by_device.try_emplace(offer.row->device, offer.point->name);
    }
    sentences_.push_back(
        text("Use {} ({}): {}.", best.point->name, best.point->setup_text(), achievement(best)));
    for (size_t place = 1; place < offers_.size(); ++place) {
      compare(best, offers_[place], place == 1);
    }
    doubt(best);
    for (const Offer& offer : offers_) {
      qualify(offer);
    }
  }

  std::string achievement(const Offer& offer) const {
    const LoadPoint& point = *offer.point;
    const Preference prefer = result_.method.prefer;
    std::string cost;
    if (prefers_cost(prefer) && std::isfinite(offer.figures.cost(prefer))) {
      cost = prefer == Preference::memory
                 ? text("it takes {} of memory; ", format_bytes(*point.peak_rss_mb * 1e6))
                 : text("it starts in {}; ", format_duration_ms(*point.cold_start_ms));
    }
    if (offer.finding != nullptr) {
      std::vector<std::string> limits;
      for (const Requirement& percentile : required_percentiles(result_.method)) {
        limits.push_back(
            text("{} within {}", percentile.title(), format_duration_ms(percentile.limit)));
      }
      const double confidence = std::min(offer.finding->confidence, wanted_confidence);
      return text("{}it {} {} at {} requests{}, with {:.0f}% confidence", cost,
                  confidence < wanted_confidence ? "kept" : "holds", list_in_words(limits),
                  rate_text(*offer.finding->rate),
                  point.batch > 1 ? text(" ({} items)", rate_text(*offer.figures.items_per_s)) : "",
                  std::floor(100 * confidence + 1e-9));
    }
    const Latency& latency = *point.latency_ms;
    const std::string load = capacity_.rate ? "at " + rate_text(*capacity_.rate)
                                            : text("{} items", rate_text(point.items_per_s));
    return text("{}{}, with a p50 of {} and {}", cost, load, format_duration_ms(latency.p50),
                std::isinf(latency.p99)
                    ? counted(point.misses, "request") + " missed"
                    : "a p99 of " + format_duration_ms(latency.p99) +
                          (latency.too_few_for.empty() ? "" : " (from too few samples)"));
  }

  void compare(const Offer& best, const Offer& other, bool is_next) {
    const std::string& name = other.point->name;
    const Preference prefer = result_.method.prefer;
    if (prefers_cost(prefer)) {
      return;
    }
    const std::optional<Comparison> paired = against(other, best);
    const double ratio =
        paired ? paired->ratio : slowness(other, result_) / slowness(best, result_);
    const bool unclear = paired
                             ? paired->outcome != Outcome::slower
                             : ratio < (capacity_.searches_rate ? search_resolution : hopeless_gap);
    if (paired && paired->outcome == Outcome::tie) {
      verdict_.tied.push_back(name);
      sentences_.push_back(
          text("{} ties with it, within {:g}%.", name, 100 * result_.method.tie_margin));
      return;
    }
    if (unclear) {
      verdict_.undecided.push_back(name);
    }
    if (unclear || is_next) {
      const std::string gap =
          prefer == Preference::latency
              ? text("{} at its best takes {:.2f}x as long", name, ratio)
              : text("That is {:.2f}x what {} manages at its best", ratio, name);
      const std::string basis = paired ? text(" ({})", interval_text(*paired))
                                : capacity_.searches_rate
                                    ? ""
                                    : " (from the sweep alone, so no interval)";
      sentences_.push_back(gap + basis + (unclear ? ", which is too close to call." : "."));
    }
  }

  void doubt(const Offer& best) {
    const std::string& name = best.point->name;
    if (best.finding == nullptr) {
      add(doubt_sentences(name, best.figures, result_.method.requirements,
                          result_.method.runs ? "--runs" : "--time"));
    } else if (best.finding->confidence < wanted_confidence) {
      sentences_.push_back(
          text("That rate is unproven: {} are too few for {:g}% confidence; raise --time.",
               counted(best.finding->latency_ms->count, "request"), 100 * wanted_confidence));
    }
    if (best.point->status == Status::inconclusive) {
      sentences_.push_back(
          text("The parity of {} is inconclusive, so its outputs are unproven.", name));
    }
  }

  // Where runoff's own part holds a contestant back.
  void qualify(const Offer& offer) {
    const LoadPoint& point = *offer.point;
    if (point.messaging_ms > notable_messaging * point.latency_ms->p50) {
      sentences_.push_back(text(
          "The times of {} include about {} of messages, which your own process would not pay.",
          point.name, format_duration_ms(point.messaging_ms.value_or(0))));
    }
    const LoadPoint* most = nullptr;
    const LoadPoint* fewer = nullptr;
    for (const LoadPoint& other : capacity_.points) {
      if (other.name == point.name && other.batch == point.batch && other.latency_ms) {
        fewer = std::exchange(most, &other);
      }
    }
    if (!offer.row->runs_here() && !capacity_.rate &&
        (fewer == nullptr || most->items_per_s > still_gaining * fewer->items_per_s)) {
      sentences_.push_back(text("{} may bear more than {}; raise --concurrency.", point.name,
                                counted(most->concurrency, "connection")));
    }
  }

  void warn_of_rows() {
    for (const BatchParity& parity : capacity_.parity) {
      if (parity.status == Status::mismatch) {
        sentences_.push_back(
            text("Do not use {} at batch {}: the outputs differ from the reference's.", parity.name,
                 parity.batch));
      }
    }
    for (const Contestant& row : result_.contestants) {
      if (row.may_run() && !row.precision_allowed) {
        sentences_.push_back(
            text("{0} computes in {1}, so it may not win; --allow-precision {1} lets it.", row.name,
                 row.precision));
      }
    }
  }

  const Result& result_;
  const Capacity& capacity_;
  // Those that meet the requirements.
  std::vector<Offer> offers_;
  Verdict verdict_;
  std::vector<std::string> sentences_;
};

}  // namespace

Verdict decide_capacity(const Result& result) {
  return CapacityVerdict(result).write();
}

}  // namespace runoff
