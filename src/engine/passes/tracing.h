// Lets a kernel read and write through the operations around it that only move elements.
#pragma once

#include <functional>

#include "engine/passes/links.h"
#include "engine/strided.h"

namespace runoff::engine {

// How a kernel wants to see a value: broadcast to `shape`, as a stack of items of `rank` axes.
struct Wish {
  Shape shape;
  size_t rank = 2;
  // An axis of the item along which the elements must be neighbours.
  std::optional<size_t> dense_axis;
  // Whether the kernel can multiply the elements by a number.
  bool scales = false;
};

struct Reading {
  ValueId source = no_value;
  Stack stack;
  float factor = 1;
};

// From the earliest value that serves.
std::optional<Reading> trace_source(const Links& links, ValueId id, const Wish& wish);
// For a wish without a dense axis, which the value itself always serves.
Reading trace_any(const Links& links, ValueId id, const Wish& wish);

struct Writing {
  // The one whose output is written. The kernel takes its place.
  Operation* last = nullptr;
  Stack stack;
};

// To the latest value that serves, of those that hold the operation's results in another order.
// The wish's shape must have as many elements as they.
std::optional<Writing> trace_target(const Links& links, Operation& operation, const Wish& wish);

// Makes the operation one that only this fast kernel runs.
void take_over(Operation& operation, const Node* node, Ids inputs, const FastKernel& kernel,
               std::any details);

}  // namespace runoff::engine
