#include "race/tally.h"

#include <algorithm>
#include <cmath>

#include "workload/tasks/classes.h"

namespace runoff {
namespace {

constexpr size_t most_worst_inputs = 3;
constexpr int64_t top_five = 5;
// Boxes of one class match if they overlap this much, as in PASCAL VOC.
constexpr double matching_overlap = 0.5;
// A box this near the least confidence comes and goes with rounding, so it need not have a match.
constexpr double confidence_margin = 0.01;
// Closer than this, an input is not worth naming.
constexpr double notable_cosine = 0.9999;

bool is_among_best(const Prediction& prediction, int64_t class_index, int64_t places) {
  const auto end = prediction.guesses.begin() + std::min(places, std::ssize(prediction.guesses));
  return std::ranges::count(prediction.guesses.begin(), end, class_index, &Guess::class_index) != 0;
}

// 0 if it is not among the guesses.
float score_of(const Prediction& prediction, int64_t class_index) {
  const auto found = std::ranges::find(prediction.guesses, class_index, &Guess::class_index);
  return found == prediction.guesses.end() ? 0 : found->score;
}

template <class Guessed>
std::string guess_text(const Processing& processing, const Guessed& guess) {
  return text("{} ({:.2f})", one_line(class_name(processing, guess.class_index), 40), guess.score);
}

struct Matching {
  std::vector<double> overlaps;
  std::vector<Box> missed;
  std::vector<Box> extra;
};

// The pairs that overlap most are taken first, so the order of the boxes does not matter.
Matching match_boxes(const std::vector<Box>& got, const std::vector<Box>& want) {
  std::vector<std::tuple<double, size_t, size_t>> pairs;
  for (size_t ours = 0; ours < got.size(); ++ours) {
    for (size_t theirs = 0; theirs < want.size(); ++theirs) {
      const double overlap = overlap_of(got[ours].area, want[theirs].area);
      if (got[ours].class_index == want[theirs].class_index && overlap >= matching_overlap) {
        pairs.emplace_back(overlap, ours, theirs);
      }
    }
  }
  std::ranges::sort(pairs, std::greater());
  Matching matching;
  std::vector<bool> got_taken(got.size());
  std::vector<bool> want_taken(want.size());
  for (const auto& [overlap, ours, theirs] : pairs) {
    if (!got_taken[ours] && !want_taken[theirs]) {
      got_taken[ours] = want_taken[theirs] = true;
      matching.overlaps.push_back(overlap);
    }
  }
  const auto left_over = [](const std::vector<Box>& boxes, const std::vector<bool>& taken) {
    std::vector<Box> left;
    for (size_t index = 0; index < boxes.size(); ++index) {
      if (!taken[index]) {
        left.push_back(boxes[index]);
      }
    }
    return left;
  };
  matching.missed = left_over(want, want_taken);
  matching.extra = left_over(got, got_taken);
  return matching;
}

double cosine(const std::vector<float>& a, const std::vector<float>& b) {
  double product = 0;
  double a_squares = 0;
  double b_squares = 0;
  for (size_t index = 0; a.size() == b.size() && index < a.size(); ++index) {
    product += static_cast<double>(a[index]) * b[index];
    a_squares += static_cast<double>(a[index]) * a[index];
    b_squares += static_cast<double>(b[index]) * b[index];
  }
  const double value = product / std::sqrt(a_squares * b_squares);
  return a == b ? 1 : std::isfinite(value) ? std::min(value, 1.0) : 0;
}

template <class Shares>
double mean_share(const Shares& shares) {
  double sum = 0;
  for (const auto& [key, share] : shares) {
    sum += share.part / share.whole;
  }
  return sum / static_cast<double>(shares.size());
}

}  // namespace

double default_threshold(Task task) {
  switch (task) {
    case Task::classify:
      return 0.95;
    case Task::embed:
      return 0.98;
    default:
      return 0.9;
  }
}

void Tally::add(const Item& item, const Prediction& got, const Prediction* want) {
  ++inputs_;
  if (processing_.task == Task::classify) {
    compare_with_label(item, got);
  }
  if (want == nullptr) {
    return;
  }
  if (processing_.task == Task::classify) {
    compare_classes(item, got, *want);
  } else if (processing_.task == Task::detect) {
    compare_boxes(item, got, *want);
  } else if (processing_.task == Task::segment) {
    compare_masks(item, got.mask, want->mask);
  } else {
    compare_embeddings(item, got, *want);
  }
}

void Tally::compare_with_label(const Item& item, const Prediction& got) {
  const auto found = processing_.class_of_label.find(item.label);
  if (found != processing_.class_of_label.end()) {
    top1_accuracy_.add(is_among_best(got, found->second, 1) ? 1 : 0);
    if (got.class_count > top_five) {
      top5_accuracy_.add(is_among_best(got, found->second, top_five) ? 1 : 0);
    }
  }
}

void Tally::compare_classes(const Item& item, const Prediction& got, const Prediction& want) {
  const Guess& ours = got.guesses[0];
  const Guess& theirs = want.guesses[0];
  // A class that the reference scores as high as its own choice is a tie, not a wrong answer.
  const float gap = theirs.score - score_of(want, ours.class_index);
  const bool agrees = std::ranges::any_of(want.guesses, [&](const Guess& guess) {
    return guess.class_index == ours.class_index && guess.value == theirs.value;
  });
  chosen_.insert(theirs.class_index);
  first_.add(agrees ? 1 : 0);
  if (want.class_count > top_five) {
    second_.add(agrees || is_among_best(got, theirs.class_index, top_five) ? 1 : 0);
  }
  if (!agrees) {
    remember({item.name, 1 - std::min(gap, 1.0F),
              text("{}, where the reference has {}", guess_text(processing_, ours),
                   guess_text(processing_, theirs))});
  }
}

void Tally::compare_boxes(const Item& item, const Prediction& got, const Prediction& want) {
  Matching matching = match_boxes(got.boxes, want.boxes);
  std::vector<std::string> findings;
  for (const auto& [boxes, verb] :
       {std::pair(&matching.missed, "misses"), std::pair(&matching.extra, "adds")}) {
    std::erase_if(*boxes, [&](const Box& box) {
      return box.score < processing_.outputs.confidence + confidence_margin;
    });
    if (!boxes->empty()) {
      findings.push_back(text("{} {}{}", verb, guess_text(processing_, boxes->front()),
                              boxes->size() > 1 ? text(" and {} more", boxes->size() - 1) : ""));
    }
  }
  const auto matched = static_cast<double>(2 * matching.overlaps.size());
  const double all = matched + static_cast<double>(matching.missed.size() + matching.extra.size());
  first_.add(matched, all);
  for (const double overlap : matching.overlaps) {
    second_.add(overlap);
  }
  if (!findings.empty()) {
    remember({item.name, matched / all, join(findings, "; ")});
  }
}

void Tally::compare_masks(const Item& item, const Mask& got, const Mask& want) {
  const size_t pixels = want.classes.size();
  const bool comparable = got.height == want.height && got.width == want.width;
  const size_t classes =
      1 + std::max(std::ranges::max(got.classes), std::ranges::max(want.classes));
  std::vector<Share> shares(classes);
  size_t wrong = 0;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    const bool same = comparable && got.classes[pixel] == want.classes[pixel];
    shares[want.classes[pixel]].add(same ? 1 : 0);
    if (!same && comparable) {
      shares[got.classes[pixel]].add(0);
    }
    wrong += same ? 0 : 1;
  }
  std::map<uint16_t, Share> present;
  for (size_t index = 0; index < classes; ++index) {
    if (const Share& share = shares[index]; share.whole > 0) {
      present[index] = share;
      overlaps_[index].add(share.part, share.whole);
    }
  }
  second_.add(static_cast<double>(pixels - wrong), static_cast<double>(pixels));
  if (wrong > 0) {
    remember({item.name, mean_share(present),
              text("mask IoU {:.4f}; {} of {} pixels differ", mean_share(present), wrong, pixels)});
  }
}

