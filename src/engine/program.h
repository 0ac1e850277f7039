// The graph as the passes see it: values by number, and operations in an order that can be run.
#pragma once

#include <any>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/activation.h"
#include "engine/kernel.h"
#include "graph/graph.h"

namespace runoff::engine {

struct Operator;
struct FastKernel;
struct Subgraph;

using ValueId = int32_t;
inline constexpr ValueId no_value = -1;
using Ids = std::vector<ValueId>;

// The order of a value's elements in memory: channels_last moves axis 1 to the end. The value's
// shape always stays in the model's order.
enum class Layout { standard, channels_last };

// Whether both layouts put the elements of this shape in the same order.
bool layouts_agree(const Shape& shape);
// The sizes of the axes in the order in which they lie in memory.
Shape stored_shape(Shape shape, Layout layout);

// Constants are shared between plans, and their addresses identify packed weights.
using Constant = std::shared_ptr<const StoredTensor>;

// Where a channels-last value lies in the memory of another.
struct Nest {
  ValueId whole;
  int64_t first_channel;
  int64_t pixel_stride;
};

struct Value {
  TensorType type;  // Undefined until inferred.
  Layout layout = Layout::standard;
  Constant constant;  // Holds the elements; the shape that counts is the one in `type`.
  std::optional<Nest> nest;
  // For a constant, how many folded operations each load has to run.
  int deferred = 0;
  // The node that computes it, for profiles.
  const Node* source = nullptr;
  // Whether a Relu makes it, so that it has many zeros.
  bool is_rectified = false;

  static Value of(const StoredTensor& stored);
  static Value of(const Tensor& tensor);
  // The elements of a constant.
  Tensor load() const;
  // For a channels-last value, the elements from one pixel to the next. Fast kernels ask this and
  // never assume that it is the number of channels.
  int64_t pixel_stride() const { return nest ? nest->pixel_stride : type.shape[1]; }
  // For each axis, the elements from one index to the next.
  Shape strides() const;
  // Whether it shares the memory of the other's channels from this one on.
  bool lies_in(const Value& other, int64_t channel) const {
    return nest && other.nest && nest->whole == other.nest->whole &&
           nest->first_channel == other.nest->first_channel + channel;
  }
};

// What fusion has moved into an operation, whose output is now
//   activation(result * scale + shift + residual).
struct Fused {
  // One value for each channel. Empty means none.
  std::vector<float> scale;
  std::vector<float> shift;
  Activation activation;
  // Moves the residual behind the activation, which must be one that takes its own pass.
  bool residual_comes_last = false;

  // The rest is for a Conv. It reads each pixel of its input as 2x2 pixels.
  bool doubles_input = false;
  // Its input has only some of the channels that its weights have, from this one on.
  int64_t first_channel = 0;
};

// Where fusion puts the residual among an operation's inputs, after those of the operator.
inline constexpr size_t residual_slot = 3;

struct Operation {
  // Null for an operation that a pass made, whose node is the one that it serves.
  const Operator* definition = nullptr;
  const Node* node = nullptr;
  std::vector<ValueId> inputs;  // no_value marks an omitted one.
  std::vector<ValueId> outputs;
  // The reference kernel, once the types are known. A view has none.
  Kernel kernel;
  // Replaces the reference kernel if set. Only these have anything fused.
  const FastKernel* fast = nullptr;
  Fused fused;
  // Whether it is a Conv with so little of the work that its speed hardly matters.
  bool is_minor = false;
  // For an operation that stands for several, those.
  std::vector<Operation> stages;
  int64_t opset = 0;
  // What the reference kernel needs as Buffers::shared_memory.
  size_t scratch_bytes = 0;
  // Of an If, a Loop or their kin.
  std::vector<std::shared_ptr<const Subgraph>> bodies;
  // For an operation that a pass made, what its fast kernel needs to know.
  std::any details;

  ValueId input(size_t slot) const { return slot < inputs.size() ? inputs[slot] : no_value; }
  bool is(std::string_view op_type) const;
  bool is_view() const { return !kernel && fast == nullptr; }
};

struct Program {
  // Adding one moves no other.
  std::deque<Value> values;
  std::vector<Operation> operations;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  // Those that passes made in place of the model's.
  std::vector<std::shared_ptr<const Node>> made_nodes;

  ValueId add(Value value);
  // For each value, how many operands and graph outputs name it.
  std::vector<int64_t> count_uses() const;
  // A node of the program's own, which messages and profiles take for the original.
  const Node* make_node(const Node& original, Attributes attributes);
};

struct Subgraph {
  std::string attribute;
  const Graph* graph = nullptr;
  // Its inputs are the graph's own, and then the outer values that it reads.
  Program program;
  // Where those begin among the inputs of the operation.
  size_t first_capture = 0;
};

// The node's name and then the message, unless that names many inner nodes already.
std::string blame(const Node& node, std::string_view message);

// Calls `work`, and puts the node's name before the message of what it throws.
template <class Work>
auto blaming(const Node& node, Work&& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}", blame(node, error.what()));
  } catch (const UnsupportedError& error) {
    throw UnsupportedError("{}", blame(node, error.what()));
  }
}

}  // namespace runoff::engine
