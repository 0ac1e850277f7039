#include "race/parity.h"

#include <algorithm>

#include "base/element_text.h"
#include "race/parity_error.h"

namespace runoff {
namespace {

// After a discrete choice, differences in less than this share of the rows prove nothing.
constexpr double doubtful_share = 0.01;
// Unless they are at least this many, and half as many as the values that stand out from the
// background: a mask that is left blank differs in few of its pixels.
constexpr int64_t least_telling_differences = 16;

// How many values differ from the one that most of them have, if there is such a one.
int64_t count_foreground(const Tensor& tensor) {
  const std::vector<double> values = tensor.to_vector<double>();
  double background = 0;
  int64_t lead = 0;
  for (const double value : values) {
    background = lead == 0 ? value : background;
    lead += value == background ? 1 : -1;
  }
  return std::ssize(values) - std::ranges::count(values, background);
}

std::string position_text(int64_t index, const Shape& shape) {
  std::vector<std::string> parts;
  for (const int64_t stride : strides_of(shape)) {
    parts.push_back(std::to_string(index / stride));
    index %= stride;
  }
  return "[" + join(parts, ",") + "]";
}

// Clears the error of each index that points at a value as good as the reference's choice, and
// returns how many there were.
int64_t forgive_ties(const Tensor& got, const Tensor& want, const Tensor& operand, int64_t axis,
                     double limit, std::vector<float>& errors) {
  const auto rank = std::ssize(operand.shape());
  if (axis < -rank || axis >= rank || operand.size() == 0) {
    return 0;
  }
  const int64_t length = operand.shape()[axis < 0 ? axis + rank : axis];
  const int64_t inner = strides_of(operand.shape())[axis < 0 ? axis + rank : axis];
  const int64_t lines = operand.size() / length;
  if (want.size() % lines != 0) {
    return 0;
  }
  const int64_t picks = want.size() / lines;
  int64_t ties = 0;
  for (int64_t line = 0; line < lines; ++line) {
    const auto offset = [&](int64_t count, int64_t at) {
      return (line / inner * count + at) * inner + line % inner;
    };
    std::set<int64_t> taken;
    for (int64_t pick = 0; pick < picks; ++pick) {
      taken.insert(got.at<int64_t>(offset(picks, pick)));
    }
    // No tie explains an index that is picked twice.
    for (int64_t pick = 0; pick < picks && std::ssize(taken) == picks; ++pick) {
      const int64_t index = offset(picks, pick);
      const auto theirs = got.at<int64_t>(index);
      const auto ours = want.at<int64_t>(index);
      if (errors[index] == 0 || std::min(theirs, ours) < 0 || std::max(theirs, ours) >= length) {
        continue;
      }
      const auto a = operand.at<double>(offset(length, theirs));
      const auto b = operand.at<double>(offset(length, ours));
      if (a == b || (is_floating(operand.dtype()) && std::abs(a - b) < limit * std::abs(b))) {
        errors[index] = 0;
        ++ties;
      }
    }
  }
  return ties;
}

int severity(const Judgement& judgement) {
  if (judgement.status == Status::ok) {
    return judgement.reason.empty() ? 0 : 1;
  }
  return judgement.status == Status::inconclusive ? 2 : 3;
}

}  // namespace

// Gathers the evidence on one output over all samples.
class OutputJudge {
 public:
  OutputJudge(std::string name, const ParityRules& rules) : name_(std::move(name)), rules_(rules) {
    if (const auto found = rules.choices.find(name_); found != rules.choices.end()) {
      choice_ = &found->second;
    }
  }

  void add(const Answers& got, const Wanted& want) {
    for (const TensorSet& outputs : want.answers) {
      if (const Tensor* tensor = find_tensor(outputs, name_)) {
        pooled_.add(*tensor);
        values_ += tensor->size();
        foreground_ += choice_ != nullptr ? count_foreground(*tensor) : 0;
      }
    }
    for (size_t sample = 0; sample < want.answers.size(); ++sample) {
      if (const Tensor* wanted = find_tensor(want.answers[sample], name_)) {
        compare(find_tensor(got.at(sample), name_), *wanted, want, sample);
      }
    }
  }

  Judgement conclude() const {
    Judgement judgement{.error = largest_error_,
                        .malformed = !fault_.empty() || stray_nan_,
                        .vacuous = rules_.unstable.contains(name_) || pooled_.count() == 0};
    const auto say = [&](Status status, const std::string& finding) {
      judgement.status = status;
      judgement.reason = text("output \"{}\" {}", name_, finding);
    };
    const bool few_rows =
        static_cast<double>(wrong_rows_) < doubtful_share * static_cast<double>(rows_) &&
        (wrong_values_ < least_telling_differences || 2 * wrong_values_ < foreground_);
    if (!fault_.empty()) {
      say(Status::mismatch, fault_);
    } else if (rules_.unstable.contains(name_)) {
      say(Status::inconclusive, rules_.unstable.at(name_));
    } else if (wrong_rows_ > 0 && choice_ != nullptr && few_rows && !stray_nan_) {
      say(Status::inconclusive, text("differs in {} of {} rows after {}, as honest runtimes can",
                                     wrong_rows_, rows_, choice_->op_type));
    } else if (wrong_rows_ > 0) {
      say(Status::mismatch, text("differs in {} of {} values; {}", wrong_values_, values_, worst_));
    } else if (pooled_.count() == 0) {
      say(Status::inconclusive, text("is {} on both sides, which proves nothing; give real inputs "
                                     "with --input",
                                     values_ == 0 ? "empty" : "NaN or infinite everywhere"));
    } else if (ties_ > 0) {
      say(Status::ok, text("breaks {} between equal values another way", counted(ties_, "tie")));
    }
    if (!fault_.empty() || wrong_rows_ > 0) {
      judgement.differing.insert(name_);
    }
    return judgement;
  }

