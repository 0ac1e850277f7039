#include "workload/tasks/outputs.h"

#include <algorithm>

namespace runoff {

const Tensor& TaskInput::output(const std::function<bool(const Tensor&)>& suits,
                                const char* wanted) const {
  const std::string& name = processing.outputs.output;
  for (const NamedTensor& output : outputs) {
    if ((name.empty() || output.name == name) && suits(output.tensor)) {
      return output.tensor;
    }
  }
  std::vector<std::string> offered;
  for (const NamedTensor& output : outputs) {
    offered.push_back(text("\"{}\" ({})", output.name, output.tensor.type().describe()));
  }
  throw InputError("{} needs {}{}, but the model gives {}; choose another --task or --output-name",
                   task_name(processing.task), name.empty() ? "" : text("\"{}\" to be ", name),
                   wanted, offered.empty() ? "no tensor" : list_in_words(offered));
}

Framing TaskInput::framing(int64_t row) const {
  if (!prepared.framings.empty()) {
    return prepared.framings[std::min(row, std::ssize(prepared.framings) - 1)];
  }
  for (const auto& [name, tensor] : prepared.inputs) {
    if (const Shape& shape = tensor.shape(); shape.size() == 4) {
      const ImageLayout layout = processing.image.layout;
      const bool last =
          layout == ImageLayout::automatic ? shape[3] < shape[1] : layout == ImageLayout::nhwc;
      const int64_t height = shape[last ? 1 : 2];
      const int64_t width = shape[last ? 2 : 3];
      return {width, height, width, height};
    }
  }
  throw InputError("{} needs a model that takes an image; choose another --task",
                   task_name(processing.task));
}

Tensor as_floats(const Tensor& tensor) {
  return tensor.dtype() == DType::float32 ? tensor : tensor.cast(DType::float32);
}

std::span<const float> row_of(const Tensor& tensor, int64_t row) {
  const auto length = static_cast<size_t>(tensor.size() / tensor.shape()[0]);
  return {tensor.data<float>() + row * length, length};
}

void softmax(std::span<float> values) {
  float largest = std::numeric_limits<float>::lowest();
  for (const float value : values) {
    largest = value > largest ? value : largest;
  }
  float total = 0;
  for (float& value : values) {
    // The equality is for an infinite largest.
    value = std::isnan(value) ? 0 : value == largest ? 1 : std::exp(value - largest);
    total += value;
  }
  for (float& value : values) {
    value = total > 0 ? value / total : 0;
  }
}

Area to_picture(const Area& area, const Framing& framing) {
  const auto x = [&](float at) {
    return static_cast<float>((at - framing.offset_x) / framing.scale_x);
  };
  const auto y = [&](float at) {
    return static_cast<float>((at - framing.offset_y) / framing.scale_y);
  };
  return {x(area.left), y(area.top), x(area.right), y(area.bottom)};
}

}  // namespace runoff
