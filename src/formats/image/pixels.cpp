#include "formats/image/pixels.h"

#include <algorithm>
#include <array>

namespace runoff::image {
namespace {

bool swaps_axes(int orientation) {
  return orientation >= 5;
}

// Where the upright picture's first pixel is stored, and the steps to its neighbours, in bytes.
struct Walk {
  int64_t start;
  int64_t right;
  int64_t down;
};

Walk walk_of(const ImageType& stored, int orientation) {
  const bool from_right =
      orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int64_t across = from_right ? -stored.pixel_bytes() : stored.pixel_bytes();
  const int64_t along = from_bottom ? -stored.row_bytes() : stored.row_bytes();
  const int64_t start = (from_right ? stored.row_bytes() - stored.pixel_bytes() : 0) +
                        (from_bottom ? (stored.height - 1) * stored.row_bytes() : 0);
  return swaps_axes(orientation) ? Walk{start, along, across} : Walk{start, across, along};
}

// In bands of columns, so that the stored rows that a turn crosses stay in the cache.
template <int PixelBytes>
void follow(const Walk walk, const uint8_t* stored, const Image& target) {
  constexpr int64_t band = 64;
  for (int64_t left = 0; left < target.width; left += band) {
    const int64_t right = std::min(left + band, target.width);
    for (int64_t y = 0; y < target.height; ++y) {
      uint8_t* row = target.row(y);
      for (int64_t x = left; x < right; ++x) {
        std::memcpy(row + x * PixelBytes, stored + (walk.start + y * walk.down + x * walk.right),
                    PixelBytes);
      }
    }
  }
}

// The weights are in 65,536ths, and add up to one.
template <class Sample>
Sample luma(const Sample* rgb) {
  return static_cast<Sample>((19595U * rgb[0] + 38470U * rgb[1] + 7471U * rgb[2] + 32768U) >> 16U);
}

template <class Sample>
void change_channels(const Image& source, const Image& target) {
  const int from_count = source.channels;
  const int to_count = target.channels;
  const Sample* from = source.row<Sample>(0);
  Sample* to = target.row<Sample>(0);
  for (int64_t left = source.width * source.height; left > 0; --left) {
    if (to_count < 3) {
      to[0] = from_count < 3 ? from[0] : luma(from);
    } else {
      to[0] = from[0];
      to[1] = from[from_count < 3 ? 0 : 1];
      to[2] = from[from_count < 3 ? 0 : 2];
    }
    if (to_count % 2 == 0) {
      to[to_count - 1] =
          from_count % 2 == 0 ? from[from_count - 1] : std::numeric_limits<Sample>::max();
    }
    from += from_count;
    to += to_count;
  }
}

}  // namespace

ImageType upright_type(ImageType stored, int orientation) {
  if (swaps_axes(orientation)) {
    std::swap(stored.width, stored.height);
  }
  return stored;
}

Image upright(const Image& stored, int orientation) {
  if (orientation == 1) {
    return stored;
  }
  Image target = Image::allocate(upright_type(stored, orientation));
  visit_samples(stored, [&]<class Sample>(Sample) {
    constexpr int size = sizeof(Sample);
    constexpr std::array by_channels{follow<size>, follow<2 * size>, follow<3 * size>,
                                     follow<4 * size>};
    by_channels.at(stored.channels - 1)(walk_of(stored, orientation), stored.row(0), target);
  });
  return target;
}

Image with_channels(const Image& source, int channels) {
  if (source.channels == channels) {
    return source;
  }
  Image target = Image::allocate({source.width, source.height, channels, source.sample_bytes});
  visit_samples(source, [&]<class Sample>(Sample) { change_channels<Sample>(source, target); });
  return target;
}

Image rgb_from_inks(const Image& inks, bool inverted) {
  Image target = Image::allocate({inks.width, inks.height, 3});
  const uint8_t* from = inks.row(0);
  uint8_t* to = target.row(0);
  const auto light = [&](uint8_t stored) { return inverted ? stored : 255 - stored; };
  for (int64_t pixel = 0; pixel < inks.width * inks.height; ++pixel) {
    for (int channel = 0; channel < 3; ++channel) {
      const int product = light(from[4 * pixel + channel]) * light(from[4 * pixel + 3]);
      to[3 * pixel + channel] = static_cast<uint8_t>((product + 127) / 255);
    }
  }
  return target;
}

}  // namespace runoff::image
