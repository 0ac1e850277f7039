// A copy of floats between any two arrangements in memory.
#pragma once

#include "engine/cpu/loops.h"
#include "engine/cpu/simd.h"

namespace runoff::engine::cpu {

class Copy {
 public:
  // The element at index i is at first + sum(i[axis] * strides[axis]).
  struct Side {
    Shape strides;
    int64_t first = 0;
  };

  // The shape must not be empty.
  Copy(const Shape& shape, const Side& from, const Side& to, const Simd& simd)
      : loops_(shape, {to.strides, from.strides}), from_(from.first), to_(to.first), simd_(simd) {}

  void operator()(const float* source, float* target, ThreadPool& pool) const;

 private:
  Loops loops_;
  int64_t from_;
  int64_t to_;
  const Simd& simd_;
};

}  // namespace runoff::engine::cpu
