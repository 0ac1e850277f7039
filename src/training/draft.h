// A graph that is being written, in standard operators.
#pragma once

#include <set>

#include "base/random.h"
#include "graph/graph.h"

namespace runoff::training {

// Each function that adds a value returns its name.
class Draft {
 public:
  // Its names avoid the `taken` ones.
  Draft(Model& model, uint64_t seed, std::set<std::string> taken = {})
      : model_(model), random_(seed), taken_(std::move(taken)) {}

  Model& model() const { return model_; }
  // The hint, with a number if need be.
  std::string fresh(const std::string& hint);

  std::string node(const std::string& op_type, std::vector<std::string> inputs,
                   Attributes attributes = {}, const std::string& hint = "");
  std::string constant(const std::string& hint, const Tensor& values);
  std::string floats(const std::string& hint, const Shape& shape,
                     const std::vector<double>& values);
  std::string integers(const Shape& values);
  std::string number(double value) { return floats("number", {}, {value}); }
  std::string cast(const std::string& value, DType dtype);

  // Uniform within +-bound, about `centre`.
  std::string parameter(const std::string& hint, const Shape& shape, double bound,
                        double centre = 0);
  std::string statistic(const std::string& hint, int64_t channels, double value);

  std::vector<std::string> parameters;
  std::vector<std::string> statistics;

 private:
  Model& model_;
  Random random_;
  std::set<std::string> taken_;
  std::map<std::string, int> counts_;
};

// Of its values and nodes.
std::set<std::string> names_in(const Graph& graph);
// With an open batch as its first axis.
ValueInfo batched_value(const std::string& name, DType dtype, const Shape& example);

}  // namespace runoff::training
