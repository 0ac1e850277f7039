#include "workload/pictures/image_input.h"

#include <algorithm>

#include "formats/image/image.h"
#include "workload/shapes.h"

namespace runoff {
namespace {

constexpr int64_t default_side = 224;

struct Axes {
  std::optional<Dimension> batch;
  std::optional<Dimension> channels;
  Dimension height;
  Dimension width;
  bool channels_last = false;
};

bool is_called(const Dimension& dimension, std::string_view role) {
  return contains(lower(dimension.name), role);
}

// How well a dimension would serve as the channels: 0 if it cannot.
int channel_fitness(const Dimension& dimension) {
  if (dimension.known()) {
    return dimension.size == 3 ? 4 : dimension.size >= 1 && dimension.size <= 4 ? 3 : 0;
  }
  if (is_called(dimension, "height") || is_called(dimension, "width") ||
      is_called(dimension, "batch")) {
    return 0;
  }
  return is_called(dimension, "chan") ? 2 : 1;
}

// Of the last three dimensions.
std::optional<Axes> picture_axes(std::span<const Dimension> last, ImageLayout layout) {
  const int first_fitness = layout == ImageLayout::nhwc ? 0 : channel_fitness(last[0]);
  const int last_fitness = layout == ImageLayout::nchw ? 0 : channel_fitness(last[2]);
  if (last_fitness > first_fitness) {
    return Axes{{}, last[2], last[0], last[1], true};
  }
  return first_fitness == 0 ? std::nullopt : std::optional(Axes{{}, last[0], last[1], last[2]});
}

std::optional<Axes> axes_of(const ValueInfo& input, ImageLayout layout) {
  const std::vector<Dimension> dimensions = input.dimensions.value_or(std::vector<Dimension>(4));
  if (input.dtype == DType::boolean || dimensions.size() < 3 || dimensions.size() > 4) {
    return std::nullopt;
  }
  std::optional<Axes> axes = picture_axes(std::span(dimensions).last(3), layout);
  if (dimensions.size() == 4) {
    if (axes) {
      axes->batch = dimensions[0];
    }
    return axes;
  }
  // Grey pictures with no axis for channels, as Keras's examples take them.
  const bool is_grey_batch =
      is_called(dimensions[0], "batch") ||
      (!dimensions[0].known() && !is_called(dimensions[0], "chan") &&
       std::min(dimensions[1].size, dimensions[2].size) > max_image_channels);
  if (is_grey_batch) {
    return Axes{dimensions[0], {}, dimensions[1], dimensions[2]};
  }
  return axes;
}

bool is_mask(const ValueInfo& input) {
  return lower(input.name) == "pixel_mask" && input.dimensions && input.dimensions->size() == 3;
}

const ValueInfo& find_input(const std::vector<ValueInfo>& inputs, const std::string& name,
                            ImageLayout layout) {
  if (!name.empty()) {
    const auto named = std::ranges::find(inputs, name, &ValueInfo::name);
    if (named == inputs.end()) {
      throw InputError("the model has no input \"{}\"; its inputs are {}", name,
                       quoted_names(inputs));
    }
    return *named;
  }
  if (inputs.size() == 1) {
    return inputs[0];
  }
  for (const size_t rank : {4, 3}) {
    std::vector<ValueInfo> suitable;
    std::ranges::copy_if(inputs, std::back_inserter(suitable), [&](const ValueInfo& input) {
      return (input.dimensions ? input.dimensions->size() : 4) == rank && !is_mask(input) &&
             axes_of(input, layout);
    });
    if (suitable.size() > 1) {
      throw InputError("inputs {} could each take the pictures; choose with --input NAME=PATH",
                       quoted_names(suitable));
    }
    if (suitable.size() == 1) {
      return *std::ranges::find(inputs, suitable[0].name, &ValueInfo::name);
    }
  }
  throw InputError(
      "none of the model's inputs ({}) has the shape of a picture; give its tensors as .npy",
      quoted_names(inputs));
}

void settle_size(const Axes& axes, ImageInput& input, std::vector<std::string>& notes) {
  ImageSteps& steps = input.steps;
  const bool has_height = axes.height.known();
  const bool has_width = axes.width.known();
  const bool is_square = !axes.height.name.empty() && axes.height.name == axes.width.name;
  if (steps.resize == Resize::shortest && has_height != has_width) {
    input.size = {has_height ? axes.height.size : 0, has_width ? axes.width.size : 0};
    return;
  }
  const ImageSize open = steps.size.value_or(ImageSize{default_side, default_side});
  input.size = {has_height ? axes.height.size : open.height,
                has_width ? axes.width.size : open.width};
  if (!steps.size && !(has_height && has_width)) {
    notes.push_back(
        text("the model leaves the pictures' size open; using {} (change it with --size)",
             default_side));
  }
  if (steps.resize == Resize::shortest && (has_height || is_square)) {
    steps.resize = Resize::stretch;
    notes.push_back(text(
        "input \"{}\" cannot follow each picture's proportions, so they are stretched to {}x{} "
        "(change it with --resize)",
        input.name, input.size.height, input.size.width));
  }
  steps.size = input.size;
}

// A model that takes integers scales them itself.
void take_raw_pixels(ImageInput& input) {
  input.steps.white = input.dtype == DType::uint16 ? 65535 : 255;
  input.steps.mean = {input.dtype == DType::int8 ? 128.0 : 0.0};
  input.steps.deviation = {1};
}

// A task's default is for RGB. Grey gets its average, and alpha is left as it is.
void adapt_default(std::vector<double>& values, int channels, double neutral) {
  if (values.size() != 3) {
    return;
  }
  if (channels < 3) {
    values = {std::round((values[0] + values[1] + values[2]) / 3 * 1000) / 1000};
  }
  values.resize(channels, neutral);
}

void spread(std::vector<double>& values, const ImageInput& input, const char* option) {
  if (std::ranges::count(values, values.at(0)) == std::ssize(values)) {
    values.assign(input.channels, double{values[0]});
  }
  if (std::ssize(values) != input.channels) {
    throw InputError("{} has {} values, but input \"{}\" has {}; give one value, or one for each",
                     option, values.size(), input.name, counted(input.channels, "channel"));
  }
}

std::string numbers_text(const std::vector<double>& values) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const double value : values) {
    parts.push_back(text("{:g}", value));
  }
  return join(parts, ",");
}

