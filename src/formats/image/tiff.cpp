// The first picture of a TIFF file that is stored in strips.
#include <algorithm>
#include <bit>

#include "formats/image/pixels.h"
#include "formats/image/tiff_compression.h"
#include "formats/image/tiff_directory.h"

namespace runoff::image {
namespace {

namespace tag {
constexpr uint16_t width = 256;
constexpr uint16_t height = 257;
constexpr uint16_t bits = 258;
constexpr uint16_t compression = 259;
constexpr uint16_t colours = 262;
constexpr uint16_t fill_order = 266;
constexpr uint16_t strip_offsets = 273;
constexpr uint16_t bands = 277;
constexpr uint16_t strip_rows = 278;
constexpr uint16_t strip_bytes = 279;
constexpr uint16_t planar = 284;
constexpr uint16_t predictor = 317;
constexpr uint16_t palette = 320;
constexpr uint16_t tile_width = 322;
constexpr uint16_t sample_format = 339;
constexpr uint16_t dng_version = 50706;
}  // namespace tag

// The values of PhotometricInterpretation.
enum class Colours : uint32_t { white_is_zero = 0, grey = 1, rgb = 2, palette = 3, cmyk = 5 };

struct Layout {
  ImageType type;
  Colours colours = Colours::grey;
  // Each band has strips of its own.
  bool planar = false;
  bool differenced = false;
  int64_t strip_rows = 0;
  Compression compression{};

