#include "workload/corpus.h"

namespace runoff {
namespace {

class ArrayRequest : public Request {
 public:
  explicit ArrayRequest(TensorSet inputs) : inputs_(std::move(inputs)) {}

  Prepared preprocess() override { return {inputs_}; }

 private:
  TensorSet inputs_;
};

class ArrayCorpus : public Corpus {
 public:
  explicit ArrayCorpus(std::vector<TensorSet> samples) : samples_(std::move(samples)) {}

  size_t size() const override { return samples_.size(); }

  std::vector<ShapeSpec> shapes(size_t sample) const override {
    std::vector<ShapeSpec> specs;
    for (const auto& [name, tensor] : samples_.at(sample)) {
      specs.push_back({name, tensor.shape()});
    }
    return specs;
  }

  std::unique_ptr<Request> open(size_t sample) const override {
    return std::make_unique<ArrayRequest>(samples_.at(sample));
  }

 private:
  std::vector<TensorSet> samples_;
};

}  // namespace

std::string Corpus::name(size_t sample) const {
  return text("sample {}", sample + 1);
}

std::unique_ptr<Corpus> array_corpus(std::vector<TensorSet> samples) {
  return std::make_unique<ArrayCorpus>(std::move(samples));
}

}  // namespace runoff
