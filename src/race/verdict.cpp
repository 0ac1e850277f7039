#include "race/verdict.h"

#include <algorithm>

#include "race/comparison.h"
#include "race/eligibility.h"

namespace runoff {
namespace {

using Rows = std::vector<const Contestant*>;

std::vector<std::string> names_of(const Rows& rows) {
  std::vector<std::string> names;
  for (const Contestant* row : rows) {
    names.push_back(row->name);
  }
  return names;
}

template <class Test>
Rows rows_where(const Result& result, Test test) {
  Rows rows;
  for (const Contestant& row : result.contestants) {
    if (test(row)) {
      rows.push_back(&row);
    }
  }
  return rows;
}

struct Standing {
  const Contestant* leader = nullptr;
  const Contestant* winner = nullptr;
  std::string tie_breaker;
  Rows level;  // The leader and those that tie with it.
  Rows undecided;
  Rows beaten;
};

void break_tie(Standing& standing) {
  const auto cold_start = [](const Contestant* row) { return row->cold_start->total_ms(); };
  const auto memory = [](const Contestant* row) { return row->peak_rss_mb; };
  Rows left = standing.level;
  // A server's costs are unknown.
  if (!std::ranges::all_of(left, &Contestant::runs_here)) {
    return;
  }
  const auto narrow = [&](auto cost, const char* why) {
    const double least = cost(*std::ranges::min_element(left, {}, cost));
    if (std::erase_if(left, [&](auto row) { return cost(row) > least * cost_edge; }) > 0) {
      standing.tie_breaker = why;
    }
  };
  narrow(cold_start, "starts sooner");
  narrow(memory, "needs less memory");
  standing.winner = left.front();
}

Standing rank(const Rows& rows, const std::vector<Comparison>& comparisons) {
  Standing standing{.leader = by_speed(rows, comparisons)[0]};
  standing.winner = standing.leader;
  standing.level = {standing.leader};
  const auto behind = [&](const Contestant* row) {
    return find_comparison(comparisons, row->name, standing.leader->name);
  };
  Rows others = rows;
  std::erase(others, standing.leader);
  std::ranges::stable_sort(others, {}, [&](const Contestant* row) { return behind(row).ratio; });
  for (const Contestant* row : others) {
    const Outcome outcome = behind(row).outcome;
    Rows& group = outcome == Outcome::tie      ? standing.level
                  : outcome == Outcome::slower ? standing.beaten
                                               : standing.undecided;
    group.push_back(row);
  }
  if (standing.undecided.empty()) {
    break_tie(standing);
  }
  return standing;
}

// An interval narrows with the root of the time spent. It must either leave out 1 or fit inside the
// tie margin, whichever is nearer.
double time_to_settle_s(const Comparison& pair, const MethodRecord& method) {
  constexpr double spare = 1.5;
  // With few observations most of the width is Student's t, which soon shrinks.
  constexpr double most_growth = 20;
  double growth = most_growth;
  if (pair.low && pair.high) {
    const double gap = std::abs(std::log(pair.ratio));
    const double room = std::max(gap, std::log1p(method.tie_margin) - gap);
    growth = std::pow(std::log(*pair.high / *pair.low) / 2 / room, 2) * spare;
  }
  const double time_s = std::max(method.elapsed_s, 1.0) *
                        (growth < most_growth ? std::max(growth, 2.0) : most_growth);
  const double step = std::pow(10, std::floor(std::log10(time_s)));
  return std::ceil(time_s / step) * step;
}

std::string lead_sentence(const Standing& standing, const Result& result) {
  const std::string& winner = standing.winner->name;
  const auto against = [&](const Contestant* row) {
    return find_comparison(result.comparisons, row->name, winner);
  };
  if (!standing.undecided.empty()) {
    double time_s = 0;
    for (const Contestant* row : standing.undecided) {
      time_s = std::max(time_s, time_to_settle_s(against(row), result.method));
    }
    const Comparison nearest = against(standing.undecided[0]);
    return text(
        "The lead is undecided. {} has the lowest estimate; {} takes {:.2f}x its time ({}). "
        "About --time {:.0f}{} should settle it.",
        winner, nearest.a, nearest.ratio, interval_text(nearest), time_s,
        result.method.runs ? ", in place of --runs," : "");
  }
  if (standing.level.size() > 1) {
    const std::string tie = text("{} tie, within {:g}%.", list_in_words(names_of(standing.level)),
                                 100 * result.method.tie_margin);
    return standing.tie_breaker.empty()
               ? text("{} Use {}, or whichever is easier to deploy.", tie, winner)
               : text("{} Use {}: it {}.", tie, winner, standing.tie_breaker);
  }
  if (standing.beaten.empty()) {
    const Boundary boundary = result.method.boundary;
    return text("Use {}: it is the only contestant that may win, at {} a {}.", winner,
                format_duration_ms(standing.winner->latency_at(boundary)->p50),
                boundary == Boundary::model ? "call" : "request");
  }
  const Comparison next = against(standing.beaten[0]);
  return text("Use {}: {:.2f}x faster than {}{} ({}).", winner, next.ratio, next.a,
              result.method.boundary == Boundary::model ? "" : " from end to end",
              interval_text(next));
}

bool is_mostly_processing(const Contestant* row) {
  return row->end_to_end_ms && 2 * row->stages_ms.processing() > row->stages_ms.total();
}

// For a winner that is mostly processing.
std::string processing_sentence(const Contestant& winner, const Rows& rows) {
  const Stages& stages = winner.stages_ms;
  const auto time_ms = [&](const Stage& stage) {
    return stage.time_ms == &Stages::model ? 0 : stages.*stage.time_ms;
  };
  const Stage largest = std::ranges::max(all_stages, {}, time_ms);
  // A far slower runtime can still be the larger part of its own requests.
  const bool choice_matters = !std::ranges::all_of(rows, is_mostly_processing);
  return text(
      "The model is the smaller part of a request ({:.0f}% on {}; {} takes {:.0f}%), so {}.",
      std::floor(100 * stages.model / stages.total()), winner.name, largest.title,
      100 * time_ms(largest) / stages.total(),
      choice_matters ? "a still faster runtime would gain little"
                     : "the choice of runtime matters little");
}

// Those that meet the requirements.
Rows apply_requirements(Rows rows, const Result& result, Verdict& verdict) {
  std::erase_if(rows, [&](const Contestant* row) {
    const std::vector<Shortfall> own =
        find_shortfalls(row->name, figures_of(*row, result), result.method.requirements);
    verdict.ruled_out.insert(verdict.ruled_out.end(), own.begin(), own.end());
    return !own.empty();
  });
  return rows;
}

double cost_of(const Contestant* row, const Result& result) {
  return figures_of(*row, result).cost(result.method.prefer);
}

// If cold start or memory is preferred, speed decides only among those that are level in it.
Rows apply_preference(Rows rows, const Result& result) {
  if (prefers_cost(result.method.prefer)) {
    const auto cost = [&](const Contestant* row) { return cost_of(row, result); };
    const double least = cost(std::ranges::min(rows, {}, cost));
    std::erase_if(rows, [&](const Contestant* row) { return cost(row) > least * cost_edge; });
  }
  return rows;
}

std::string cost_sentence(const Rows& level, const Rows& rows, const Result& result) {
  const bool memory = result.method.prefer == Preference::memory;
  const Requirement unit{.measure = memory ? Measure::memory : Measure::cold_start};
  if (level.size() > 1) {
    return text("{} are level in {}, so speed decides.", list_in_words(names_of(level)),
                unit.title());
  }
  const Contestant* winner = level[0];
  Rows others = rows;
  std::erase(others, winner);
  const Contestant* next =
      std::ranges::min(others, {}, [&](auto row) { return cost_of(row, result); });
  const Contestant* fastest = by_speed(rows, result.comparisons)[0];
  const Comparison behind = find_comparison(result.comparisons, winner->name, fastest->name);
  return text("Use {}: it {} ({}{}).{}", winner->name,
              memory ? "needs the least memory" : "starts soonest",
              unit.amount_text(cost_of(winner, result)),
              next->runs_here()
                  ? text(", against {} for {}", unit.amount_text(cost_of(next, result)), next->name)
                  : "",
              behind.outcome == Outcome::slower
                  ? text(" {} is {:.2f}x faster.", fastest->name, behind.ratio)
                  : "");
}

void add_service_sentences(const Result& result, std::vector<std::string>& sentences) {
  for (const Contestant& row : result.contestants) {
    if (const Stages& stages = row.stages_ms; row.end_to_end_ms && stages.transport > 0) {
      const double service_ms = stages.serialisation + stages.transport;
      sentences.push_back(text("Serialisation and transport take {} of a request to {} ({:.0f}%).",
                               format_duration_ms(service_ms), row.name,
                               100 * service_ms / stages.total()));
    }
  }
}

void add_timing_sentences(const Result& result, Verdict& verdict,
                          std::vector<std::string>& sentences) {
  const Rows rows = apply_requirements(candidates(result.contestants), result, verdict);
  const auto add = [&](const std::vector<std::string>& more) {
    sentences.insert(sentences.end(), more.begin(), more.end());
  };
  if (rows.empty() && !verdict.ruled_out.empty()) {
    sentences.emplace_back("Nobody meets the requirements.");
    return add(shortfall_sentences(verdict.ruled_out));
  }
  const Rows barred = rows_where(
      result, [](const Contestant& row) { return row.latency_ms && !row.precision_allowed; });
  if (rows.empty()) {
    sentences.push_back(barred.empty() ? "No verdict: nobody could be timed."
                                       : text("No verdict: only rows of a lower precision ran; "
                                              "--allow-precision {} lets them win.",
                                              barred[0]->precision));
    return;
  }
  const Rows level = apply_preference(rows, result);
  const Standing standing = rank(level, result.comparisons);
  verdict.winner = standing.winner->name;
  verdict.tied = names_of(standing.level);
  std::erase(verdict.tied, *verdict.winner);
  verdict.undecided = names_of(standing.undecided);
  const bool by_cost = prefers_cost(result.method.prefer) && rows.size() > 1;
  if (by_cost) {
    sentences.push_back(cost_sentence(level, rows, result));
  }
  if (!by_cost || level.size() > 1) {
    sentences.push_back(lead_sentence(standing, result));
  }
  add(doubt_sentences(*verdict.winner, figures_of(*standing.winner, result),
                      result.method.requirements, result.method.runs ? "--runs" : "--time"));
  add(shortfall_sentences(verdict.ruled_out));
  const Rows& beaten = standing.beaten;
  if (rows.size() > 1 && standing.undecided.empty() &&
      std::ranges::count_if(rows, [](auto row) { return row->heats.size() >= least_heats; }) == 0) {
    sentences.push_back(
        text("This is provisional: with under {} heats, one lucky process can decide it; raise {}.",
             least_heats, result.method.runs ? "--runs" : "--time"));
  }
  if (beaten.size() > 1 &&
      find_comparison(result.comparisons, beaten[0]->name, beaten[1]->name).outcome ==
          Outcome::tie) {
    sentences.push_back(text("{} and {} tie.", beaten[0]->name, beaten[1]->name));
  }
  if (is_mostly_processing(standing.winner)) {
    sentences.push_back(processing_sentence(*standing.winner, rows));
  }
  add_service_sentences(result, sentences);
  if (standing.winner->status == Status::inconclusive) {
    sentences.push_back(
        text("The parity of {} is inconclusive, so its outputs are unproven.", *verdict.winner));
  }
  for (const Contestant* row : barred) {
    const Comparison pair = find_comparison(result.comparisons, *verdict.winner, row->name);
    if (pair.outcome == Outcome::slower) {
      sentences.push_back(text("{} is {:.2f}x faster, but in {}; --allow-precision {} lets it win.",
                               row->name, pair.ratio, row->precision, row->precision));
    } else {
      sentences.push_back(text("{} computes in {}, so it may not win.", row->name, row->precision));
    }
  }

  std::map<std::string, Rows> devices;
  for (const Contestant* row : rows) {
    devices[row->device].push_back(row);
  }
  for (const auto& [device, on_device] : devices) {
    verdict.by_device[device] =
        rank(apply_preference(on_device, result), result.comparisons).winner->name;
    if (device != standing.winner->device && on_device[0]->runs_here()) {
      sentences.push_back(text("On {}, use {}.", device, verdict.by_device[device]));
    }
  }
}

Rows with_status(const Result& result, Status status) {
  return rows_where(
      result, [&](const Contestant& row) { return row.status == status && !row.is_reference; });
}

void add_parity_sentences(const Result& result, std::vector<std::string>& sentences) {
  const Rows agreeing = with_status(result, Status::ok);
  const Rows unjudged = with_status(result, Status::inconclusive);
  if (!agreeing.empty()) {
    sentences.push_back(text("{} agree{} with the reference.", list_in_words(names_of(agreeing)),
                             agreeing.size() == 1 ? "s" : ""));
  }
  if (!unjudged.empty()) {
    sentences.push_back(
        text("Parity could not be judged for {}.", list_in_words(names_of(unjudged))));
  }
  if (agreeing.empty() && unjudged.empty() && with_status(result, Status::mismatch).empty()) {
    sentences.emplace_back(
        "Nothing could be compared: that takes two runtimes that run the model.");
  }
}

bool has_failed_under_load(const Result& result) {
  const auto named_row_failed = [&](const auto& part) {
    return !may_run(part.status) &&
           std::ranges::find(result.contestants, part.name, &Contestant::name)->named;
  };
  const Capacity& capacity = *result.capacity;
  return std::ranges::any_of(capacity.parity, named_row_failed) ||
         std::ranges::any_of(capacity.points, named_row_failed) ||
         std::ranges::all_of(capacity.points,
                             [](const LoadPoint& point) { return !point.latency_ms; });
}

}  // namespace

Verdict decide(const Result& result) {
  Verdict verdict;
  std::vector<std::string> sentences;
  if (result.partial) {
    sentences.emplace_back("Interrupted, so this result is partial.");
  }
  if (result.timed) {
    add_timing_sentences(result, verdict, sentences);
  } else {
    add_parity_sentences(result, sentences);
  }
  if (const Rows wrong = with_status(result, Status::mismatch); !wrong.empty()) {
    sentences.push_back(text("Do not use {}: the outputs differ from the reference's.",
                             list_in_words(names_of(wrong))));
  }
  if (!result.workload.export_error.empty()) {
    const bool from_torch =
        rows_where(result, [](const Contestant& row) {
          return (row.runtime == "tensorflow" || row.runtime == "litert") && row.may_run();
        }).empty();
    sentences.push_back(text("{} could run the model, because the export to ONNX failed: {}",
                             from_torch ? "Only PyTorch" : "No ONNX runtime",
                             result.workload.export_error));
  }
  verdict.text = join(sentences, " ");
  return verdict;
}

bool has_failed(const Result& result) {
  const auto any = [&](auto test) { return std::ranges::any_of(result.contestants, test); };
  if (result.method.reference_failed ||
      any([](const Contestant& row) { return row.named && !row.may_run(); })) {
    return true;
  }
  if (!result.verdict.winner && !result.verdict.ruled_out.empty()) {
    return true;
  }
  if (result.capacity) {
    return has_failed_under_load(result);
  }
  if (result.timed) {
    return !any([](const Contestant& row) { return row.latency_ms.has_value(); });
  }
  return with_status(result, Status::ok).empty() ||
         !with_status(result, Status::mismatch).empty() ||
         !with_status(result, Status::inconclusive).empty();
}

}  // namespace runoff
