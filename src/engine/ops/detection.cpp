// What detectors do with boxes.
#include "engine/action.h"
#include "engine/ops/numeric.h"
#include "engine/ops/resize.h"
#include "engine/ops/tensors.h"
#include "engine/ops/window.h"

namespace runoff::engine::ops {
namespace {

struct Corners {
  float top, left, bottom, right;

  static Corners of(const float* box, bool is_centred) {
    if (is_centred) {
      return {box[1] - box[3] / 2, box[0] - box[2] / 2, box[1] + box[3] / 2, box[0] + box[2] / 2};
    }
    return {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]),
            std::max(box[1], box[3])};
  }

  float area() const { return (bottom - top) * (right - left); }

  // By intersection over union.
  bool overlaps(const Corners& other, float threshold) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    return height > 0 && width > 0 &&
           height * width / (area() + other.area() - height * width) > threshold;
  }
};

struct Suppression {
  int64_t most;
  float overlap;
  float least_score;
  bool is_centred;

  // The boxes that stay, best first.
  Shape choose(const float* boxes, std::span<const float> scores) const {
    Shape order;
    for (int64_t index = 0; index < std::ssize(scores); ++index) {
      if (scores[index] > least_score) {
        order.push_back(index);
      }
    }
    std::sort(order.begin(), order.end(), [&](int64_t left, int64_t right) {
      return std::pair(scores[right], left) < std::pair(scores[left], right);
    });
    Shape chosen;
    std::vector<Corners> kept;
    for (size_t rank = 0; rank < order.size() && std::ssize(chosen) < most; ++rank) {
      const Corners box = Corners::of(boxes + 4 * order[rank], is_centred);
      if (std::ranges::none_of(
              kept, [&](const Corners& other) { return box.overlaps(other, overlap); })) {
        kept.push_back(box);
        chosen.push_back(order[rank]);
      }
    }
    return chosen;
  }
};

Data non_max_suppression(Action& action) {
  const Tensor boxes = action.tensor(0).cast(DType::float32);
  const Tensor scores = action.tensor(1).cast(DType::float32);
  const Shape& shape = scores.shape();
  if (shape.size() != 3 || boxes.shape() != Shape{shape[0], shape[2], 4}) {
    throw InputError("boxes of shape {} do not fit scores of shape {}", shape_text(boxes.shape()),
                     shape_text(shape));
  }
  const auto setting = [&]<class T>(size_t slot, T fallback) {
    return action.has(slot) ? single(action.inputs[slot]).at<T>(0) : fallback;
  };
  const Suppression rule{setting(2, int64_t{0}), setting(3, 0.0F),
                         setting(4, -std::numeric_limits<float>::infinity()),
                         action.node().get<int64_t>("center_point_box", 0) != 0};
  Shape rows;
  for (int64_t list = 0; list < shape[0] * shape[1] && shape[2] > 0; ++list) {
    const int64_t image = list / shape[1];
    const std::span own(scores.data<float>() + list * shape[2], shape[2]);
    for (const int64_t box : rule.choose(boxes.data<float>() + image * shape[2] * 4, own)) {
      rows.insert(rows.end(), {image, list % shape[1], box});
    }
  }
  return {integer_list(rows).reshaped({std::ssize(rows) / 3, 3})};
}

// One axis of a region that is cut into bins, each of which is sampled at even steps.
struct RegionAxis {
  double start;
  double bin_size;
  int64_t samples;
  int64_t image_size;

  // Nothing if it lies outside the image.
  std::optional<Sample> sample(int64_t bin, int64_t step) const {
    const double within = (static_cast<double>(step) + 0.5) / static_cast<double>(samples);
    const double position = start + (static_cast<double>(bin) + within) * bin_size;
    if (!(position >= -1 && position <= static_cast<double>(image_size)) || image_size == 0) {
      return std::nullopt;
    }
    const double inside = std::clamp(position, 0.0, static_cast<double>(image_size - 1));
    const auto low = static_cast<int64_t>(inside);
    return Sample{low, std::min(low + 1, image_size - 1),
                  static_cast<float>(inside - static_cast<double>(low))};
  }
};

struct RoiAlignment {
  Shape image;
  Shape output;
  Indices owners;
  double scale;
  int64_t sampling_ratio;
  bool is_half_pixel;
  bool takes_maximum;

  RegionAxis axis_of(double from, double to, size_t axis) const {
    const double length = is_half_pixel ? (to - from) * scale : std::max((to - from) * scale, 1.0);
    const double bin_size = length / static_cast<double>(output[axis]);
    const int64_t samples =
        sampling_ratio > 0 ? sampling_ratio : convert<int64_t>(std::ceil(bin_size));
    // Far more than any region that lies in its image needs.
    if (const int64_t most = 4 * image[axis] + 32; samples > most) {
      throw InputError("a bin would take {} samples along an axis; the limit is {}", samples, most);
    }
    return {from * scale - (is_half_pixel ? 0.5 : 0), bin_size, std::max<int64_t>(samples, 0),
            image[axis]};
  }

