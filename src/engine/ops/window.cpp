#include "engine/ops/window.h"

#include "engine/operator.h"

namespace runoff::engine::ops {
namespace {

void check_list(std::string_view name, const Shape& values, size_t count, int64_t least) {
  if (values.size() != count) {
    throw InputError("{} has {} values instead of {}", name, values.size(), count);
  }
  for (const int64_t value : values) {
    if (value < least || value > largest_attribute) {
      throw InputError("{} holds {}, which is not from {} to 2^30", name, value, least);
    }
  }
}

// `least` is also the default.
Shape read_list(const Call& call, std::string_view name, size_t count, int64_t least) {
  Shape values = call.node().get(name, Shape(count, least));
  check_list(name, values, count, least);
  return values;
}

void apply_auto_pad(WindowAxis& axis, const std::string& mode) {
  if (mode == "NOTSET" || mode.empty()) {
    return;
  }
  if (axis.pad_before != 0 || axis.pad_after != 0) {
    throw InputError("pads and auto_pad are both given");
  }
  if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    const int64_t reach = (divide_up(axis.input, axis.stride) - 1) * axis.stride + axis.extent();
    const int64_t total = std::max<int64_t>(reach - axis.input, 0);
    axis.pad_before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
  } else if (mode != "VALID") {
    throw InputError("auto_pad cannot be \"{}\"", mode);
  }
}

int64_t count_windows(const WindowAxis& axis, bool round_up) {
  const int64_t padded = axis.pad_before + axis.input + axis.pad_after;
  const int64_t slack = padded - axis.extent() + (round_up ? axis.stride - 1 : 0);
  if (slack < 0) {
    throw InputError("a window of {} does not fit a padded input of {}", axis.extent(), padded);
  }
  const int64_t count = slack / axis.stride + 1;
  const bool last_starts_in_padding = round_up && axis.source(count - 1, 0) >= axis.input;
  return last_starts_in_padding ? count - 1 : count;
}

std::string auto_pad_of(const Call& call) {
  return call.node().get<std::string>("auto_pad", "NOTSET");
}

// One for each spatial axis, from the attributes that all windows have.
std::vector<WindowAxis> read_axes(const Call& call, const Shape& input, const Shape& kernel) {
  if (input.size() < 3) {
    throw InputError("shape {} has no spatial axis", shape_text(input));
  }
  const size_t rank = input.size() - 2;
  if (rank > 3) {
    throw UnsupportedError("up to 3 spatial axes are implemented, not {}", rank);
  }
  check_list("kernel_shape", kernel, rank, 1);
  element_count(kernel);  // Throws if the taps are too many to number.
  const Shape strides = read_list(call, "strides", rank, 1);
  const Shape dilations = read_list(call, "dilations", rank, 1);
  const Shape pads = read_list(call, "pads", 2 * rank, 0);
  std::vector<WindowAxis> axes(rank);
  for (size_t index = 0; index < rank; ++index) {
    axes[index] = {.input = input[2 + index],
                   .kernel = kernel[index],
                   .stride = strides[index],
                   .dilation = dilations[index],
                   .pad_before = pads[index],
                   .pad_after = pads[rank + index]};
  }
  return axes;
}

Window window_of(std::vector<WindowAxis> axes) {
  axes.insert(axes.begin(), 3 - axes.size(), WindowAxis());
  return {axes[0], axes[1], axes[2]};
}

Window read_window(const Call& call, const Shape& input, const Shape& kernel, bool round_up) {
  std::vector<WindowAxis> axes = read_axes(call, input, kernel);
  const std::string mode = auto_pad_of(call);
  for (WindowAxis& axis : axes) {
    apply_auto_pad(axis, mode);
    axis.output = count_windows(axis, round_up);
    // ONNX's text and its own shape inference disagree on this case.
    if (mode == "VALID" && axis.output != count_windows(axis, false)) {
      throw UnsupportedError("ceil_mode with auto_pad VALID is not implemented");
    }
  }
  return window_of(axes);
}

Shape kernel_of_weights(const Call& call) {
  const Shape& weights = call.shape(1);
  if (weights.size() < 3) {
    throw InputError("weights of shape {} have no spatial axis", shape_text(weights));
  }
  Shape kernel(weights.begin() + 2, weights.end());
  if (call.node().get("kernel_shape", kernel) != kernel) {
    throw InputError("kernel_shape does not match weights of shape {}", shape_text(weights));
  }
  return kernel;
}

}  // namespace

