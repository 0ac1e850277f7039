#include "race/locate_cut.h"

#include <algorithm>

namespace runoff {
namespace {

using Region = std::set<size_t>;

class CutSearch {
 public:
  CutSearch(Trial& trial, const Diagnosis& diagnosis)
      : trial_(trial),
        wiring_(trial.wiring()),
        diagnosis_(diagnosis),
        relevant_(wiring_.upstream(names_of(trial.terms().wanted))) {}

  Cut run() {
    const std::vector<size_t>& span = diagnosis_.span.nodes;
    Region region(span.begin(), span.end());
    for (size_t rings = 1; !attempt(region, {}); rings *= 2) {
      // A larger cut could show another fault instead, unless the span stays in it.
      kept_ = span;
      if (!grow(region, rings)) {
        throw Error("no part of the model shows the mismatch when it runs alone{}", failure_);
      }
    }
    if (best_.excerpt.outputs.size() > 1) {
      attempt(best_region(), {best_.worst_output});
    }
    trim(true);
    trim(false);
    return best_;
  }

 private:
  Region best_region() const { return {best_.nodes.begin(), best_.nodes.end()}; }

  std::vector<size_t> relevant_readers(const std::string& tensor) const {
    std::vector<size_t> readers = wiring_.readers(tensor);
    std::erase_if(readers,
                  [&](size_t index) { return !std::ranges::binary_search(relevant_, index); });
    return readers;
  }

  // False if it holds the whole model already.
  bool grow(Region& region, size_t rings) const {
    const size_t before = region.size();
    Region edge = region;
    for (size_t ring = 0; ring < rings && !edge.empty(); ++ring) {
      Region next;
      for (const size_t index : edge) {
        for (const std::string& tensor : wiring_.reads(index)) {
          next.insert(wiring_.producer(tensor).value_or(index));
        }
        for (const std::string& tensor : wiring_.node(index).outputs) {
          std::ranges::copy(relevant_readers(tensor), std::inserter(next, next.end()));
        }
      }
      std::erase_if(next, [&](size_t index) { return !region.insert(index).second; });
      edge = std::move(next);
    }
    return region.size() > before;
  }

  // Where the region ends. It is extended past what cannot be compared.
  Names find_outputs(Region& region) const {
    Names outputs;
    for (const size_t index : relevant_) {
      for (const std::string& tensor :
           region.contains(index) ? wiring_.node(index).outputs : Names()) {
        const std::vector<size_t> readers = relevant_readers(tensor);
        const auto is_inside = [&](size_t reader) { return region.contains(reader); };
        const bool ends = !readers.empty() && std::ranges::none_of(readers, is_inside);
        if (find_tensor(trial_.terms().wanted, tensor) != nullptr ||
            (ends && trial_.is_comparable(tensor))) {
          outputs.push_back(tensor);
        } else if (ends) {
          region.insert(readers.begin(), readers.end());
        }
      }
    }
    return outputs;
  }

  // Nodes that prepare weights come along, since runtimes fuse them with their readers.
  Cut enclose(const Region& region, const Names& outputs) const {
    const auto is_given = [&](const std::string& tensor) {
      return trial_.is_comparable(tensor) && wiring_.role(tensor) != Role::constant &&
             !region.contains(wiring_.producer(tensor).value_or(0));
    };
    Cut cut{.nodes = wiring_.upstream(outputs, is_given)};
    std::set<std::string> given;
    for (const size_t index : cut.nodes) {
      std::ranges::copy_if(wiring_.reads(index), std::inserter(given, given.end()), is_given);
    }
    cut.given.assign(given.begin(), given.end());
    return cut;
  }

  // Keeps the cut if it shows the error. Without `outputs`, all of the region's are taken.
  bool attempt(Region region, Names outputs) {
    if (outputs.empty()) {
      outputs = find_outputs(region);
    }
    Cut cut = enclose(region, outputs);
    const bool is_progress = best_.nodes.empty() || cut.nodes.size() < best_.nodes.size() ||
                             outputs.size() < best_.excerpt.outputs.size();
    if (!is_progress || !std::ranges::includes(cut.nodes, kept_)) {
      return false;
    }
    trial_.set_activity("trying " + counted(std::ssize(cut.nodes), "node") + " alone");
    failure_.clear();
    try {
      cut.excerpt = trial_.excerpt(cut.given, outputs);
      const TensorSet got = trial_.run_contestant(cut.excerpt);
      for (const auto& [name, wanted] : cut.excerpt.outputs) {
        if (const double error = largest_error(find_tensor(got, name), wanted); error > cut.error) {
          cut.error = error;
          cut.worst_output = name;
        }
      }
    } catch (const Error& error) {
      failure_ = text(" ({})", one_line(error.what(), longest_message));
    }
    if (cut.error <= diagnosis_.tolerance) {
      return false;
    }
    best_ = std::move(cut);
    return true;
  }

  // Bisects for the fewest nodes from the start of the best cut, or else from its end.
  void trim(bool from_start) {
    std::vector<size_t> nodes = best_.nodes;
    std::erase_if(nodes, [&](size_t index) {
      return wiring_.role(wiring_.node(index).outputs.front()) == Role::constant;
    });
    if (!from_start) {
      std::ranges::reverse(nodes);
    }
    ptrdiff_t too_few = 0;
    ptrdiff_t enough = std::ssize(nodes);
    while (enough - too_few > 1) {
      const ptrdiff_t count = (too_few + enough) / 2;
      (attempt({nodes.begin(), nodes.begin() + count}, {}) ? enough : too_few) = count;
    }
  }

  Trial& trial_;
  const Wiring& wiring_;
  const Diagnosis& diagnosis_;
  // The nodes that lead to the outputs that differ.
  std::vector<size_t> relevant_;
  std::vector<size_t> kept_;
  Cut best_;
  // Of the latest attempt.
  std::string failure_;
};

}  // namespace

Cut find_smallest_cut(Trial& trial, const Diagnosis& diagnosis) {
  return CutSearch(trial, diagnosis).run();
}

}  // namespace runoff
