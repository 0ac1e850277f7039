#include "workload/pictures/resize.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace runoff {
namespace {

Patch whole(const Image& image) {
  return {image, {0, image.width}, {0, image.height}};
}

Image allocate_kept(const Image& picture, const PicturePlacement& placement) {
  return Image::allocate(
      {placement.x.kept().count, placement.y.kept().count, picture.channels, picture.sample_bytes});
}

Image pick_nearest(const Image& picture, const PicturePlacement& placement, bool as_pillow) {
  const std::vector<int64_t> columns = nearest_sources(placement.x, as_pillow);
  const std::vector<int64_t> rows = nearest_sources(placement.y, as_pillow);
  Image target = allocate_kept(picture, placement);
  const int64_t pixel_bytes = picture.pixel_bytes();
  for (int64_t y = 0; y < target.height; ++y) {
    const uint8_t* from = picture.row(rows[y]);
    uint8_t* to = target.row(y);
    for (const int64_t column : columns) {
      for (int64_t byte = 0; byte < pixel_bytes; ++byte) {
        *to++ = from[column * pixel_bytes + byte];
      }
    }
  }
  return target;
}

// What an axis of the antialiased resize reads, and its taps from there on: none if it keeps its
// size.
struct AxisPlan {
  Window reach;
  std::optional<Taps<double>> taps;
};

AxisPlan plan_axis(const Stretch& stretch, Filter filter) {
  if (stretch.resized == stretch.picture) {
    return {stretch.kept()};
  }
  Taps<double> taps = antialiased_taps(stretch, filter);
  const Window reach = taps.reach();
  for (Window& source : taps.sources) {
    source.first -= reach.first;
  }
  return {reach, std::move(taps)};
}

// The first pass rounds to bytes, so the order shows in the result. This is Pillow 13's.
Patch resize_as_pillow(const Image& picture, const PicturePlacement& placement, Filter filter) {
  const AxisPlan x = plan_axis(placement.x, filter);
  const AxisPlan y = plan_axis(placement.y, filter);
  const int64_t rows_lost = placement.y.picture - placement.y.resized;
  const int64_t columns_lost = placement.x.picture - placement.x.resized;
  const bool down_first = rows_lost > std::max<int64_t>(2 * columns_lost, 0);
  Patch patch{picture, x.reach, y.reach};
  if (y.taps && down_first) {
    patch = whole(filter_down(patch, *y.taps));
  }
  if (x.taps) {
    patch = whole(filter_across(patch, *x.taps));
  }
  if (y.taps && !down_first) {
    patch = whole(filter_down(patch, *y.taps));
  }
  return patch;
}

// Two neighbours, with weights in 2048ths.
struct Pair {
  int32_t first;
  int32_t second;
  int16_t first_weight;
  int16_t second_weight;
};

// Past the left and right edges OpenCV takes the edge pixel whole. Past the top and bottom it takes
// the edge row twice, which rounds differently.
std::vector<Pair> pairs_of(const Stretch& stretch, bool is_across) {
  constexpr float one = 2048;
  const Window kept = stretch.kept();
  const auto last = static_cast<int32_t>(stretch.picture - 1);
  std::vector<Pair> pairs;
  pairs.reserve(kept.count);
  for (int64_t pixel = kept.first; pixel < kept.first + kept.count; ++pixel) {
    const float position = plain_position(stretch, pixel);
    const auto first = static_cast<int32_t>(std::floor(position));
    const bool at_edge = is_across && (first < 0 || first >= last);
    const float share = at_edge ? 0 : position - static_cast<float>(first);
    pairs.push_back({std::clamp(first, 0, last), std::clamp(first + 1, 0, last),
                     static_cast<int16_t>(std::lrint((1 - share) * one)),
                     static_cast<int16_t>(std::lrint(share * one))});
  }
  return pairs;
}

// Keeps 7 bits of fraction, so that the values fit 16.
template <int Channels>
void blend_across(const uint8_t* row, std::span<const Pair> pairs, int16_t* __restrict target) {
  for (const Pair& pair : pairs) {
    for (int channel = 0; channel < Channels; ++channel) {
      *target++ =
          static_cast<int16_t>((row[pair.first * Channels + channel] * pair.first_weight +
                                row[pair.second * Channels + channel] * pair.second_weight) >>
                               4);
    }
  }
}

// The same two rows often serve several rows of the result, so those are kept, by their parity.
Image blend_as_opencv(const Image& picture, const PicturePlacement& placement) {
  constexpr std::array by_channels{blend_across<1>, blend_across<2>, blend_across<3>,
                                   blend_across<4>};
  const std::vector<Pair> columns = pairs_of(placement.x, true);
  Image target = allocate_kept(picture, placement);
  const int64_t length = target.row_bytes();
  std::vector<int16_t> blended(2 * length);
  std::array<int32_t, 2> held{-1, -1};
  const auto blended_row = [&](int32_t y) {
    int16_t* row = blended.data() + y % 2 * length;
    if (held[y % 2] != y) {
      held[y % 2] = y;
      by_channels.at(picture.channels - 1)(picture.row(y), columns, row);
    }
    return row;
  };
  uint8_t* __restrict to = target.row(0);
  for (const Pair pair : pairs_of(placement.y, false)) {
    const int16_t* upper = blended_row(pair.first);
    const int16_t* lower = blended_row(pair.second_weight == 0 ? pair.first : pair.second);
    for (int64_t at = 0; at < length; ++at) {
      const auto from_upper = static_cast<int16_t>(upper[at] * pair.first_weight >> 16);
      const auto from_lower = static_cast<int16_t>(lower[at] * pair.second_weight >> 16);
      to[at] = static_cast<uint8_t>((from_upper + from_lower + 2) >> 2);
    }
    to += length;
  }
  return target;
}

// Rounds only once, at the end.
template <class Sample>
void filter_in_floats(const Image& picture, const Taps<double>& across, const Taps<double>& down,
                      const Image& target) {
  constexpr double brightest = std::numeric_limits<Sample>::max();
  const int64_t channels = picture.channels;
  const Window reach = across.reach();
  std::vector<float> mixed(reach.count * channels);
  for (int64_t y = 0; y < target.height; ++y) {
    std::ranges::fill(mixed, 0);
    for (int64_t tap = 0; tap < down.sources[y].count; ++tap) {
      const auto weight = static_cast<float>(down.weights_of(y)[tap]);
      const Sample* row = picture.row<Sample>(down.sources[y].first + tap) + reach.first * channels;
      for (size_t at = 0; at < mixed.size(); ++at) {
        mixed[at] += weight * static_cast<float>(row[at]);
      }
    }
    Sample* to = target.row<Sample>(y);
    for (int64_t x = 0; x < target.width; ++x) {
      const Window window = across.sources[x];
      const double* weights = across.weights_of(x);
      for (int64_t channel = 0; channel < channels; ++channel) {
        const float* from = &mixed[(window.first - reach.first) * channels + channel];
        double sum = 0.5;
        for (int64_t tap = 0; tap < window.count; ++tap) {
          sum += weights[tap] * from[tap * channels];
        }
        *to++ = static_cast<Sample>(std::clamp(sum, 0.0, brightest));
      }
    }
  }
}

}  // namespace

Patch resize(const Image& picture, const PicturePlacement& placement, Filter filter,
             bool antialias) {
  if (placement.x.resized == picture.width && placement.y.resized == picture.height) {
    return {picture, placement.x.kept(), placement.y.kept()};
  }
  if (filter == Filter::nearest) {
    return whole(pick_nearest(picture, placement, antialias));
  }
  if (picture.sample_bytes == 1 && antialias) {
    return resize_as_pillow(picture, placement, filter);
  }
  if (picture.sample_bytes == 1 && filter == Filter::bilinear) {
    return whole(blend_as_opencv(picture, placement));
  }
  const auto taps_of = antialias ? antialiased_taps : plain_taps;
  const Image target = allocate_kept(picture, placement);
  visit_samples(picture, [&]<class Sample>(Sample) {
    filter_in_floats<Sample>(picture, taps_of(placement.x, filter), taps_of(placement.y, filter),
                             target);
  });
  return whole(target);
}

}  // namespace runoff