Shape Window::output_shape(const Shape& input, int64_t channels) const {
  const Shape spatial{depth.output, height.output, width.output};
  Shape output{input[0], channels};
  output.insert(output.end(), spatial.end() - (std::ssize(input) - 2), spatial.end());
  return output;
}

Window convolution_window(const Call& call) {
  return read_window(call, call.shape(0), kernel_of_weights(call), false);
}

Shape unpooled_shape(const Call& call) {
  const std::vector<WindowAxis> axes =
      read_axes(call, call.shape(0), call.node().get("kernel_shape", Shape()));
  Shape shape{call.shape(0)[0], call.shape(0)[1]};
  for (const WindowAxis& axis : axes) {
    check_list("the input's shape", {axis.input}, 1, 1);
    shape.push_back(axis.source(axis.input - 1, axis.kernel - 1) + 1 - axis.pad_after);
  }
  return shape;
}

Window sliding_window(const Call& call, const Shape& image, const Shape& kernel) {
  return read_window(call, image, kernel, false);
}

Window transposed_window(const Call& call) {
  enum { given, valid, same_upper, same_lower };
  const size_t mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  std::vector<WindowAxis> axes = read_axes(call, call.shape(0), kernel_of_weights(call));
  const Shape extra = read_list(call, "output_padding", axes.size(), 0);
  Shape sizes = call.node().get("output_shape", Shape());
  // Some exporters list the batch and the channels too.
  if (sizes.size() == axes.size() + 2) {
    sizes.erase(sizes.begin(), sizes.begin() + 2);
  }
  check_list("output_shape", sizes, sizes.empty() ? 0 : axes.size(), 1);
  for (size_t index = 0; index < axes.size(); ++index) {
    WindowAxis& axis = axes[index];
    apply_auto_pad(axis, mode == given ? "NOTSET" : "VALID");
    check_list("the input's shape", {axis.input}, 1, 1);
    axis.output = axis.input;
    const int64_t whole = (axis.output - 1) * axis.stride + axis.extent() + extra[index];
    if (!sizes.empty() || mode == same_upper || mode == same_lower) {
      const int64_t size = sizes.empty() ? axis.output * axis.stride : sizes[index];
      // Runtimes disagree on what such a stride leaves.
      if (sizes.empty() && size > whole) {
        throw UnsupportedError("auto_pad with a stride beyond the kernel is not implemented");
      }
      const int64_t total = std::max<int64_t>(whole - size, 0);
      axis.pad_before = mode == same_upper ? total / 2 : total - total / 2;
      axis.pad_after = whole - size - axis.pad_before;
    }
    axis.input = whole - axis.pad_before - axis.pad_after;
    axis.pad_after -= extra[index];
    if (axis.input < 1) {
      throw InputError("the padding leaves no output");
    }
  }
  return window_of(axes);
}

Window pooling_window(const Call& call) {
  const Window window = read_window(call, call.shape(0), call.node().get("kernel_shape", Shape()),
                                    call.flag("ceil_mode"));
  for (const WindowAxis& axis : {window.depth, window.height, window.width}) {
    if (std::max(axis.pad_before, axis.pad_after) >= axis.extent()) {
      throw InputError("the padding must be smaller than the window");
    }
  }
  return window;
}

}  // namespace runoff::engine::ops
