// Operators that copy a tensor, and change the elements which indices name.
#include "engine/ops/addressing.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

enum class Merge { none, add, mul, max, min };

template <class T>
T merged(Merge merge, T old, T update) {
  if (merge == Merge::max || merge == Merge::min) {
    return more_extreme(old, update, merge == Merge::max);
  }
  const auto left = convert<Sum<T>>(old);
  const auto right = convert<Sum<T>>(update);
  return convert<T>(merge == Merge::add ? left + right : left * right);
}

Kernel scatter_merging(const Addressing& runs, const TensorType& type, Merge merge) {
  return for_number(type.dtype, [&]<class T>(T) {
    return [runs, merge, count = element_count(type.shape)](const Buffers& buffers) {
      T* output = buffers.output<T>();
      std::copy_n(buffers.input<T>(0), count, output);
      runs.each(buffers, [&](int64_t run, int64_t first) {
        const T* updates = buffers.input<T>(2) + run * runs.run_length();
        for (int64_t at = 0; at < runs.run_length(); ++at) {
          output[first + at] = merged(merge, output[first + at], updates[at]);
        }
      });
    };
  });
}

template <Addressing (*address)(const Call&)>
Binding scatter_runs(const Call& call) {
  const Addressing runs = address(call);
  const DType dtype = call.dtype(0);
  if (call.type(2) != TensorType{dtype, runs.shape()}) {
    throw InputError("the updates must be {}, not {}", TensorType{dtype, runs.shape()}.describe(),
                     call.type(2).describe());
  }
  const auto merge =
      static_cast<Merge>(call.choice("reduction", {"none", "add", "mul", "max", "min"}));
  const size_t total_bytes = call.type(0).byte_size();
  if (merge == Merge::none) {
    return {{call.type(0)}, [runs, total_bytes, size = dtype_size(dtype)](const Buffers& buffers) {
              std::copy_n(buffers.inputs[0], total_bytes, buffers.outputs[0]);
              const size_t bytes = runs.run_length() * size;
              runs.each(buffers, [&](int64_t run, int64_t first) {
                std::copy_n(buffers.inputs[2] + run * bytes, bytes,
                            buffers.outputs[0] + first * size);
              });
            }};
  }
  return {{call.type(0)}, scatter_merging(runs, call.type(0), merge)};
}

Binding tensor_scatter(const Call& call) {
  const Shape& cache = call.shape(0);
  const size_t axis = resolve_axis(call.integer("axis", -2), cache.size());
  call.require_rank(1, cache.size());
  Shape update = cache;
  update[axis] = std::min(call.shape(1)[axis], cache[axis]);
  if (axis == 0 || call.type(1) != TensorType{call.dtype(0), update}) {
    throw InputError("{} cannot be written into {} along axis {}", call.type(1).describe(),
                     call.type(0).describe(), axis);
  }
  std::optional<Indices> starts;
  if (call.has(2)) {
    call.require_shape(2, {cache[0]});
    starts.emplace(call, 2);
  }
  const bool wraps = call.choice("mode", {"linear", "circular"}) == 1;
  const AxisSplit whole = split_at(cache, axis);
  const size_t bytes = whole.inner * dtype_size(call.dtype(0));
  return {{call.type(0)}, [=, length = update[axis], batch = cache[0]](const Buffers& buffers) {
            std::copy_n(buffers.inputs[0], whole.outer * whole.size * bytes, buffers.outputs[0]);
            for (int64_t block = 0; block < whole.outer; ++block) {
              const int64_t start = starts ? starts->at(buffers, block / (whole.outer / batch)) : 0;
              if (start < 0 || (!wraps && start > whole.size - length)) {
                throw InputError("{} rows from {} on do not fit {}", length, start, whole.size);
              }
              for (int64_t step = 0; step < length; ++step) {
                const int64_t row = block * whole.size + (start % whole.size + step) % whole.size;
                std::copy_n(buffers.inputs[1] + (block * length + step) * bytes, bytes,
                            buffers.outputs[0] + row * bytes);
              }
            }
          }};
}

}  // namespace

Operators scattering_operators() {
  return {
      {"Scatter", 9, 3, scatter_runs<Addressing::along_axis>},
      {"ScatterElements",
       11,
       3,
       scatter_runs<Addressing::along_axis>,
       {.refuses = "reduction mean"}},
      {"ScatterND", 11, 3, scatter_runs<Addressing::by_tuples>, {.refuses = "reduction mean"}},
      {"TensorScatter", 24, 3, tensor_scatter},
  };
}

}  // namespace runoff::engine::ops