 private:
  void compare(const Tensor* got, const Tensor& want, const Wanted& context, size_t sample) {
    if (got == nullptr) {
      fault_ = "is missing";
    } else if (got->dtype() != want.dtype()) {
      fault_ = text("has type {}, not {}", dtype_name(got->dtype()), dtype_name(want.dtype()));
    } else if (rules_.unstable.contains(name_) &&
               (choice_ != nullptr || got->shape() == want.shape())) {
      return;
    } else if (got->shape() != want.shape()) {
      compare_shapes(*got, want);
    } else {
      compare_values(*got, want, context, sample);
    }
  }

  // A choice may keep a few rows more or fewer.
  void compare_shapes(const Tensor& got, const Tensor& want) {
    const int64_t gap = std::abs(got.size() - want.size());
    if (choice_ == nullptr || got.shape().size() != want.shape().size() || gap == 0 ||
        static_cast<double>(gap) >= doubtful_share * static_cast<double>(want.size())) {
      fault_ = text("has shape {}, not {}", shape_text(got.shape()), shape_text(want.shape()));
      return;
    }
    rows_ += want.size() / row_length(want);
    wrong_rows_ += divide_up(gap, row_length(want));
    wrong_values_ += gap;
  }

  int64_t row_length(const Tensor& want) const {
    const bool by_element = !is_floating(want.dtype()) || want.shape().size() < 2 ||
                            (choice_ != nullptr && choice_->direct);
    return by_element ? 1 : std::max<int64_t>(want.shape().back(), 1);
  }

  void compare_values(const Tensor& got, const Tensor& want, const Wanted& context, size_t sample) {
    std::vector<float> errors = element_errors(got, want, pooled_.root());
    if (choice_ != nullptr && choice_->selection && sample < context.operands.size()) {
      if (const Tensor* operand =
              find_tensor(context.operands[sample], choice_->selection->operand)) {
        ties_ += forgive_ties(got, want, *operand, choice_->selection->axis, rules_.limit, errors);
      }
    }
    const int64_t length = row_length(want);
    rows_ += want.size() / length;
    int64_t last_wrong_row = -1;
    for (int64_t index = 0; index < std::ssize(errors); ++index) {
      const double error = errors[index];
      largest_error_ = std::max(error, largest_error_.value_or(0));
      if (error <= rules_.limit) {
        continue;
      }
      ++wrong_values_;
      wrong_rows_ += index / length != last_wrong_row ? 1 : 0;
      last_wrong_row = index / length;
      stray_nan_ = stray_nan_ || std::isnan(got.at<double>(index));
      if (error > worst_error_) {
        worst_error_ = error;
        worst_ = text("at {} of {} it is {}, not {}", position_text(index, want.shape()),
                      context.names.empty() ? text("sample {}", sample + 1) : context.names[sample],
                      element_text(got, index), element_text(want, index));
        worst_ +=
            std::isfinite(error) ? text(" (error {:.2g}, limit {:g})", error, rules_.limit) : "";
      }
    }
  }

  std::string name_;
  const ParityRules& rules_;
  const Choice* choice_ = nullptr;
  MeanSquare pooled_;
  int64_t values_ = 0;
  int64_t foreground_ = 0;
  int64_t wrong_values_ = 0;
  int64_t rows_ = 0;
  int64_t wrong_rows_ = 0;
  int64_t ties_ = 0;
  bool stray_nan_ = false;
  std::optional<double> largest_error_;
  double worst_error_ = 0;
  std::string worst_;
  // A difference in name, type or shape.
  std::string fault_;
};

Judge::Judge(ParityRules rules) : rules_(std::move(rules)) {}
Judge::~Judge() = default;

void Judge::add(const Answers& got, const Wanted& want) {
  if (outputs_.empty() && !want.answers.empty()) {
    for (const NamedTensor& output : want.answers[0]) {
      outputs_.emplace_back(output.name, rules_);
    }
  }
  for (OutputJudge& output : outputs_) {
    output.add(got, want);
  }
}

Judgement Judge::conclude() const {
  if (outputs_.empty()) {
    return {Status::inconclusive, "the model has no output that can be compared"};
  }
  Judgement overall;
  for (const OutputJudge& output : outputs_) {
    Judgement one = output.conclude();
    overall.malformed = overall.malformed || one.malformed;
    overall.vacuous = overall.vacuous || one.vacuous;
    overall.error = std::max(overall.error, one.error);
    overall.differing.merge(one.differing);
    if (severity(one) > severity(overall)) {
      overall.status = one.status;
      overall.reason = one.reason;
    }
  }
  if (overall.error && !std::isfinite(*overall.error)) {
    overall.error.reset();
  }
  return overall;
}

Judgement judge(const Answers& got, const Answers& want, const ParityRules& rules,
                const Answers& operands) {
  Judge all(rules);
  all.add(got, {want, operands});
  return all.conclude();
}

}  // namespace runoff
