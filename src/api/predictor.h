// The task's processing around a session: from a picture or a text to a prediction.
#pragma once

#include <mutex>

#include "api/deployment.h"
#include "workload/processing.h"
#include "workload/sample.h"
#include "workload/sheets/schema.h"

namespace runoff::api {

// Safe to use from any thread.
class Predictor {
 public:
  Predictor(Processing processing, std::vector<ValueInfo> inputs)
      : processing_(std::move(processing)), inputs_(std::move(inputs)) {
    if (processing_.table) {
      rows_.emplace(processing_.table);
    }
  }

  Answer predict(const Deployment& deployment, const Tensor& item);
  Answer predict_row(const Deployment& deployment, const RawRow& row) const;

 private:
  using Preparer = std::function<Prepared(const Tensor& item)>;

  // Made on first use, since most sessions never need one.
  const Preparer& preparer();

  Processing processing_;
  std::vector<ValueInfo> inputs_;
  std::optional<RowEncoder> rows_;
  std::mutex mutex_;
  Preparer preparer_;
};

}  // namespace runoff::api
