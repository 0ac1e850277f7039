// Copy, and the kernels that consist of copies: the change of layout, Transpose, Slice, Expand,
// Concat, Split and Pad.
#include "engine/cpu/copy.h"

#include "engine/cpu/kernels.h"
#include "engine/ops/axes.h"
#include "engine/ops/indexing.h"
#include "engine/ops/padding.h"

namespace runoff::engine::cpu {

void Copy::operator()(const float* source, float* target, ThreadPool& pool) const {
  const Loops::Offsets across = loops_.columns().strides;
  const Loops::Offsets down = loops_.rows().strides;
  loops_.each(pool, [&](const Loops::Part& part) {
    const float* from = source + from_ + part.offsets[1];
    const Area area{target + to_ + part.offsets[0], down[0], part.rows, part.columns};
    if (loops_.transposes()) {
      simd_.transpose(from, across[1], area);
    } else if (across[0] == 1 && (across[1] == 0 || across[1] == 1)) {
      simd_.copy({from, down[1], across[1] == 0}, area);
    } else {
      for (int64_t row = 0; row < area.rows; ++row) {
        for (int64_t column = 0; column < area.columns; ++column) {
          area.data[row * down[0] + column * across[0]] = from[row * down[1] + column * across[1]];
        }
      }
    }
  });
}

namespace {

struct Transfer {
  Copy copy;
  size_t input = 0;
  size_t output = 0;
  // If set, the source in place of the input.
  std::optional<float> constant;
};

// With nothing to copy, there is no step.
Routine routine_of(const std::vector<Transfer>& transfers, const char* method = "copy") {
  if (transfers.empty()) {
    return {};
  }
  const Kernel kernel = [transfers](const Buffers& buffers) {
    for (const auto& [copy, input, output, constant] : transfers) {
      copy(constant ? &*constant : buffers.input<float>(input), buffers.output<float>(output),
           *buffers.pool);
    }
  };
  return {kernel, method};
}

// A copy reads any layout. It makes images channels-last if it gets one so.
Layouts layouts(const Call& call) {
  Layouts wanted;
  for (size_t slot = 0; slot < call.input_count(); ++slot) {
    wanted.inputs.push_back(call.has(slot) ? call.input(slot).layout : Layout::standard);
  }
  const bool keeps_axes =
      !call.operation().is("Transpose") && call.shape(0).size() == call.output().type.shape.size();
  if (keeps_axes && std::ranges::count(wanted.inputs, Layout::channels_last) > 0) {
    wanted.output = Layout::channels_last;
  }
  return wanted;
}

Routine prepare_layout_change(const Call& call, const Target& target) {
  const Copy copy(call.shape(0), {call.input(0).strides()}, {call.output().strides()}, target.simd);
  return routine_of({{copy}}, "layout");
}

Routine prepare_selection(const Call& call, const Target& target) {
  const Value& input = call.input(0);
  const auto [shape, strides, first] = ops::selection_of(call, input.strides());
  if (call.output().lies_in(input, first)) {
    return {};
  }
  return routine_of({{Copy(shape, {strides, first}, {call.output().strides()}, target.simd)}});
}

Routine prepare_joining(const Call& call, const Target& target) {
  const bool joins = call.operation().is("Concat");
  const Value& whole = joins ? call.output() : call.input(0);
  const size_t axis = ops::resolve_axis(call.integer("axis", 0), whole.type.shape.size());
  std::vector<Transfer> transfers;
  Copy::Side in_whole{whole.strides()};
  for (size_t slot = 0; slot < (joins ? call.input_count() : call.output_count()); ++slot) {
    const Value& part = joins ? call.input(slot) : call.output(slot);
    const Shape& shape = part.type.shape;
    if (axis != 1 || !part.lies_in(whole, in_whole.first)) {
      const Copy::Side in_part{part.strides()};
      transfers.push_back(joins ? Transfer{Copy(shape, in_part, in_whole, target.simd), slot}
                                : Transfer{Copy(shape, in_whole, in_part, target.simd), 0, slot});
    }
    in_whole.first += shape[axis] * in_whole.strides[axis];
  }
  return routine_of(transfers);
}

// Each margin must be one run of the input, forwards or backwards.
bool accepts_pad(const Call& call) {
  const ops::Padding padding = ops::padding_of(call);
  const Shape& shape = call.shape(0);
  const bool repeats =
      padding.mode == ops::Padding::Mode::constant || padding.mode == ops::Padding::Mode::edge;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [least, most] = std::minmax(padding.before[axis], padding.after[axis]);
    if (least < 0 || (!repeats && most >= shape[axis])) {
      return false;
    }
  }
  // Each axis triples the number of blocks.
  constexpr size_t most_axes = 5;
  return padding.value && shape.size() <= most_axes;
}

// A stretch of one axis of a Pad's output, and the positions in the input that it repeats.
struct Stretch {
  int64_t size;
  int64_t target;
  int64_t source;
  int64_t step;
};

// The input itself comes first.
std::array<Stretch, 3> stretches(const ops::Padding& padding, size_t axis, int64_t size) {
  const int64_t before = padding.before[axis];
  const int64_t after = padding.after[axis];
  const Stretch middle{size, before, 0, 1};
  switch (padding.mode) {
    case ops::Padding::Mode::reflect:
      return {middle, {before, 0, before, -1}, {after, before + size, size - 2, -1}};
    case ops::Padding::Mode::wrap:
      return {middle, {before, 0, size - before, 1}, {after, before + size, 0, 1}};
    default:
      return {middle, {before, 0, 0, 0}, {after, before + size, size - 1, 0}};
  }
}

Routine prepare_pad(const Call& call, const Target& target) {
  const ops::Padding padding = ops::padding_of(call);
  const Shape& input = call.shape(0);
  std::vector<Transfer> transfers;
  const int64_t blocks = element_count(Shape(input.size(), 3));
  for (int64_t block = 0; block < blocks; ++block) {
    Shape shape;
    Copy::Side from{call.input(0).strides()};
    Copy::Side to{call.output().strides()};
    int64_t digits = block;
    for (size_t axis = 0; axis < input.size(); ++axis, digits /= 3) {
      const Stretch stretch = stretches(padding, axis, input[axis])[digits % 3];
      shape.push_back(stretch.size);
      to.first += stretch.target * to.strides[axis];
      from.first += stretch.source * from.strides[axis];
      from.strides[axis] *= stretch.step;
    }
    if (element_count(shape) == 0) {
      continue;
    }
    const bool fills = block > 0 && padding.mode == ops::Padding::Mode::constant;
    const Copy copy(shape, fills ? Copy::Side{Shape(input.size())} : from, to, target.simd);
    transfers.push_back({.copy = copy, .constant = fills ? padding.value : std::nullopt});
  }
  return routine_of(transfers);
}

}  // namespace

const FastKernel selection{accepts_all, layouts, prepare_selection};
const FastKernel joining{accepts_all, layouts, prepare_joining};
const FastKernel pad{accepts_pad, layouts, prepare_pad};

}  // namespace runoff::engine::cpu

// Only the layout pass makes such operations, after the other questions have been settled.
const runoff::engine::FastKernel runoff::engine::layout_change{.prepare =
                                                                   cpu::prepare_layout_change};
