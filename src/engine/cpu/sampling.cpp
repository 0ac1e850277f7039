#include "engine/cpu/sampling.h"

#include <cmath>

#include "engine/cpu/kernels.h"
#include "engine/cpu/simd.h"
#include "engine/cpu/split.h"

namespace runoff::engine::cpu {
namespace {

// The two pixels of one axis around a sample. One that lies outside is at -1.
struct Neighbours {
  std::array<int64_t, 2> places;
  std::array<float, 2> weights;
};

class SampledAxis {
 public:
  SampledAxis(int64_t size, const ops::GridSampling& rule)
      : size_(size),
        scale_(static_cast<float>(rule.aligns_corners ? size - 1 : size) / 2),
        centre_(static_cast<float>(size - 1) / 2),
        has_border_(rule.beyond == ops::GridSampling::Beyond::border),
        lowest_(has_border_ ? -1 : -2),
        highest_(static_cast<float>(has_border_ ? size - 1 : size)) {}

  Neighbours around(float coordinate) const {
    const float position = coordinate * scale_ + centre_;
    // NaN becomes the lowest.
    const float bounded = std::min(highest_, std::max(lowest_, position));
    const int64_t low = static_cast<int64_t>(bounded + 2) - 2;
    // At the border both are one pixel, and a weight of 0 would make NaN of its infinity.
    const bool is_clamped = has_border_ && bounded != position && !std::isnan(position);
    const float part = is_clamped                            ? 0.5F
                       : has_border_ && std::isnan(position) ? position
                                                             : bounded - static_cast<float>(low);
    return {{place(low), place(low + 1)}, {1 - part, part}};
  }

 private:
  int64_t place(int64_t index) const {
    if (has_border_) {
      return std::clamp<int64_t>(index, 0, size_ - 1);
    }
    return index >= 0 && index < size_ ? index : -1;
  }

  int64_t size_;
  float scale_;
  float centre_;
  bool has_border_;
  float lowest_;
  float highest_;
};

Stack stack_of(const Value& image) {
  const Shape strides = image.strides();
  return {.items = {{image.type.shape[0], strides[0]}},
          .strides = {strides.begin() + 1, strides.end()}};
}

class Sampler {
 public:
  Sampler(const Call& call, const Simd& simd)
      : simd_(simd),
        sampling_(std::any_cast<const WeightedSampling&>(call.operation().details)),
        zeros_(sampling_.channels) {
    for (const WeightedSampling::Level& level : sampling_.levels) {
      images_.push_back(level.image ? *level.image : stack_of(call.input(2 * images_.size())));
      points_ += level.points;
    }
    const Value& output = call.output();
    const int64_t pixel = output.layout == Layout::channels_last ? output.pixel_stride() : 0;
    output_ = sampling_.output.value_or(
        Stack{.items = {{sampling_.items, sampling_.queries * pixel}}, .strides = {1, pixel}});
  }

  Routine routine() const {
    const auto taps = static_cast<size_t>(block_queries * corners * points_);
    return {*this, "sampling", {.thread_bytes = taps * sizeof(PixelShare)}, 2 * multiplications()};
  }

  void operator()(const Buffers& buffers) const {
    const int64_t blocks = divide_up(sampling_.queries, block_queries);
    // The items are heads, which read the same pixels.
    for_ranges(*buffers.pool, blocks * sampling_.items, multiplications(),
               [&](Range tasks, int thread) {
                 for (int64_t task = tasks.first; task < tasks.last; ++task) {
                   sample(buffers, task % sampling_.items,
                          part_of(sampling_.queries, blocks, task / sampling_.items),
                          reinterpret_cast<PixelShare*>(buffers.thread_scratch(thread)));
                 }
               });
  }

 private:
  static constexpr int64_t block_queries = 16;
  static constexpr int64_t corners = 4;

  double multiplications() const {
    return static_cast<double>(sampling_.items * sampling_.channels * sampling_.queries) *
           static_cast<double>(corners * points_);
  }

  void sample(const Buffers& buffers, int64_t item, Range queries, PixelShare* shares) const {
    for (size_t level = 0, point = 0; level < images_.size(); ++level) {
      list_shares(buffers, item, queries, level, static_cast<int64_t>(point), shares);
      point += sampling_.levels[level].points;
    }
    const int64_t stride = output_.strides[1];
    simd_.mix_pixels(shares, corners * points_,
                     {buffers.output<float>() + output_.start(item) + queries.first * stride,
                      stride, queries.size(), sampling_.channels});
  }

  void list_shares(const Buffers& buffers, int64_t item, Range queries, size_t index,
                   int64_t first_point, PixelShare* shares) const {
    const WeightedSampling::Level& level = sampling_.levels[index];
    const SampledAxis across(level.width, level.rule);
    const SampledAxis down(level.height, level.rule);
    const float* image = buffers.input<float>(2 * index) + images_[index].start(item);
    const int64_t row_stride = images_[index].strides[1];
    const int64_t column_stride = images_[index].strides[2];
    const float* grid = buffers.input<float>(2 * index + 1) + level.grid.start(item);
    const std::array steps{level.grid.strides[0], level.grid.strides[1], level.grid.strides[2]};
    const float one = 1;
    const auto& given = sampling_.weights;
    const float* weights =
        given ? buffers.input<float>(2 * images_.size()) + given->start(item) : &one;
    const std::array weight_steps{given ? given->strides[0] : 0, given ? given->strides[1] : 0};
    const float* zeros = zeros_.data();
    for (int64_t query = queries.first; query < queries.last; ++query) {
      PixelShare* next = shares + ((query - queries.first) * points_ + first_point) * corners;
      for (int64_t point = 0; point < level.points; ++point) {
        const float* place = grid + query * steps[0] + point * steps[1];
        const Neighbours x = across.around(place[0]);
        const Neighbours y = down.around(place[steps[2]]);
        const float weight =
            weights[query * weight_steps[0] + (first_point + point) * weight_steps[1]];
        for (const int row : {0, 1}) {
          for (const int column : {0, 1}) {
            const bool inside = std::min(y.places[row], x.places[column]) >= 0;
            *next++ = {inside
                           ? image + y.places[row] * row_stride + x.places[column] * column_stride
                           : zeros,
                       weight * y.weights[row] * x.weights[column]};
          }
        }
      }
    }
  }

  const Simd& simd_;
  WeightedSampling sampling_;
  std::vector<float> zeros_;
  std::vector<Stack> images_;
  Stack output_;
  int64_t points_ = 0;
};

Layouts layouts(const Call& call) {
  const auto& sampling = std::any_cast<const WeightedSampling&>(call.operation().details);
  Layouts wanted{.output = sampling.output ? Layout::standard : Layout::channels_last};
  for (const WeightedSampling::Level& level : sampling.levels) {
    wanted.inputs.push_back(level.image ? Layout::standard : Layout::channels_last);
    wanted.inputs.push_back(Layout::standard);
  }
  return wanted;
}

Routine prepare(const Call& call, const Target& target) {
  return Sampler(call, target.simd).routine();
}

}  // namespace

const FastKernel weighted_sampling{.layouts = layouts, .prepare = prepare};

}  // namespace runoff::engine::cpu
