// The user's inputs, read one sample at a time.
#pragma once

#include <memory>

#include "workload/processing.h"
#include "workload/sample.h"
#include "workload/shape_spec.h"

namespace runoff {

// A sample as it would reach an application: its bytes, in memory. The two steps are timed, and
// are repeated, so neither may remember a result.
class Request {
 public:
  virtual ~Request() = default;

  virtual void decode() {}
  // Follows decode().
  virtual Prepared preprocess() = 0;
};

enum class Content { arrays, pictures, text };

// It need not supply every input of the model, but supplies the same ones for each sample.
class Corpus {
 public:
  virtual ~Corpus() = default;

  virtual size_t size() const = 0;
  virtual Content content() const { return Content::arrays; }
  // Only processing turns it into tensors.
  bool is_raw() const { return content() != Content::arrays; }
  // Of pictures: the steps as they apply to the model's input.
  virtual std::optional<ImageSteps> image_steps() const { return std::nullopt; }
  virtual std::string name(size_t sample) const;
  // Quick: it decodes no picture.
  virtual std::vector<ShapeSpec> shapes(size_t sample) const = 0;
  // It and the request throw InputError, naming the file.
  virtual std::unique_ptr<Request> open(size_t sample) const = 0;
  virtual std::vector<Item> items(size_t /*sample*/) const { return {}; }
  // For every sample or for none.
  virtual TensorSet expected(size_t /*sample*/) const { return {}; }
};

// Samples that are tensors already.
std::unique_ptr<Corpus> array_corpus(std::vector<TensorSet> samples);

}  // namespace runoff
