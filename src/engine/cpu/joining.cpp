// Concat and Split: copies between a whole and its parts, row by row.
#include "engine/cpu/kernels.h"
#include "engine/cpu/split.h"
#include "engine/ops/axes.h"

namespace runoff::engine::cpu {
namespace {

// Rows of floats in an operand.
struct Rows {
  size_t slot;
  int64_t offset;
  int64_t stride;
};

struct Copy {
  Rows from, to;
  int64_t length;
};

size_t axis_of(const Call& call) {
  return ops::resolve_axis(call.integer("axis", 0), call.shape(0).size());
}

Layouts layouts(const Call& call) {
  bool channels_last = false;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    channels_last |= call.has(slot) && call.input(slot).layout == Layout::channels_last;
  }
  if (!channels_last || axis_of(call) != 1) {
    return {};
  }
  const size_t images = call.operation().is("Concat") ? call.input_count() : 1;
  return {std::vector(images, Layout::channels_last), Layout::channels_last};
}

Routine prepare(const Call& call, const Target& /*target*/) {
  const bool joins = call.operation().is("Concat");
  const size_t axis = axis_of(call);
  const bool by_pixel = call.output().layout == Layout::channels_last;
  const Value& whole = joins ? call.output() : call.input(0);
  const auto length_of = [&](const Value& value) {
    const Shape& shape = value.type.shape;
    return by_pixel ? shape[1] : ops::span_of(shape, axis, shape.size());
  };
  const auto stride_of = [&](const Value& value) {
    return by_pixel ? value.pixel_stride() : length_of(value);
  };
  std::vector<Copy> copies;
  int64_t offset = 0;
  for (size_t slot = 0; slot < (joins ? call.input_count() : call.output_count()); ++slot) {
    const Value& part = joins ? call.input(slot) : call.output(slot);
    const Rows in_whole{0, offset, stride_of(whole)};
    const Rows in_part{slot, 0, stride_of(part)};
    copies.push_back({joins ? in_part : in_whole, joins ? in_whole : in_part, length_of(part)});
    offset += length_of(part);
  }
  const int64_t rows = element_count(whole.type.shape) / length_of(whole);
  const double cycles = copy_cycles * static_cast<double>(rows * offset);
  const Kernel kernel = [copies, rows, cycles](const Buffers& buffers) {
    for_ranges(*buffers.pool, rows, cycles, [&](Range range) {
      for (int64_t row = range.first; row < range.last; ++row) {
        for (const auto& [from, to, length] : copies) {
          std::copy_n(buffers.input<float>(from.slot) + from.offset + row * from.stride, length,
                      buffers.output<float>(to.slot) + to.offset + row * to.stride);
        }
      }
    });
  };
  return {kernel, "copy"};
}

bool accepts(const Call& /*call*/) {
  return true;
}

}  // namespace

const FastKernel joining{accepts, layouts, prepare};

}  // namespace runoff::engine::cpu
