// Operators that only move elements, of any type.
#include <bit>

#include "engine/cuda/routines.h"
#include "engine/ops/axes.h"
#include "engine/ops/indexing.h"
#include "engine/ops/padding.h"

namespace runoff::engine::cuda {
namespace {

// Part of an input or an output.
struct Region {
  size_t slot;
  Shape strides;
  int64_t first = 0;
};

Mover mover_of(const Call& call) {
  return {static_cast<uint32_t>(dtype_size(call.output().type.dtype))};
}

Routine copying(const Call& call, const Shape& shape, const Region& from, const Region& to) {
  Copy arguments{.count = count_of(shape), .mover = mover_of(call)};
  if (!set_walk(arguments.walk, axes_of(shape, {from.strides, to.strides}),
                {from.first, to.first})) {
    return {};
  }
  return launching("copy", arguments,
                   [source = from.slot, target = to.slot](Copy& bound, const Buffers& buffers) {
                     bound.mover.source = in<std::byte>(buffers, source);
                     bound.mover.target = out<std::byte>(buffers, target);
                   });
}

// Of an output of floats.
Routine filling(const Call& call, float value) {
  Copy arguments{
      .count = count_of(call.output().type.shape),
      .mover = {.element_bytes = sizeof(float), .filler = std::bit_cast<uint32_t>(value)}};
  set_walk(arguments.walk, {{arguments.count, {0, 1}}});
  return launching("fill", arguments, [](Copy& bound, const Buffers& buffers) {
    bound.mover.target = out<std::byte>(buffers);
  });
}

void connect_positions(Positions& positions, const Buffers& buffers) {
  positions.values = in<std::byte>(buffers, 1);
  positions.fault = buffers.queue->fault();
}

}  // namespace

Routine select(const Call& call, Gpu& /*gpu*/) {
  const ops::Selection selection = ops::selection_of(call, strides_of(call.shape(0)));
  return copying(call, selection.shape, {0, selection.strides, selection.first},
                 {0, strides_of(selection.shape)});
}

Routine join(const Call& call, Gpu& /*gpu*/) {
  const bool joins = call.operation().is("Concat");
  const Shape& whole = joins ? call.output().type.shape : call.shape(0);
  const size_t axis = ops::resolve_axis(call.integer("axis", 0), whole.size());
  Region in_whole{0, strides_of(whole)};
  std::vector<Routine> copies;
  for (size_t slot = 0; slot < (joins ? call.input_count() : call.output_count()); ++slot) {
    const Shape& shape = joins ? call.shape(slot) : call.output(slot).type.shape;
    const Region in_part{slot, strides_of(shape)};
    copies.push_back(copying(call, shape, joins ? in_part : in_whole, joins ? in_whole : in_part));
    in_whole.first += shape[axis] * in_whole.strides[axis];
  }
  return in_turn(std::move(copies), "copy");
}

Routine pad(const Call& call, Gpu& /*gpu*/) {
  const ops::Padding padding = ops::padding_of(call);
  if (call.dtype(0) != DType::float32 || padding.mode != ops::Padding::Mode::constant ||
      !padding.value) {
    return {};
  }
  Region from{0, strides_of(call.shape(0))};
  Region to{0, strides_of(call.output().type.shape)};
  Shape kept = call.shape(0);
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    const int64_t cut = std::max<int64_t>(-padding.before[axis], 0);
    kept[axis] = std::max<int64_t>(kept[axis] - cut + std::min<int64_t>(padding.after[axis], 0), 0);
    from.first += cut * from.strides[axis];
    to.first += (padding.before[axis] + cut) * to.strides[axis];
  }
  return in_turn({filling(call, *padding.value), copying(call, kept, from, to)}, "copy");
}

Routine gather(const Call& call, Gpu& /*gpu*/) {
  const Shape& table = call.shape(0);
  const bool by_tuples = call.operation().is("GatherND");
  const size_t first = by_tuples ? 0 : ops::resolve_axis(call.integer("axis", 0), table.size());
  const int64_t axes = by_tuples ? call.shape(1).back() : 1;
  if (axes > Gather::most_axes || call.integer("batch_dims", 0) != 0) {
    return {};
  }
  Gather arguments{.count = count_of(call.output().type.shape),
                   .mover = mover_of(call),
                   .positions = {.is_wide = call.dtype(1) == DType::int64},
                   .length = Divisor::of(ops::span_of(table, first + axes, table.size())),
                   .rows = Divisor::of(element_count(call.shape(1)) / axes),
                   .axes = static_cast<int>(axes)};
  std::copy_n(&table[first], axes, arguments.sizes);
  return launching("gather", arguments, [](Gather& bound, const Buffers& buffers) {
    bound.mover.source = in<std::byte>(buffers, 0);
    bound.mover.target = out<std::byte>(buffers);
    connect_positions(bound.positions, buffers);
  });
}

Routine add_rows(const Call& call, Gpu& /*gpu*/) {
  const ops::AxisSplit rows = ops::split_at(call.shape(0), call.integer("axis", 0));
  const AddRows arguments{.count = static_cast<uint32_t>(rows.outer * rows.inner),
                          .length = Divisor::of(rows.inner),
                          .rows = static_cast<uint32_t>(rows.size),
                          .size = static_cast<uint32_t>(call.integer("size", 0)),
                          .positions = {.is_wide = call.dtype(1) == DType::int64}};
  const auto connect = [](AddRows& bound, const Buffers& buffers) {
    bound.input = in(buffers, 0);
    bound.output = out(buffers);
    connect_positions(bound.positions, buffers);
  };
  return in_turn({filling(call, 0), launching("", arguments, connect)}, "add rows");
}

}  // namespace runoff::engine::cuda