  // Of all channels at once, so that each sample is located once. As ONNX defines it, the maximum
  // is over the four weighted neighbours.
  template <class T>
  void pool(const T* planes, const std::array<RegionAxis, 2>& region, int64_t bin,
            double* pooled) const {
    const auto& [down, across] = region;
    const int64_t count = down.samples * across.samples;
    std::fill_n(pooled, image[1],
                takes_maximum && count > 0 ? -std::numeric_limits<double>::infinity() : 0);
    for (int64_t step = 0; step < count; ++step) {
      const auto row = down.sample(bin / output[3], step / across.samples);
      const auto column = across.sample(bin % output[3], step % across.samples);
      for (int64_t channel = 0; channel < image[1]; ++channel) {
        std::array<double, 4> terms{};
        if (row && column) {
          const T* upper = planes + (channel * image[2] + row->low) * image[3];
          const T* lower = planes + (channel * image[2] + row->high) * image[3];
          const double y = row->weight;
          const double x = column->weight;
          terms = {(1 - y) * (1 - x) * upper[column->low], (1 - y) * x * upper[column->high],
                   y * (1 - x) * lower[column->low], y * x * lower[column->high]};
        }
        pooled[channel] = takes_maximum
                              ? std::max(pooled[channel], std::ranges::max(terms))
                              : pooled[channel] + (terms[0] + terms[1] + terms[2] + terms[3]) /
                                                      static_cast<double>(count);
      }
    }
  }

  template <class T>
  void run(const Buffers& buffers) const {
    const int64_t bins = output[2] * output[3];
    auto* pooled = buffers.shared_scratch<double>();
    for (int64_t region = 0; region < output[0]; ++region) {
      const T* box = buffers.input<T>(1) + 4 * region;
      const T* planes =
          buffers.input<T>(0) + owners.within(buffers, region, image[0]) * span_of(image, 1, 4);
      const std::array axes{axis_of(box[1], box[3], 2), axis_of(box[0], box[2], 3)};
      for (int64_t bin = 0; bin < bins; ++bin) {
        pool(planes, axes, bin, pooled);
        for (int64_t channel = 0; channel < image[1]; ++channel) {
          buffers.output<T>()[(region * image[1] + channel) * bins + bin] =
              static_cast<T>(pooled[channel]);
        }
      }
    }
  }
};

Binding roi_align(const Call& call) {
  call.require_rank(0, 4);
  call.require_rank(2, 1);
  const Shape& image = call.shape(0);
  const Shape output{call.shape(2)[0], image[1], call.count("output_height", 1),
                     call.count("output_width", 1)};
  if (call.type(1) != TensorType{call.dtype(0), {output[0], 4}}) {
    throw InputError("{} are not {}", call.type(1).describe(), counted(output[0], "region"));
  }
  constexpr int64_t first_with_half_pixel = 16;
  const RoiAlignment alignment{
      image,
      output,
      Indices(call, 2),
      call.real("spatial_scale", 1),
      call.integer("sampling_ratio", 0),
      call.opset() >= first_with_half_pixel &&
          call.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0,
      call.choice("mode", {"avg", "max"}) == 1};
  return {.outputs = {{call.dtype(0), output}},
          .kernel = for_floating(
              call.dtype(0),
              [&]<class T>(T) { return std::bind_front(&RoiAlignment::run<T>, alignment); }),
          .scratch_bytes = image[1] * sizeof(double)};
}

// The pixels of one of `bins` parts of a region, whose bounds are both included.
Range pixels_of_bin(double from, double to, int64_t bins, int64_t bin, int64_t size) {
  const auto length = static_cast<float>(std::max(std::round(to) - std::round(from) + 1, 1.0));
  const float bin_size = length / static_cast<float>(bins);
  const auto bound = [&](double offset) {
    return std::clamp<int64_t>(convert<int64_t>(std::round(from) + offset), 0, size);
  };
  return {bound(std::floor(static_cast<float>(bin) * bin_size)),
          bound(std::ceil(static_cast<float>(bin + 1) * bin_size))};
}

Binding max_roi_pool(const Call& call) {
  call.require_rank(0, 4);
  call.require_rank(1, 2);
  const Shape& image = call.shape(0);
  const Shape output =
      followed_by({call.shape(1)[0], image[1]}, call.node().require<Shape>("pooled_shape"));
  call.require_shape(1, {output[0], 5});
  if (output.size() != 4) {
    throw InputError("pooled_shape must have two values");
  }
  const int64_t count = element_count(output);
  Kernel kernel = for_floating(call.common_dtype(), [&]<class T>(T) {
    return [=, scale = static_cast<T>(call.real("spatial_scale", 1))](const Buffers& buffers) {
      for (int64_t index = 0; index < count; ++index) {
        const int64_t plane = index / (output[2] * output[3]);
        const T* box = buffers.input<T>(1) + plane / image[1] * 5;
        const int64_t source =
            resolve_index(convert<int64_t>(box[0]), image[0]) * image[1] + plane % image[1];
        const Range rows = pixels_of_bin(box[2] * scale, box[4] * scale, output[2],
                                         index / output[3] % output[2], image[2]);
        const Range columns =
            pixels_of_bin(box[1] * scale, box[3] * scale, output[3], index % output[3], image[3]);
        T highest = rows.size() > 0 && columns.size() > 0 ? std::numeric_limits<T>::lowest() : 0;
        for (int64_t row = rows.first; row < rows.last; ++row) {
          for (int64_t column = columns.first; column < columns.last; ++column) {
            highest = std::max(highest,
                               buffers.input<T>(0)[(source * image[2] + row) * image[3] + column]);
          }
        }
        buffers.output<T>()[index] = highest;
      }
    };
  });
  return {{{call.dtype(0), output}}, std::move(kernel)};
}

}  // namespace

Operators detection_operators() {
  return {
      {"MaxRoiPool", 1, 2, max_roi_pool},
      {"NonMaxSuppression", 10, 5, non_max_suppression},
      {"RoiAlign",
       10,
       3,
       roi_align,
       {.refuses = "a bin of more samples than 4 times the image's side, plus 32"}},
  };
}

}  // namespace runoff::engine::ops
