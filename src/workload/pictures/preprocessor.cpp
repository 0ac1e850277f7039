#include "workload/pictures/preprocessor.h"

#include <algorithm>
#include <cmath>

namespace runoff {
namespace {

// In the precision and order of torchvision's ToTensor and Normalize, which so gives their bits.
double normalised(double level, const ImageInput& input, int channel) {
  const double mean = input.steps.mean[channel];
  const double deviation = input.steps.deviation[channel];
  if (input.dtype == DType::float64) {
    return (level - mean) / deviation;
  }
  if (!is_floating(input.dtype)) {
    return std::round((level - mean) / deviation);
  }
  return (static_cast<float>(level) - static_cast<float>(mean)) / static_cast<float>(deviation);
}

Tensor make_table(const ImageInput& input, int sample_bytes) {
  const int brightest = (1 << (8 * sample_bytes)) - 1;
  std::vector<double> values;
  for (int channel = 0; channel < input.channels; ++channel) {
    for (int sample = 0; sample <= brightest; ++sample) {
      values.push_back(normalised(sample * input.steps.white / brightest, input, channel));
    }
    values.push_back(normalised(input.steps.pad * input.steps.white / 255, input, channel));
  }
  return Tensor::of(input.dtype, {input.channels, brightest + 2}, values);
}

// One row of the batch.
struct Canvas {
  std::byte* data;
  ImageSize sides;
  bool channels_last;
  bool bgr;
};

// `Element` need only have the size of the tensor's elements, which are copied from the table.
template <class Sample, class Element>
void paint(const Patch& patch, const PicturePlacement& placement, const Tensor& table,
           const Canvas& canvas) {
  const int64_t channels = patch.image.channels;
  const int64_t step = canvas.channels_last ? channels : 1;
  const int64_t plane = canvas.channels_last ? 1 : canvas.sides.height * canvas.sides.width;
  const int64_t entries = table.shape()[1];
  for (int64_t y = 0; y < placement.y.input; ++y) {
    const int64_t row = y - placement.y.margin();
    const bool shown = row >= 0 && row < patch.rows.count;
    const int64_t left = shown ? placement.x.margin() : 0;
    const int64_t count = shown ? patch.columns.count : 0;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const Element* values = table.data<Element>() + channel * entries;
      const int64_t band = canvas.bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
      const Sample* from = patch.image.row<Sample>(patch.rows.first + (shown ? row : 0)) +
                           patch.columns.first * channels + band;
      Element* to =
          reinterpret_cast<Element*>(canvas.data) + channel * plane + y * canvas.sides.width * step;
      const auto pad = [to, step, padding = values[entries - 1]](int64_t first, int64_t end) {
        for (int64_t x = first; x < end; ++x) {
          to[x * step] = padding;
        }
      };
      pad(0, left);
#pragma GCC unroll 4
      for (int64_t x = 0; x < count; ++x) {
        to[(left + x) * step] = values[from[x * channels]];
      }
      pad(left + count, placement.x.input);
    }
  }
}

template <class Sample>
auto painter_for(DType dtype) {
  switch (dtype_size(dtype)) {
    case 1:
      return paint<Sample, uint8_t>;
    case 2:
      return paint<Sample, uint16_t>;
    case 4:
      return paint<Sample, uint32_t>;
    default:
      return paint<Sample, uint64_t>;
  }
}

}  // namespace

Preprocessor::Preprocessor(ImageInput input, int deepest) : input_(std::move(input)) {
  for (int sample_bytes = 1; sample_bytes <= deepest; ++sample_bytes) {
    tables_.push_back(make_table(input_, sample_bytes));
  }
}

PicturePlacement Preprocessor::placement_of(const ImageType& picture) const {
  return place({picture.height, picture.width}, input_.size, input_.steps);
}

ImageSize Preprocessor::sides(std::span<const ImageType> pictures) const {
  ImageSize largest;
  for (const ImageType& picture : pictures) {
    const PicturePlacement placement = placement_of(picture);
    largest = {std::max(largest.height, placement.y.input),
               std::max(largest.width, placement.x.input)};
  }
  return largest;
}

Tensor Preprocessor::mask_of(std::span<const PicturePlacement> placements, ImageSize sides) const {
  Tensor mask(input_.mask ? input_.mask->dtype : DType::int64, input_.mask_shape(sides));
  const int64_t height = mask.shape()[1];
  const int64_t width = mask.shape()[2];
  visit_dtype(mask.dtype(), [&]<class Element>(Element) {
    for (int64_t row = 0; row < std::ssize(placements); ++row) {
      const int64_t filled_height = divide_up(placements[row].y.input * height, sides.height);
      const int64_t filled_width = divide_up(placements[row].x.input * width, sides.width);
      for (int64_t y = 0; y < filled_height; ++y) {
        std::fill_n(mask.data<Element>() + (row * height + y) * width, filled_width,
                    convert<Element>(1));
      }
    }
  });
  return mask;
}

Prepared Preprocessor::prepare(std::span<const Image> pictures) const {
  const ImageSize size = sides(std::vector<ImageType>(pictures.begin(), pictures.end()));
  const TensorType type{input_.dtype, input_.shape(size)};
  const std::shared_ptr<std::byte> memory = allocate_aligned(type.byte_size());
  const size_t picture_bytes = type.byte_size() / pictures.size();
  Prepared prepared{.inputs = {{input_.name, Tensor::view(type, memory.get(), memory)}}};
  std::vector<PicturePlacement> placements;
  for (const Image& picture : pictures) {
    const Canvas canvas{memory.get() + placements.size() * picture_bytes, size,
                        input_.steps.layout == ImageLayout::nhwc, input_.steps.bgr};
    const PicturePlacement& placement = placements.emplace_back(placement_of(picture));
    if (placement.x.input != size.width || placement.y.input != size.height) {
      std::memset(canvas.data, 0, picture_bytes);
    }
    const Patch patch = resize(picture, placement, input_.steps.filter, input_.steps.antialias);
    visit_samples(picture, [&]<class Sample>(Sample) {
      painter_for<Sample>(type.dtype)(patch, placement, tables_.at(sizeof(Sample) - 1), canvas);
    });
    Framing& framing = prepared.framings.emplace_back(placement.framing());
    if (!input_.answers_within_mask) {
      framing.input_height = size.height;
      framing.input_width = size.width;
    }
  }
  if (input_.mask) {
    prepared.inputs.push_back({input_.mask->name, mask_of(placements, size)});
  }
  return prepared;
}

}  // namespace runoff
