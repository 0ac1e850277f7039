// From an operation to the launches that compute it. All tensors have the standard layout.
#pragma once

#include "engine/cuda/gpu.h"

namespace runoff::engine::cuda {

// Its operation has the fast kernel, the details and the fusions that the CPU's passes gave it. A
// routine without a kernel leaves it to the host.
using Writer = Routine(const Call& call, Gpu& gpu);

// products.cpp
Writer convolve, convolve_transposed, correlate, multiply;
// elementwise.cpp
Writer map;
// movement.cpp
Writer select, join, pad, gather, add_rows;
// lines.cpp
Writer reduce, soften, normalize, normalize_batch, batch_gradient, squared_norm, loss;
// windows.cpp
Writer pool, unpool, resize;
// learning.cpp
Writer draw_batch, augment, drop_mask, advance, update;

// Gives every operation its routine on the GPU, or else one that takes it to the host and back.
void move_to_gpu(Program& program);

// An index's digit, and its stride in each array.
struct Axis {
  int64_t size;
  std::array<int64_t, 3> strides;
};
// The most significant first.
using Axes = std::vector<Axis>;

// Without those of size 1, and with those that run on in each array made one.
Axes merged(const Axes& axes);
Axes axes_of(const Shape& shape, const std::vector<Shape>& strides);

// False if they are too many.
template <int Digits, int Ways>
bool set_walk(Walk<Digits, Ways>& walk, const Axes& axes,
              const std::array<int64_t, 3>& first = {}) {
  const Axes few = merged(axes);
  walk.rank = static_cast<int>(few.size());
  for (int way = 0; way < Ways && walk.rank <= Digits; ++way) {
    walk.first.of[way] = static_cast<uint32_t>(first[way]);
    for (int place = 0; place < walk.rank; ++place) {
      walk.sizes[place] = Divisor::of(few.rbegin()[place].size);
      walk.strides[place][way] = static_cast<uint32_t>(few.rbegin()[place].strides[way]);
    }
  }
  return walk.rank <= Digits;
}

template <class T = float>
Global<const T> in(const Buffers& buffers, size_t slot) {
  return {buffers.input<T>(slot)};
}
template <class T = float>
Global<T> out(const Buffers& buffers, size_t slot = 0) {
  return {buffers.output<T>(slot)};
}
template <class T = float>
Global<T> changed(const Buffers& buffers, size_t slot) {
  return {buffers.state<T>(slot)};
}

inline uint32_t count_of(const Shape& shape) {
  return static_cast<uint32_t>(element_count(shape));
}

// One launch. connect(arguments, buffers) puts in the addresses.
template <class Arguments, class Connect>
Routine launching(std::string method, const Arguments& arguments, Connect connect) {
  const Kernel kernel = [=](const Buffers& buffers) {
    Arguments bound = arguments;
    connect(bound, buffers);
    if constexpr (requires { bound.lines; }) {
      buffers.queue->launch(bound, divide_up(bound.lines.count, block_threads / bound.lines.lanes));
    } else {
      buffers.queue->launch_for_each(bound);
    }
  };
  return {kernel, std::move(method)};
}

// Several, in order.
Routine in_turn(std::vector<Routine> routines, std::string method);

}  // namespace runoff::engine::cuda