  int planes() const { return planar ? type.channels : 1; }
  int64_t strips_in_plane() const { return divide_up(type.height, strip_rows); }
  int64_t strip_count() const { return planes() * strips_in_plane(); }
};

struct Strip {
  Bytes stored;
  int64_t top;
  int64_t rows;
  int64_t plane;
  size_t bytes;
};

int sample_bytes_of(const TiffDirectory& directory, uint32_t bands) {
  if (const uint32_t format = directory.value_or(tag::sample_format, 1); format != 1) {
    fail_unsupported(text("a TIFF of {} samples", format == 3 ? "floating-point" : "signed"));
  }
  const uint32_t bits = directory.value_or(tag::bits, 1);
  for (uint32_t band = 1; band < std::min(bands, directory.count(tag::bits)); ++band) {
    if (directory.value(tag::bits, band) != bits) {
      fail_unsupported("a TIFF whose bands differ in depth");
    }
  }
  if (bits != 8 && bits != 16) {
    fail_unsupported(text("a {}-bit TIFF", bits));
  }
  return static_cast<int>(bits / 8);
}

bool suit(Colours colours, const ImageType& type) {
  switch (colours) {
    case Colours::white_is_zero:
      return type.channels == 1;
    case Colours::grey:
      return true;
    case Colours::rgb:
      return type.channels >= 3;
    case Colours::palette:
      return type.channels == 1 && type.sample_bytes == 1;
    case Colours::cmyk:
      return type.channels == 4 && type.sample_bytes == 1;
  }
  return false;
}

Layout layout_of(const TiffDirectory& directory) {
  // The first picture of a raw file is only a preview.
  if (directory.count(tag::dng_version) != 0) {
    fail_unsupported("a camera's raw DNG file");
  }
  const uint32_t bands = directory.value_or(tag::bands, 1);
  if (bands > max_image_channels) {
    throw InputError("the TIFF has {} bands, and a picture at most {}; save the tensor as .npy",
                     bands, max_image_channels);
  }
  Layout layout{
      .type = {directory.value(tag::width), directory.value(tag::height), static_cast<int>(bands)}};
  check_size(layout.type.width, layout.type.height);
  layout.compression = tiff_compression(directory.value_or(tag::compression, 1));
  layout.type.sample_bytes = sample_bytes_of(directory, bands);
  layout.colours = static_cast<Colours>(directory.value_or(tag::colours, 1));
  if (!suit(layout.colours, layout.type)) {
    fail_unsupported(text("a TIFF of {} with photometric interpretation {}", counted(bands, "band"),
                          static_cast<uint32_t>(layout.colours)));
  }
  if (directory.count(tag::tile_width) != 0) {
    fail_unsupported("a tiled TIFF");
  }
  const uint32_t predictor =
      layout.compression.predicts ? directory.value_or(tag::predictor, 1) : 1;
  if (predictor > 2 || directory.value_or(tag::fill_order, 1) != 1) {
    fail_unsupported("a TIFF with this predictor or bit order");
  }
  layout.differenced = predictor == 2;
  layout.planar = bands > 1 && directory.value_or(tag::planar, 1) == 2;
  layout.strip_rows = directory.value_or(tag::strip_rows, layout.type.height);
  if (bands == 0 || layout.strip_rows == 0) {
    fail_damaged("TIFF", "empty strips");
  }
  return layout;
}

Strip strip_of(const TiffDirectory& directory, const Layout& layout, int64_t index) {
  const int64_t top = index % layout.strips_in_plane() * layout.strip_rows;
  const int64_t rows = std::min(layout.strip_rows, layout.type.height - top);
  const size_t bytes = rows * layout.type.row_bytes() / layout.planes();
  // Some cameras leave out the sizes of plain strips.
  const bool implied = layout.compression.best_ratio == 1 && directory.count(tag::strip_bytes) == 0;
  const Bytes stored =
      directory.reader().part(directory.value(tag::strip_offsets, index),
                              implied ? bytes : directory.value(tag::strip_bytes, index));
  if (stored.size() * layout.compression.best_ratio < bytes) {
    fail_damaged("TIFF", "a strip is too short");
  }
  return {stored, top, rows, index / layout.strips_in_plane(), bytes};
}

// Undoes the byte order, the predictor and an inverted grey scale, in that order.
template <class Sample>
void restore_row(std::span<Sample> row, const Layout& layout, bool big_endian) {
  if (sizeof(Sample) == 2 && big_endian != (std::endian::native == std::endian::big)) {
    for (Sample& sample : row) {
      sample = static_cast<Sample>(sample << 8U | sample >> 8U);
    }
  }
  const size_t step = layout.type.channels / layout.planes();
  for (size_t at = step; layout.differenced && at < row.size(); ++at) {
    row[at] += row[at - step];
  }
  for (size_t at = 0; layout.colours == Colours::white_is_zero && at < row.size(); ++at) {
    row[at] = std::numeric_limits<Sample>::max() - row[at];
  }
}

template <class Sample>
void read_strip(const Strip& strip, const Layout& layout, bool big_endian, const Image& target) {
  std::vector<Sample> apart(layout.planar ? strip.bytes / sizeof(Sample) : 0);
  Sample* samples = layout.planar ? apart.data() : target.row<Sample>(strip.top);
  layout.compression.expand(strip.stored, {reinterpret_cast<uint8_t*>(samples), strip.bytes});
  const size_t length = target.width * target.channels / layout.planes();
  for (int64_t y = 0; y < strip.rows; ++y) {
    restore_row(std::span(samples + y * length, length), layout, big_endian);
  }
  for (size_t at = 0; at < apart.size(); ++at) {
    target.row<Sample>(strip.top)[at * target.channels + strip.plane] = apart[at];
  }
}

Image through_palette(const Image& indices, const TiffDirectory& directory) {
  constexpr int entries = 256;
  std::vector<uint8_t> palette(3 * entries);
  for (size_t at = 0; at < palette.size(); ++at) {
    palette[at] = static_cast<uint8_t>(directory.value(tag::palette, at) >> 8U);
  }
  Image target = Image::allocate({indices.width, indices.height, 3});
  const uint8_t* from = indices.row(0);
  uint8_t* to = target.row(0);
  for (int64_t pixel = 0; pixel < indices.width * indices.height; ++pixel) {
    for (int channel = 0; channel < 3; ++channel) {
      to[3 * pixel + channel] = palette[channel * entries + from[pixel]];
    }
  }
  return target;
}

}  // namespace

Header probe_tiff(Bytes file) {
  const TiffDirectory directory(file);
  const Layout layout = layout_of(directory);
  for (int64_t index = 0; index < layout.strip_count(); ++index) {
    strip_of(directory, layout, index);
  }
  return {layout.type.width, layout.type.height, layout.type.sample_bytes, directory.orientation()};
}

Image decode_tiff(Bytes file) {
  const TiffDirectory directory(file);
  const Layout layout = layout_of(directory);
  Image stored = Image::allocate(layout.type);
  for (int64_t index = 0; index < layout.strip_count(); ++index) {
    visit_samples(stored, [&]<class Sample>(Sample) {
      read_strip<Sample>(strip_of(directory, layout, index), layout, directory.reader().big_endian,
                         stored);
    });
  }
  if (layout.colours == Colours::palette) {
    return through_palette(stored, directory);
  }
  return layout.colours == Colours::cmyk ? rgb_from_inks(stored, false) : stored;
}

}  // namespace runoff::image