void Tally::compare_embeddings(const Item& item, const Prediction& got, const Prediction& want) {
  const double similarity = cosine(got.embedding, want.embedding);
  first_.add(similarity);
  second_ = {second_.whole == 0 ? similarity : std::min(similarity, second_.part), 1};
  if (similarity < notable_cosine) {
    remember({item.name, similarity, text("cosine similarity {:.4f}", similarity)});
  }
}

void Tally::remember(WorstInput input) {
  const auto place = std::ranges::upper_bound(worst_, input.agreement, {}, &WorstInput::agreement);
  worst_.insert(place, std::move(input));
  worst_.resize(std::min(worst_.size(), most_worst_inputs));
}

Agreement Tally::conclude() const {
  Agreement agreement{
      .inputs = inputs_, .worst = worst_, .labelled = static_cast<int64_t>(top1_accuracy_.whole)};
  const auto add = [&](std::vector<Score>& scores, const char* key, const Share& share) {
    if (share.whole > 0) {
      scores.push_back(
          {key, score_title(key, &scores == &agreement.accuracy), share.part / share.whole});
    }
  };
  std::vector<Score>& scores = agreement.scores;
  if (processing_.task == Task::classify) {
    add(scores, "top1", first_);
    add(scores, "top5", second_);
  } else if (processing_.task == Task::detect) {
    add(scores, "boxes_matched", first_);
    add(scores, "box_iou", second_);
  } else if (processing_.task == Task::segment) {
    // Masks that are one class throughout on both sides prove nothing.
    if (overlaps_.size() > 1) {
      add(scores, "mask_iou", {mean_share(overlaps_), 1});
      add(scores, "pixels", second_);
    }
  } else {
    add(scores, "cosine", first_);
    add(scores, "least_cosine", second_);
  }
  add(agreement.accuracy, "top1", top1_accuracy_);
  add(agreement.accuracy, "top5", top5_accuracy_);
  return agreement;
}

}  // namespace runoff
