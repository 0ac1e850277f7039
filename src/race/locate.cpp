#include "race/locate.h"

#include <algorithm>

#include "race/locate_reproducer.h"
#include "race/locate_worst.h"
#include "runtimes/catalog.h"

namespace runoff {
namespace {

// The parity error that rounding alone can cause in one node. That is 16 units of roundoff for the
// short floats, which accumulate in fp32, and more for fp32, whose long sums round at every step.
double noise_of(const std::string& precision) {
  static const std::map<std::string, double> levels = {
      {"tf32", 8e-3}, {"fp16", 8e-3}, {"bf16", 6e-2}, {"int8", 2e-1}};
  const auto found = levels.find(precision);
  return found == levels.end() ? 1e-5 : found->second;
}

// A runtime that may be able to show the right inner tensors.
struct Witness {
  RuntimeSpec spec;
  bool optimize = true;
  std::string precision;

  std::string title() const {
    return spec.name + (!optimize && spec.runtime == "onnxruntime" ? " (unoptimised)" : "");
  }
};

class Locator {
 public:
  Locator(const RaceOptions& options, Path reproducers, const Aftermath& aftermath,
          Progress& progress)
      : options_(options),
        reproducers_(std::move(reproducers)),
        specs_(aftermath.specs),
        field_(aftermath.field),
        result_(aftermath.result),
        progress_(progress) {}

  // Fills in the location step by step, so that an interruption keeps what was found.
  void locate(size_t index, const std::optional<WorstCase>& worst, Location& location) {
    try {
      if (!worst) {
        throw Error("no output's values differ");
      }
      location.sample = worst->sample;
      search(index, *worst, location);
    } catch (const Error& error) {
      location.give_up(error.what());
    }
  }

 private:
  void search(size_t index, const WorstCase& worst, Location& location) {
    const Contestant& row = result_.contestants[index];
    if (!row.runs_here()) {
      throw Error(
          "a server does not show its inner tensors; run `runoff check --locate` on its machine");
    }
    if (find_runtime(row.runtime).form != Form::onnx) {
      throw Error(
          "{0} does not run the ONNX graph; give --reference {0} to see whether the others agree "
          "with it",
          row.name);
    }
    progress_.step(text("locating {}: running the reference", row.name), std::nullopt);
    const std::unique_ptr<WorkerProber> contestant = make_prober({specs_[index]}, worst);
    TrialTerms terms{.contestant = row.name,
                     .sample = worst.sample,
                     .inputs = worst.inputs,
                     .limit = row.parity_limit,
                     .checked_error = worst.error,
                     .noise = noise_of(row.precision)};
    const std::unique_ptr<WorkerProber> reference = find_reference(worst, terms, location);
    terms.mixed_types = contestant->workshop().precision() != reference->workshop().precision();
    Trial trial({contestant->workshop().wiring(), *contestant},
                {reference->workshop().wiring(), *reference}, std::move(terms), progress_);

    const Diagnosis diagnosis = diagnose(trial, location);
    location.probes = trial.probes();
    const Cut cut = find_smallest_cut(trial, diagnosis);
    location.probes = trial.probes();
    narrow_to_cut(diagnosis.span, cut, location);

    progress_.step(text("locating {}: writing the reproducer", row.name), std::nullopt);
    location.reproducer = write_reproducer({.parent = reproducers_,
                                            .result = result_,
                                            .row = row,
                                            .location = location,
                                            .contestant = *contestant,
                                            .reference = *reference,
                                            .cut = cut,
                                            .reference_excerpt = counterpart_of(cut, trial),
                                            .tolerance = diagnosis.tolerance,
                                            .timeout_s = options_.timeout_s});
  }

  static std::optional<Excerpt> counterpart_of(const Cut& cut, Trial& trial) {
    if (&trial.wiring() == &trial.reference_wiring()) {
      return std::nullopt;
    }
    return trial.reference_excerpt(trial.reference_values(cut.given),
                                   names_of(cut.excerpt.outputs));
  }

  static void narrow_to_cut(const Span& span, const Cut& cut, Location& location) {
    std::vector<NodeRecord> kept;
    for (size_t at = 0; at < span.nodes.size(); ++at) {
      if (std::ranges::binary_search(cut.nodes, span.nodes[at])) {
        kept.push_back(location.nodes[at]);
      }
    }
    if (!kept.empty() && kept.size() < span.nodes.size()) {
      location.exposed_span = std::ssize(span.nodes);
      location.nodes = std::move(kept);
    }
  }

