#include "race/stock.h"

#include <set>

#include "os/clock.h"
#include "os/interrupt.h"

namespace runoff {

size_t stock_capacity(const Workload& workload, std::span<const size_t> indices, StockSize size) {
  size_t count = 0;
  size_t bytes = 0;
  for (const size_t index : indices) {
    bytes += workload.sample_bytes(index);
    if (count == size.most || (count >= size.least && bytes > most_stock_bytes)) {
      break;
    }
    ++count;
  }
  return count;
}

Stock::Stock(const Workload& workload, std::span<const size_t> indices, Path file)
    : workload_(workload), file_(std::move(file)), indices_(indices.begin(), indices.end()) {
  TensorWriter writer(file_);
  for (const size_t index : indices) {
    os::throw_if_interrupted();
    const double start_s = os::now_s();
    samples_.push_back(workload.sample(index));
    preparation_s_ += (os::now_s() - start_s) / static_cast<double>(indices.size());
    placed_.push_back(writer.append(samples_.back().prepared.inputs));
  }
}

Stock::~Stock() {
  std::error_code ignored;
  std::filesystem::remove(file_, ignored);
}

std::vector<size_t> Stock::distinct_shapes() const {
  std::set<size_t> seen;
  std::vector<size_t> firsts;
  for (size_t sample = 0; sample < size(); ++sample) {
    if (seen.insert(workload_.shape_of_sample[indices_[sample]]).second) {
      firsts.push_back(sample);
    }
  }
  return firsts;
}

void Stock::keep_first(size_t count) {
  count = std::min(count, size());
  indices_.resize(count);
  samples_.resize(count);
  placed_.resize(count);
}

}  // namespace runoff