void assume_values(ImageInput& input, std::vector<std::string>& notes) {
  ImageSteps& steps = input.steps;
  if (!is_floating(input.dtype)) {
    take_raw_pixels(input);
  }
  adapt_default(steps.mean, input.channels, 0);
  adapt_default(steps.deviation, input.channels, 1);
  notes.push_back(text(
      "the model does not say how to scale pictures; assuming --white {:g} --mean {} --std {}{}",
      steps.white, numbers_text(steps.mean), numbers_text(steps.deviation),
      input.channels < 3 ? ""
      : steps.bgr        ? " --channel-order bgr"
                         : " --channel-order rgb"));
}

}  // namespace

Shape ImageInput::shape(ImageSize sides) const {
  Shape result{sides.height, sides.width};
  if (has_channel_axis) {
    result.insert(steps.layout == ImageLayout::nhwc ? result.end() : result.begin(), channels);
  }
  if (has_batch_axis) {
    result.insert(result.begin(), batch);
  }
  return result;
}

// Some exports fix the mask at a size of its own, and resize it themselves.
Shape ImageInput::mask_shape(ImageSize sides) const {
  Shape result{batch, sides.height, sides.width};
  for (size_t axis = 1; mask && mask->dimensions && axis < result.size(); ++axis) {
    const Dimension& declared = (*mask->dimensions)[axis];
    result[axis] = declared.known() ? declared.size : result[axis];
  }
  return result;
}

ImageInput choose_image_input(const std::vector<ValueInfo>& inputs, const std::string& name,
                              const Processing& processing, std::vector<std::string>& notes) {
  const ImageLayout layout = processing.image.layout;
  const ValueInfo& chosen = find_input(inputs, name, layout);
  const std::optional<Axes> axes = axes_of(chosen, layout);
  if (!axes || axes->height.size == 0 || axes->width.size == 0 ||
      (axes->batch && axes->batch->size == 0)) {
    throw InputError(
        "input \"{}\" is {}, which is not a picture of up to {} channels{}; give its tensors as "
        ".npy",
        chosen.name, chosen.describe(), max_image_channels,
        layout == ImageLayout::automatic ? "" : " in that --layout");
  }
  ImageInput input{.name = chosen.name,
                   .dtype = chosen.dtype,
                   .batch = axes->batch && axes->batch->known() ? axes->batch->size : 1,
                   .has_batch_axis = axes->batch.has_value(),
                   .has_channel_axis = axes->channels.has_value(),
                   .steps = processing.image};
  input.channels = !axes->channels           ? 1
                   : axes->channels->known() ? static_cast<int>(axes->channels->size)
                                             : 3;
  input.steps.layout = axes->channels_last ? ImageLayout::nhwc : ImageLayout::nchw;
  settle_size(*axes, input, notes);
  if (!processing.has_image_settings) {
    assume_values(input, notes);
  } else if (!is_floating(input.dtype) && input.steps.white == 1) {
    notes.push_back(
        text("input \"{}\" takes integers, but --white is 1; it may need --white 255", input.name));
  }
  spread(input.steps.mean, input, "--mean");
  spread(input.steps.deviation, input, "--std");
  const auto mask = std::ranges::find_if(inputs, is_mask);
  if (mask != inputs.end() && mask->name != input.name) {
    input.mask = *mask;
    input.answers_within_mask = processing.task == Task::detect;
  }
  return input;
}

}  // namespace runoff
