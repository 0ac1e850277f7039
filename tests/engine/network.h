// Builds small models in memory, and holds the fast path against the reference kernels.
#pragma once

#include <gtest/gtest.h>

#include "base/random.h"
#include "engine/engine.h"

namespace runoff::engine {

using Names = std::vector<std::string>;

// Each function that adds a value returns its name.
class Network {
 public:
  explicit Network(uint64_t seed = 1, int64_t opset = 19);

  Random& random() { return random_; }
  int64_t between(int64_t low, int64_t high) { return random_.between(low, high); }
  bool chance() { return between(0, 1) == 1; }
  Tensor uniform(const Shape& shape, double low = -1, double high = 1);

  // The model leaves the input's shape open.
  std::string input(const Tensor& sample);
  std::string input(const Shape& shape) { return input(uniform(shape)); }
  std::string constant(const Tensor& values);
  std::string weight(const Shape& shape) { return constant(uniform(shape)); }
  std::string integers(const Shape& values);
  std::string node(const std::string& op_type, const Names& inputs, Attributes attributes = {});
  // With a bias, and padded to keep the image's size.
  std::string conv(const std::string& image, int64_t channels, int64_t filters, int64_t kernel = 3);
  std::string batch_normalization(const std::string& image, int64_t channels);
  // As exporters write it: x * Sigmoid(x).
  std::string silu(const std::string& value);
  Names split(const std::string& whole, const Shape& sizes, int64_t axis = 1);
  void output(const std::string& name);

  std::unique_ptr<Engine> load(const Options& options = {}) const;
  // Copies of the outputs for the samples.
  std::vector<Tensor> run(const Options& options = {}) const;
  // Of the plan's steps, in order.
  Names methods(const Options& options = {}) const;

  // On every instruction set. The tolerance is relative to the largest finite value of an output,
  // and values that are not finite must match in place.
  testing::AssertionResult matches_reference(Options options = {}, double tolerance = 1e-5) const;

  Model model;
  std::vector<Tensor> samples;

 private:
  std::string fresh_name();

  Random random_;
  int names_ = 0;
};

testing::AssertionResult is_close(const Tensor& got, const Tensor& want, double tolerance);

}  // namespace runoff::engine
