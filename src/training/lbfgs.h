// Limited-memory BFGS, with a line search for Wolfe's conditions.
#pragma once

#include <functional>

#include "base/tensor.h"

namespace runoff::training {

class Lbfgs {
 public:
  // Returns the value at a point, and writes the gradient.
  using Objective = std::function<double(std::span<const float> point, std::span<float> gradient)>;

  Lbfgs(std::vector<float> start, Objective objective);

  // Returns false, and stays where it is, if it finds no lower point.
  bool iterate();
  const std::vector<float>& point() const { return point_; }
  double value() const { return value_; }

  // Its memory. With the point, that is all on which later iterations depend.
  TensorSet state() const;
  // Throws InputError unless it fits.
  void restore(const TensorSet& state);

 private:
  // A step that was taken, and what it did to the gradient.
  struct Lesson {
    std::vector<float> step;
    std::vector<float> change;
  };

  void choose_direction();
  bool search_line();

  Objective objective_;
  std::vector<float> point_, gradient_;
  double value_ = 0;
  std::vector<float> direction_, trial_, trial_gradient_;
  // The oldest first.
  std::vector<Lesson> memory_;
};

}  // namespace runoff::training
