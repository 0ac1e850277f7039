#include "race/locate_bisection.h"

#include <algorithm>
#include <numeric>

namespace runoff {
namespace {

// A wider place is taken half at a time.
constexpr size_t few_tensors = 6;

// A tensor that one suspect makes and a later one reads. Both are counted among the suspects.
struct Link {
  std::string tensor;
  size_t made = 0;
  size_t last_read = 0;
};

std::vector<Link> links_among(const Wiring& wiring, const std::vector<size_t>& suspects) {
  std::map<std::string, size_t> last_reads;
  for (size_t place = 0; place < suspects.size(); ++place) {
    for (const std::string& tensor : wiring.reads(suspects[place])) {
      last_reads[tensor] = place;
    }
  }
  std::vector<Link> links;
  for (size_t place = 0; place < suspects.size(); ++place) {
    for (const std::string& tensor : wiring.node(suspects[place]).outputs) {
      if (const auto read = last_reads.find(tensor); read != last_reads.end()) {
        links.push_back({tensor, place, read->second});
      }
    }
  }
  return links;
}

// The place in the middle half of `places` that the fewest links cross.
size_t narrowest(const std::vector<size_t>& places, const std::vector<Link>& links, size_t count) {
  std::vector<int64_t> widths(count);
  for (const Link& link : links) {
    ++widths[link.made];
    --widths[link.last_read];
  }
  std::partial_sum(widths.begin(), widths.end(), widths.begin());
  const int64_t size = std::ssize(places);
  const auto cost = [&](int64_t at) {
    return std::pair(widths[places[at]], std::abs(2 * at - (size - 1)));
  };
  int64_t best = size / 4;
  for (int64_t at = best; at < size - size / 4; ++at) {
    best = cost(at) < cost(best) ? at : best;
  }
  return places[best];
}

}  // namespace

Bisection::Bisection(Trial& trial) : trial_(trial), wiring_(trial.wiring()) {
  for (const auto& [name, wanted] : trial.terms().wanted) {
    const Tensor* got = find_tensor(trial.baseline(), name);
    errors_[name] = largest_error(got, wanted);
    if (got != nullptr) {
      values_.push_back({name, *got});
    }
  }
}

bool Bisection::can_expose(const std::string& tensor) const {
  return !errors_.contains(tensor) && !blocked_.contains(tensor) && trial_.is_comparable(tensor);
}

bool Bisection::may_go_on() const {
  return trial_.probes() < most_probes && fruitless_probes_ < most_fruitless_probes;
}

void Bisection::record(const TensorSet& values) {
  for (const auto& [name, tensor] : trial_.in_reference_types(values)) {
    errors_[name] = largest_error(&tensor, trial_.reference_values({name})[0].tensor);
    values_.push_back({name, tensor});
  }
}

void Bisection::measure(const Names& tensors) {
  PassedOver obstacle{tensors[0], Obstacle::hides_fault};
  try {
    if (const std::optional<TensorSet> values = trial_.expose(tensors)) {
      record(*values);
      fruitless_probes_ = 0;
      return;
    }
  } catch (const Error& error) {
    obstacle = {tensors[0], Obstacle::fails, one_line(error.what(), longest_message)};
  }
  ++fruitless_probes_;
  if (tensors.size() == 1) {
    blocked_[tensors[0]] = obstacle;
    return;
  }
  const auto middle = tensors.begin() + std::ssize(tensors) / 2;
  for (const Names& half : {Names(tensors.begin(), middle), Names(middle, tensors.end())}) {
    if (may_go_on()) {
      measure(half);
    }
  }
}

std::optional<std::string> Bisection::earliest_above(const Names& targets, double threshold) const {
  for (const size_t index : wiring_.upstream(targets)) {
    for (const std::string& tensor : wiring_.node(index).outputs) {
      if (const auto found = errors_.find(tensor);
          found != errors_.end() && found->second > threshold) {
        return tensor;
      }
    }
  }
  return std::nullopt;
}

Names Bisection::choose_tensors(const std::vector<size_t>& suspects) const {
  std::vector<Link> links = links_among(wiring_, suspects);
  std::erase_if(links, [&](const Link& link) { return errors_.contains(link.tensor); });
  // What lies next to a tensor that was tried in vain is likely to be fused with it.
  std::vector<std::vector<size_t>> stretches(1);
  for (const Link& link : links) {
    if (blocked_.contains(link.tensor)) {
      stretches.emplace_back();
    } else if (can_expose(link.tensor)) {
      stretches.back().push_back(link.made);
    }
  }
  const std::vector<size_t>& longest =
      *std::ranges::max_element(stretches, {}, [](const auto& places) { return places.size(); });
  Names chosen;
  if (longest.empty()) {
    for (const size_t index : suspects) {
      std::ranges::copy_if(wiring_.reads(index), std::back_inserter(chosen),
                           [&](const std::string& tensor) {
                             return can_expose(tensor) && std::ranges::count(chosen, tensor) == 0;
                           });
    }
  } else {
    const size_t place = narrowest(longest, links, suspects.size());
    for (const Link& link : links) {
      if (link.made <= place && place < link.last_read && can_expose(link.tensor)) {
        chosen.push_back(link.tensor);
      }
    }
  }
  if (chosen.size() > few_tensors) {
    const auto kept = static_cast<ptrdiff_t>(std::max(few_tensors, chosen.size() / 2));
    chosen.erase(chosen.begin(), chosen.end() - kept);
  }
  return chosen;
}

Span Bisection::describe(const std::vector<size_t>& nodes, const std::string& tensor) const {
  Span span{.nodes = nodes, .tensor = tensor, .error = errors_.at(tensor)};
  for (const size_t index : nodes) {
    for (const std::string& read : wiring_.reads(index)) {
      if (errors_.contains(read) && std::ranges::count(span.inputs, read) == 0) {
        span.inputs.push_back(read);
        span.input_error = std::max(span.input_error, errors_.at(read));
      }
      span.unfinished = span.unfinished || can_expose(read);
    }
  }
  return span;
}

std::optional<Span> Bisection::narrow(const Names& targets, double threshold) {
  const auto is_measured = [&](const std::string& tensor) { return errors_.contains(tensor); };
  while (const std::optional<std::string> bad = earliest_above(targets, threshold)) {
    // Shapes and prepared weights seldom go wrong, and exposing them stops them from being folded.
    // So they wait until the data has been followed as far as it can be.
    const std::vector<size_t> suspects = wiring_.upstream({*bad}, [&](const std::string& tensor) {
      return is_measured(tensor) || (wiring_.role(*bad) == Role::data &&
                                     wiring_.role(tensor) != Role::data && can_expose(tensor));
    });
    const Names chosen = choose_tensors(suspects);
    if (chosen.empty() || !may_go_on()) {
      return describe(wiring_.upstream({*bad}, is_measured), *bad);
    }
    trial_.set_activity(counted(std::ssize(suspects), "node") + " left");
    measure(chosen);
  }
  return std::nullopt;
}

std::optional<double> Bisection::error_after(const std::string& tensor) {
  const std::vector<size_t> relevant = wiring_.upstream(names_of(trial_.terms().wanted));
  std::set<std::string> between = {tensor};
  Names next;
  for (const size_t index : relevant) {
    const auto follows = [&](const std::string& read) { return between.contains(read); };
    if (std::ranges::none_of(wiring_.reads(index), follows)) {
      continue;
    }
    for (const std::string& output : wiring_.node(index).outputs) {
      if (errors_.contains(output) || (can_expose(output) && !wiring_.readers(output).empty())) {
        next.push_back(output);
      } else {
        between.insert(output);
      }
    }
  }
  Names unknown = next;
  std::erase_if(unknown, [&](const std::string& name) { return errors_.contains(name); });
  if (!unknown.empty() && may_go_on()) {
    measure(unknown);
  }
  double largest = 0;
  for (const std::string& name : next) {
    if (!errors_.contains(name)) {
      return std::nullopt;
    }
    largest = std::max(largest, errors_.at(name));
  }
  return largest;
}

void Bisection::dismiss(const std::string& tensor) {
  errors_.erase(tensor);
  blocked_[tensor] = {tensor, Obstacle::harmless};
}

std::vector<Measurement> Bisection::measurements() const {
  std::vector<Measurement> all;
  for (size_t index = 0; index < wiring_.size(); ++index) {
    for (const std::string& tensor : wiring_.node(index).outputs) {
      if (const auto found = errors_.find(tensor); found != errors_.end()) {
        all.push_back({tensor, NodeRecord::of(wiring_.node(index)), found->second});
      }
    }
  }
  return all;
}

std::vector<PassedOver> Bisection::passed_over(const Span& span) const {
  std::vector<PassedOver> all;
  for (const auto& [tensor, entry] : blocked_) {
    if (entry.obstacle == Obstacle::harmless) {
      all.push_back(entry);
    }
  }
  for (const Link& link : links_among(wiring_, span.nodes)) {
    const auto found = blocked_.find(link.tensor);
    if (found != blocked_.end() && found->second.obstacle != Obstacle::harmless) {
      all.push_back(found->second);
    } else if (!trial_.reference_wiring().producer(link.tensor)) {
      all.push_back({link.tensor, Obstacle::not_shared});
    }
  }
  return all;
}

}  // namespace runoff
