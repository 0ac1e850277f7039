// Some of a workload's samples, processed and put in a file where workers can read them.
#pragma once

#include <span>

#include "worker/tensor_file.h"
#include "workload/workload.h"

namespace runoff {

// The inputs that a stock holds at most, unless its least count of samples takes more.
inline constexpr size_t most_stock_bytes = size_t{64} << 20U;

struct StockSize {
  size_t least = 1;
  size_t most = 1;
};

// How many of `indices`, from the first, a stock takes.
size_t stock_capacity(const Workload& workload, std::span<const size_t> indices, StockSize size);

// The file goes when the stock does.
class Stock {
 public:
  Stock(const Workload& workload, std::span<const size_t> indices, Path file);
  ~Stock();
  Stock(const Stock&) = delete;
  Stock& operator=(const Stock&) = delete;

  const Path& file() const { return file_; }
  size_t size() const { return samples_.size(); }
  // Where each lies in the workload.
  const std::vector<size_t>& indices() const { return indices_; }
  const std::vector<Sample>& samples() const { return samples_; }
  const std::vector<PlacedSample>& placed() const { return placed_; }
  // The first sample of each combination of shapes.
  std::vector<size_t> distinct_shapes() const;
  // The mean time that a sample took to read and process.
  double preparation_s() const { return preparation_s_; }

  void keep_first(size_t count);

 private:
  const Workload& workload_;
  Path file_;
  std::vector<size_t> indices_;
  std::vector<Sample> samples_;
  std::vector<PlacedSample> placed_;
  double preparation_s_ = 0;
};

}  // namespace runoff