  std::unique_ptr<WorkerProber> make_prober(const Witness& witness, const WorstCase& worst) {
    Contestant row = field_.new_row(witness.spec);
    Entry entry = field_.enter(witness.spec, row);
    entry.load.optimize = witness.optimize;
    const Path file = entry.load.model;
    Workshop& workshop = workshops_.try_emplace(file, file).first->second;
    return std::make_unique<WorkerProber>(std::move(entry), workshop, worst.inputs,
                                          options_.timeout_s, progress_);
  }

  // The check's own reference comes first. Expected outputs and PyTorch have no inner tensors under
  // the graph's names, so then a runtime that agrees with them stands in.
  std::vector<Witness> witnesses() const {
    const std::vector<Contestant>& rows = result_.contestants;
    std::vector<Witness> all;
    const std::string& named = options_.parity.reference;
    if (const auto row = std::ranges::find(rows, true, &Contestant::is_reference);
        row != rows.end()) {
      all.push_back({specs_[row - rows.begin()], true, row->precision});
    } else if (!named.empty() && std::ranges::count(rows, named, &Contestant::name) == 0) {
      all.push_back({parse_runtime_spec(named), false});
    }
    all.push_back({as_installed("onnxruntime"), false});
    for (size_t index = 0; index < rows.size(); ++index) {
      if (rows[index].status == Status::ok && !rows[index].is_reference) {
        all.push_back({specs_[index], true, rows[index].precision});
      }
    }
    all.push_back({as_installed("openvino"), false});
    std::erase_if(all, [](const Witness& witness) {
      return find_runtime(witness.spec.runtime).form != Form::onnx || !witness.spec.url.empty();
    });
    return all;
  }

  // Where a row has it, if it is not to be found otherwise.
  RuntimeSpec as_installed(const std::string& runtime) const {
    RuntimeSpec spec = parse_runtime_spec(runtime);
    const auto row = std::ranges::find(specs_, runtime, &RuntimeSpec::runtime);
    spec.env = row == specs_.end() ? "" : row->env;
    return spec;
  }

  std::unique_ptr<WorkerProber> find_reference(const WorstCase& worst, TrialTerms& terms,
                                               Location& location) {
    Names dissenters;
    std::string failure = "none is installed";
    for (const Witness& witness : witnesses()) {
      try {
        std::unique_ptr<WorkerProber> prober = make_prober(witness, worst);
        TensorSet outputs = prober->expose({});
        if (largest_error(outputs, worst.wanted) >= std::min(terms.limit, worst.error)) {
          dissenters.push_back(witness.title());
          continue;
        }
        std::erase_if(outputs, [&](const NamedTensor& output) {
          return find_tensor(worst.wanted, output.name) == nullptr;
        });
        terms.wanted = std::move(outputs);
        terms.noise = std::max(terms.noise, noise_of(witness.precision));
        location.reference = witness.title();
        return prober;
      } catch (const UnavailableError&) {
        continue;
      } catch (const Error& error) {
        failure = text("{} failed: {}", witness.title(), error.what());
      }
    }
    if (dissenters.empty()) {
      throw Error("it takes a second runtime to show the right inner tensors, and {}", failure);
    }
    throw Error(
        "no runtime that can show inner tensors agrees with {} (tried: {}), so suspect that "
        "reference, or the export; or name a contestant with --reference",
        result_.method.reference, list_in_words(dissenters));
  }

  const RaceOptions& options_;
  Path reproducers_;
  const std::vector<RuntimeSpec>& specs_;
  Field& field_;
  const Result& result_;
  Progress& progress_;
  std::map<Path, Workshop> workshops_;
};

}  // namespace

LocatedResult check_and_locate(RaceOptions options, const Path& reproducers, Progress& progress) {
  if (!reproducers.empty()) {
    require_room_for_reproducers(reproducers);
  }
  LocatedResult located;
  WorstCases worst;
  bool interrupted = false;
  options.parity.listen = [&](const Hearing& hearing) { worst.add(hearing); };
  options.afterwards = [&](const Aftermath& aftermath) {
    Locator locator(options, reproducers.empty() ? default_reproducer_folder : reproducers,
                    aftermath, progress);
    const std::vector<Contestant>& rows = aftermath.result.contestants;
    interrupted = aftermath.result.partial;
    for (size_t index = 0; index < rows.size(); ++index) {
      if (rows[index].status != Status::mismatch) {
        continue;
      }
      Location& location = located.locations.emplace_back(Location{rows[index].name});
      try {
        if (!interrupted) {
          locator.locate(index, worst.of(index), location);
        }
      } catch (const Interrupted&) {
        interrupted = true;
      }
      if (interrupted) {
        location.give_up("runoff was interrupted");
      }
    }
  };
  located.result = run_race(options, progress);
  located.result.partial = interrupted;
  return located;
}

}  // namespace runoff
