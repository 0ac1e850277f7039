#include "engine/cpu/training/layer.h"

namespace runoff::engine::cpu {
namespace {

// The output positions whose window has this tap within the input.
Range reached_outputs(const ops::WindowAxis& axis, int64_t tap) {
  const auto outputs_before = [&](int64_t position) {
    const int64_t distance = std::max<int64_t>(position - axis.source(0, tap), 0);
    return std::min(divide_up(distance, axis.stride), axis.output);
  };
  return {outputs_before(0), outputs_before(axis.input)};
}

}  // namespace

int64_t Layer::list_pairs(Side side, Range range, int64_t tap, int64_t* inputs,
                          int64_t* outputs) const {
  const Range rows = reached_outputs(height, tap / width.kernel);
  const Range columns = reached_outputs(width, tap % width.kernel);
  const int64_t top = height.source(0, tap / width.kernel);
  const int64_t left = width.source(0, tap % width.kernel);
  const int64_t image_lines = lines(side) / batch;
  const int64_t input_stride = stride(Side::input);
  const int64_t output_stride = stride(Side::output);
  int64_t count = 0;
  // A dense layer, for which the loops below would cost as much as a panel's packing.
  if (height.input * width.input * height.output * width.output * taps() == 1 && top + left == 0) {
    for (int64_t row = range.first; row < range.last; ++row, ++count) {
      inputs[count] = row * input_stride;
      outputs[count] = row * output_stride;
    }
    return count;
  }
  for (int64_t image = range.first / image_lines; image * image_lines < range.last; ++image) {
    for (int64_t row = rows.first; row < rows.last; ++row) {
      const int64_t input_line = image * height.input + top + row * height.stride;
      const int64_t output_line = image * height.output + row;
      const int64_t line = side == Side::input ? input_line : output_line;
      if (line < range.first || line >= range.last) {
        continue;
      }
      for (int64_t column = columns.first; column < columns.last; ++column, ++count) {
        inputs[count] = (input_line * width.input + left + column * width.stride) * input_stride;
        outputs[count] = (output_line * width.output + column) * output_stride;
      }
    }
  }
  return count;
}

std::optional<int64_t> Layer::covering_tap(Side side) const {
  for (int64_t tap = 0; tap < taps(); ++tap) {
    if (reached_outputs(height, tap / width.kernel).size() * batch == lines(side) &&
        reached_outputs(width, tap % width.kernel).size() == line_pixels(side)) {
      return tap;
    }
  }
  return std::nullopt;
}

PaddedInput::PaddedInput(const Layer& narrow) : original(narrow), layer(narrow) {
  for (ops::WindowAxis* axis : {&layer.height, &layer.width}) {
    axis->input = std::max(axis->pad_before + axis->input,
                           (axis->output - 1) * axis->stride + axis->extent());
    axis->pad_before = 0;
  }
  for (int64_t tap = 0; tap < layer.taps(); ++tap) {
    const int64_t pixel = layer.height.source(0, tap / layer.width.kernel) * layer.width.input +
                          layer.width.source(0, tap % layer.width.kernel);
    for (int64_t channel = 0; channel < layer.channels; ++channel) {
      window_offsets.push_back(pixel * layer.channels + channel);
    }
  }
}

size_t PaddedInput::bytes() const {
  return TensorType{DType::float32,
                    {layer.batch, layer.height.input, layer.width.input, layer.channels}}
      .byte_size();
}

const float* PaddedInput::stage(const Buffers& buffers, const float* image) const {
  const int64_t length = layer.width.input * layer.channels;
  const int64_t taken = original.width.input * layer.channels;
  const int64_t lines = layer.lines(Layer::Side::input);
  for_ranges(*buffers.pool, lines, copy_cycles * static_cast<double>(lines * length),
             [&](Range range) {
               for (int64_t line = range.first; line < range.last; ++line) {
                 float* target = buffers.shared_scratch() + line * length;
                 std::fill_n(target, length, 0.0F);
                 const int64_t row = line % layer.height.input - original.height.pad_before;
                 if (row >= 0 && row < original.height.input) {
                   const int64_t source = line / layer.height.input * original.height.input + row;
                   std::copy_n(image + source * taken, taken,
                               target + original.width.pad_before * layer.channels);
                 }
               }
             });
  return buffers.shared_scratch();
}

std::vector<Range> cut_into_panels(int64_t columns, const Simd& simd, int64_t parts) {
  const int64_t vectors = divide_up(columns, simd.lanes);
  const int64_t fewest = divide_up(columns, simd.panel_columns);
  const int64_t even = round_up(fewest, parts);
  const bool is_wide_enough = 4 * vectors * simd.lanes >= 3 * even * simd.panel_columns;
  std::vector<Range> panels(is_wide_enough ? even : fewest);
  for (int64_t index = 0; index < std::ssize(panels); ++index) {
    const Range part = part_of(vectors, std::ssize(panels), index);
    panels[index] = {part.first * simd.lanes, std::min(part.last * simd.lanes, columns)};
  }
  return panels;
}

Shape multiples(int64_t count, int64_t step) {
  Shape values(count);
  for (int64_t index = 0; index < count; ++index) {
    values[index] = index * step;
  }
  return values;
}

}  // namespace runoff::engine::cpu
