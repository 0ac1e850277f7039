#include "training/lbfgs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace runoff::training {
namespace {

constexpr size_t most_remembered = 20;

double dot(std::span<const float> left, std::span<const float> right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0, std::plus(),
                               [](double a, double b) { return a * b; });
}

// `target` may be `start`.
void add_scaled(std::span<const float> start, double factor, std::span<const float> step,
                std::span<float> target) {
  std::ranges::transform(start, step, target.begin(),
                         [&](float a, float b) { return static_cast<float>(a + factor * b); });
}

}  // namespace

Lbfgs::Lbfgs(std::vector<float> start, Objective objective)
    : objective_(std::move(objective)),
      point_(std::move(start)),
      gradient_(point_.size()),
      direction_(point_.size()),
      trial_(point_.size()),
      trial_gradient_(point_.size()) {
  value_ = objective_(point_, gradient_);
}

// Nocedal's two loops.
void Lbfgs::choose_direction() {
  std::array<double, most_remembered> shares{};
  std::array<double, most_remembered> curvatures{};
  std::ranges::transform(gradient_, direction_.begin(), std::negate());
  for (size_t index = memory_.size(); index-- > 0;) {
    curvatures[index] = dot(memory_[index].step, memory_[index].change);
    shares[index] = dot(memory_[index].step, direction_) / curvatures[index];
    add_scaled(direction_, -shares[index], memory_[index].change, direction_);
  }
  const double scale = memory_.empty() ? 1 / std::max(std::sqrt(dot(gradient_, gradient_)), 1.0)
                                       : curvatures[memory_.size() - 1] /
                                             dot(memory_.back().change, memory_.back().change);
  for (float& value : direction_) {
    value = static_cast<float>(value * scale);
  }
  for (size_t index = 0; index < memory_.size(); ++index) {
    const double back = dot(memory_[index].change, direction_) / curvatures[index];
    add_scaled(direction_, shares[index] - back, memory_[index].step, direction_);
  }
}

// Doubles the step until it is too long, and then halves the bracket.
bool Lbfgs::search_line() {
  constexpr int most_trials = 25;
  constexpr double least_fall = 1e-4;
  constexpr double most_slope = 0.9;
  const double slope = dot(gradient_, direction_);
  double shortest = 0;
  double longest = HUGE_VAL;
  double length = 1;
  for (int trial = 0; trial < most_trials && slope < 0; ++trial) {
    add_scaled(point_, length, direction_, trial_);
    const double value = objective_(trial_, trial_gradient_);
    if (!(value <= value_ + least_fall * length * slope && value < value_)) {
      longest = length;
    } else if (dot(trial_gradient_, direction_) < most_slope * slope) {
      shortest = length;
    } else {
      value_ = value;
      return true;
    }
    length = std::isinf(longest) ? 2 * length : (shortest + longest) / 2;
  }
  return false;
}

bool Lbfgs::iterate() {
  for (choose_direction(); !search_line(); choose_direction()) {
    if (memory_.empty()) {
      return false;
    }
    memory_.clear();
  }
  if (memory_.size() < most_remembered) {
    memory_.push_back({point_, gradient_});
  } else {
    std::rotate(memory_.begin(), memory_.begin() + 1, memory_.end());
  }
  add_scaled(trial_, -1, point_, memory_.back().step);
  add_scaled(trial_gradient_, -1, gradient_, memory_.back().change);
  if (!(dot(memory_.back().step, memory_.back().change) > 0)) {
    memory_.pop_back();
  }
  point_.swap(trial_);
  gradient_.swap(trial_gradient_);
  return true;
}

TensorSet Lbfgs::state() const {
  Tensor memory(DType::float32, {std::ssize(memory_), 2, std::ssize(point_)});
  auto* next = memory.data<float>();
  for (const Lesson& lesson : memory_) {
    next = std::copy(lesson.step.begin(), lesson.step.end(), next);
    next = std::copy(lesson.change.begin(), lesson.change.end(), next);
  }
  return {{"lbfgs", memory}};
}

void Lbfgs::restore(const TensorSet& state) {
  const Tensor* memory = find_tensor(state, "lbfgs");
  const int64_t size = std::ssize(point_);
  if (memory == nullptr || memory->shape().size() != 3 ||
      memory->shape()[0] > static_cast<int64_t>(most_remembered) ||
      memory->type() != TensorType{DType::float32, {memory->shape()[0], 2, size}}) {
    throw InputError("it lacks the memory of lbfgs");
  }
  memory_.clear();
  for (int64_t index = 0; index < memory->shape()[0]; ++index) {
    const float* step = memory->data<float>() + 2 * index * size;
    memory_.push_back({{step, step + size}, {step + size, step + 2 * size}});
  }
}

}  // namespace runoff::training
