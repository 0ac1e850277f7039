// Properties of decoding and resizing. tests/cli holds the values against other libraries'.
#include "base/testing.h"
#include "formats/image_files.h"
#include "workload/declare.h"
#include "workload/pictures/picture_corpus.h"
#include "workload/pictures/resize.h"

namespace runoff {
namespace {

using image_files::noise;

ImageType random_type(Random& random) {
  return {random.between(1, 70), random.between(1, 70), static_cast<int>(random.between(1, 4)),
          random.between(0, 3) == 0 ? 2 : 1};
}

ImageSteps random_steps(Random& random) {
  return {.resize = static_cast<Resize>(random.between(0, 3)),
          .crop_fraction = random.uniform(0.5, 1),
          .longest_side = 80,
          .filter = static_cast<Filter>(random.between(0, 3)),
          .antialias = random.between(0, 1) == 1};
}

std::string content_of(const Patch& patch) {
  const int64_t size = patch.image.pixel_bytes();
  std::string bytes;
  for (int64_t y = patch.rows.first; y < patch.rows.first + patch.rows.count; ++y) {
    bytes.append(patch.image.row<char>(y) + patch.columns.first * size, patch.columns.count * size);
  }
  return bytes;
}

std::string content_of(const Image& image) {
  return content_of({image, {0, image.width}, {0, image.height}});
}

TEST(Pictures, WhatIsWrittenAsPngIsReadBack) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    ImageType type = random_type(random);
    type.sample_bytes = 1;
    const Image image = noise(type, random);
    const std::string file = encode_png(image);
    EXPECT_EQ(probe_image(as_bytes(file), type.channels), type);
    EXPECT_EQ(content_of(decode_image(as_bytes(file), type.channels)), content_of(image));
  }
}

TEST(Pictures, NoBeginningOfAFilePassesTheProbe) {
  for (const std::string& file : image_files::assorted()) {
    EXPECT_EQ(probe_image(as_bytes(file), 3), decode_image(as_bytes(file), 3));
    for (size_t size = 0; size + 2 < file.size(); ++size) {
      EXPECT_THROW(probe_image(as_bytes(file).first(size), 3), InputError)
          << image_format(as_bytes(file)) << " cut at " << size;
    }
  }
}

TEST(Pictures, ACropIsThatPartOfTheWholeResizedPicture) {
  Random random(2);
  for (int round = 0; round < 300; ++round) {
    const Image picture = noise(random_type(random), random);
    ImageSteps steps = random_steps(random);
    steps.resize = Resize::crop;
    const ImageSize size{random.between(1, 40), random.between(1, 40)};
    const PicturePlacement crop = place({picture.height, picture.width}, size, steps);
    const PicturePlacement all =
        place({picture.height, picture.width}, {crop.y.resized, crop.x.resized}, {});
    const Patch part = resize(picture, crop, steps.filter, steps.antialias);
    const Patch whole = resize(picture, all, steps.filter, steps.antialias);
    ASSERT_EQ(part.columns.count, size.width);
    ASSERT_EQ(part.rows.count, size.height);
    ASSERT_EQ(content_of(part), content_of({whole.image, crop.x.kept(), crop.y.kept()})) << round;
  }
}

TEST(Pictures, AnEvenPictureStaysEven) {
  Random random(3);
  for (int round = 0; round < 300; ++round) {
    const Image picture = Image::allocate(random_type(random));
    const auto level = static_cast<char>(random.between(0, 255));
    std::memset(picture.row(0), level, picture.row_bytes() * picture.height);
    const ImageSteps steps = random_steps(random);
    const PicturePlacement placement = place({picture.height, picture.width},
                                             {random.between(1, 40), random.between(1, 40)}, steps);
    const size_t bytes =
        placement.x.kept().count * placement.y.kept().count * picture.pixel_bytes();
    ASSERT_EQ(content_of(resize(picture, placement, steps.filter, steps.antialias)),
              std::string(bytes, level))
        << round;
  }
}

TEST(Pictures, TheFramingSaysWhereASpotLands) {
  constexpr int64_t spot_x = 110;
  constexpr int64_t spot_y = 50;
  const os::TemporaryFolder folder;
  const Image picture = Image::allocate({201, 120, 1});
  std::memset(picture.row(0), 0, picture.width * picture.height);
  picture.row(spot_y)[spot_x] = 255;
  const Path file = folder.path() / "spot.png";
  os::write_atomically(file, encode_png(picture));
  for (const Resize how : {Resize::stretch, Resize::crop, Resize::letterbox, Resize::shortest}) {
    const Processing processing{
        .image = {.size = ImageSize{90, 71}, .resize = how, .crop_fraction = 0.8, .pad = 0}};
    std::vector<std::string> notes;
    const auto corpus =
        picture_corpus({{"spot", "", file}}, {declare("x", "1,1,h,w")}, "", processing, notes);
    const std::unique_ptr<Request> request = corpus->open(0);
    request->decode();
    const Prepared prepared = request->preprocess();
    const Framing& framing = prepared.framings.at(0);
    const Values values = values_of(prepared.inputs.at(0).tensor);
    const int64_t brightest = std::max_element(values.begin(), values.end()) - values.begin();
    EXPECT_EQ(corpus->shapes(0).at(0).shape, prepared.inputs[0].tensor.shape());
    EXPECT_EQ(brightest % framing.input_width,
              std::floor((spot_x + 0.5) * framing.scale_x + framing.offset_x));
    EXPECT_EQ(brightest / framing.input_width,
              std::floor((spot_y + 0.5) * framing.scale_y + framing.offset_y));
  }
}

TEST(Pictures, AFileThatChangesItsSizeAfterTheProbeIsRefused) {
  Random random(4);
  const os::TemporaryFolder folder;
  const Path file = folder.path() / "a.png";
  os::write_atomically(file, encode_png(noise({4, 4, 3}, random)));
  std::vector<std::string> notes;
  const auto corpus = picture_corpus({{"a", "", file}}, {declare("x", "1,3,8,8")}, "", {}, notes);
  os::write_atomically(file, encode_png(noise({5, 4, 3}, random)));
  EXPECT_TRUE(fails_with("a.png changed", [&] { corpus->open(0)->decode(); }));
}

}  // namespace
}  // namespace runoff
