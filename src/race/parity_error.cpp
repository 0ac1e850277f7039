#include "race/parity_error.h"

#include <algorithm>

#include "stats/descriptive.h"

namespace runoff {
namespace {

constexpr float infinite_error = std::numeric_limits<float>::infinity();
constexpr double rms_floor_share = 1e-3;
// An axis this long holds like things, such as channels. A shorter one may hold a record's fields.
constexpr size_t least_like_slices = 32;

// The slices of one axis: one for each index on it.
struct AxisSlices {
  int64_t stride;
  std::vector<double> rms;
};

// A slice that is mostly zeros has been clipped, as by ReLU. What remains of it is the small
// difference of large sums and carries their rounding error. So its zeros stay out of its scale,
// and if that leaves too few values it takes the scale of its peers.
std::vector<double> scales_of(const std::vector<MeanSquare>& slices) {
  std::vector<double> scales;
  std::vector<double> live;
  for (const MeanSquare& slice : slices) {
    scales.push_back(slice.count() >= least_values_for_scale ? slice.root() : infinite_error);
    if (slice.root() > 0) {
      live.push_back(slice.root());
    }
  }
  if (live.size() >= least_like_slices) {
    const double typical = stats::median(live);
    for (size_t index = 0; index < slices.size(); ++index) {
      const int64_t kept = slices[index].nonzero_count();
      const int64_t all = slices[index].count();
      if (2 * kept < all) {
        scales[index] =
            kept < least_values_for_scale
                ? std::max(scales[index], typical)
                : scales[index] * std::sqrt(static_cast<double>(all) / static_cast<double>(kept));
      }
    }
  }
  return scales;
}

std::vector<AxisSlices> slice_scales(const Tensor& want) {
  const int64_t count = want.size();
  const Shape strides = strides_of(want.shape());
  std::vector<AxisSlices> axes;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    const int64_t size = want.shape()[axis];
    if (size < 2 || count / size < least_values_for_scale) {
      continue;
    }
    std::vector<MeanSquare> slices(size);
    for (int64_t index = 0; index < count; ++index) {
      slices[index / strides[axis] % size].add(want.at<double>(index));
    }
    axes.push_back({strides[axis], scales_of(slices)});
  }
  return axes;
}

bool same_element(const Tensor& got, const Tensor& want, int64_t index) {
  if (want.dtype() == DType::uint64) {
    return got.at<uint64_t>(index) == want.at<uint64_t>(index);
  }
  if (!is_floating(want.dtype())) {
    return got.at<int64_t>(index) == want.at<int64_t>(index);
  }
  const auto a = got.at<double>(index);
  const auto b = want.at<double>(index);
  return a == b || (std::isnan(a) && std::isnan(b));
}

}  // namespace

void MeanSquare::add(double value) {
  if (std::isfinite(value)) {
    sum_ += static_cast<long double>(value) * value;
    ++count_;
    zeros_ += value == 0 ? 1 : 0;
  }
}

void MeanSquare::add(const Tensor& tensor) {
  const int64_t count = tensor.size();
  for (int64_t index = 0; index < count; ++index) {
    add(tensor.at<double>(index));
  }
}

double MeanSquare::root() const {
  return count_ == 0 ? 0 : static_cast<double>(std::sqrt(sum_ / static_cast<long double>(count_)));
}

std::vector<float> element_errors(const Tensor& got, const Tensor& want, double pooled_rms) {
  const int64_t count = want.size();
  const bool floating = is_floating(want.dtype());
  MeanSquare whole;
  whole.add(want);
  const double rms = count < least_values_for_scale ? pooled_rms : whole.root();
  const std::vector<AxisSlices> axes = floating ? slice_scales(want) : std::vector<AxisSlices>();
  std::vector<float> errors(count);
  for (int64_t index = 0; index < count; ++index) {
    if (same_element(got, want, index)) {
      continue;
    }
    const auto a = got.at<double>(index);
    const auto b = want.at<double>(index);
    double local = rms;
    for (const AxisSlices& axis : axes) {
      local = std::min(local, axis.rms[index / axis.stride % std::ssize(axis.rms)]);
    }
    const double scale = std::max({std::abs(b), local, rms * rms_floor_share});
    const bool measurable = floating && std::isfinite(a) && std::isfinite(b) && scale > 0;
    errors[index] = measurable ? static_cast<float>(std::abs(a - b) / scale) : infinite_error;
  }
  return errors;
}

}  // namespace runoff
