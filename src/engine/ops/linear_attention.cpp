// LinearAttention: a matrix for each head that every token updates and reads.
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

enum LinearSlot : size_t { query_slot, key_slot, content_slot, state_slot, decay_slot, rate_slot };

struct LinearRecurrence {
  int64_t batch, length;
  int64_t query_heads, key_heads, heads, output_heads;
  int64_t key_size, value_size;
  // The values of a token in the decay and in the rate.
  int64_t decays, rates;
  double scale;

  // `token` counts on through the batch.
  template <class T>
  void update(const Buffers& buffers, int64_t token, int64_t head, T* state) const {
    const T* key =
        buffers.input<T>(key_slot) + (token * key_heads + head / (heads / key_heads)) * key_size;
    for (int64_t row = 0; row < key_size && decays > 0; ++row) {
      const T factor = std::exp(buffers.input<T>(
          decay_slot)[token * decays + (decays == heads ? head : head * key_size + row)]);
      std::for_each(state + row * value_size, state + (row + 1) * value_size,
                    [&](T& value) { value *= factor; });
    }
    for (int64_t column = 0; column < value_size; ++column) {
      double change = buffers.input<T>(content_slot)[(token * heads + head) * value_size + column];
      if (rates > 0) {
        change = buffers.input<T>(rate_slot)[token * rates + head % rates] *
                 (change - recall(key, state + column));
      }
      for (int64_t row = 0; row < key_size; ++row) {
        state[row * value_size + column] += static_cast<T>(key[row] * change);
      }
    }
  }

  template <class T>
  double recall(const T* probe, const T* column) const {
    double sum = 0;
    for (int64_t row = 0; row < key_size; ++row) {
      sum += static_cast<double>(probe[row]) * column[row * value_size];
    }
    return sum;
  }

  template <class T>
  void run(const Buffers& buffers) const {
    const int64_t size = key_size * value_size;
    const int64_t readers = output_heads / heads;
    std::copy_n(buffers.input<T>(state_slot), batch * heads * size, buffers.output<T>(1));
    for (int64_t index = 0; index < batch * length * heads; ++index) {
      const int64_t token = index / heads;
      const int64_t head = index % heads;
      T* state = buffers.output<T>(1) + (token / length * heads + head) * size;
      update(buffers, token, head, state);
      for (int64_t reader = head * readers; reader < (head + 1) * readers; ++reader) {
        const T* query = buffers.input<T>(query_slot) +
                         (token * query_heads + reader / (output_heads / query_heads)) * key_size;
        for (int64_t column = 0; column < value_size; ++column) {
          buffers.output<T>()[(token * output_heads + reader) * value_size + column] =
              static_cast<T>(scale * recall(query, state + column));
        }
      }
      if (buffers.outputs.size() > 2) {
        std::copy_n(state, size, buffers.output<T>(2) + index * size);
      }
    }
  }
};

LinearRecurrence read_recurrence(const Call& call) {
  call.require_rank(query_slot, 3);
  call.require_rank(content_slot, 3);
  const Shape& query = call.shape(query_slot);
  LinearRecurrence job{query[0], query[1], call.count("q_num_heads"), call.count("kv_num_heads")};
  job.heads = call.flag("v_num_heads") ? call.count("v_num_heads") : job.key_heads;
  job.output_heads = std::max(job.heads, job.query_heads);
  job.key_size = query[2] / job.query_heads;
  job.value_size = call.shape(content_slot)[2] / job.heads;
  if (job.heads % job.key_heads != 0 || job.output_heads % job.heads != 0 ||
      job.output_heads % job.query_heads != 0 || job.key_size * job.query_heads != query[2] ||
      job.key_size == 0) {
    throw InputError("the numbers of heads do not fit each other or the inputs");
  }
  const auto width = [&](size_t slot, bool is_needed, int64_t one, int64_t other) -> int64_t {
    if (!is_needed) {
      return 0;
    }
    call.require_rank(slot, 3);
    call.require_shape(slot, {job.batch, job.length, call.shape(slot)[2] == other ? other : one});
    return call.shape(slot)[2];
  };
  width(key_slot, true, job.key_heads * job.key_size, -1);
  width(content_slot, true, job.heads * job.value_size, -1);
  enum { gated_delta, gated, delta, linear };
  const size_t rule = call.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  job.decays = width(decay_slot, rule == gated_delta || rule == gated, job.heads,
                     element_count({job.heads, job.key_size}));
  job.rates = width(rate_slot, rule == gated_delta || rule == delta, job.heads, 1);
  job.scale = call.real("scale", 0) == 0 ? 1 / std::sqrt(job.key_size) : call.real("scale", 0);
  return job;
}

Binding linear_recurrence(const Call& call) {
  const LinearRecurrence job = read_recurrence(call);
  call.require_shape(state_slot, {job.batch, job.heads, job.key_size, job.value_size});
  const DType dtype = call.common_dtype();
  Binding binding{
      {{dtype, {job.batch, job.length, element_count({job.output_heads, job.value_size})}},
       call.type(state_slot)},
      for_floating(dtype,
                   [&]<class T>(T) { return std::bind_front(&LinearRecurrence::run<T>, job); })};
  if (call.output_count() > 2) {
    binding.outputs.push_back(
        {dtype, {job.batch, job.length, job.heads, job.key_size, job.value_size}});
  }
  return binding;
}

// The state may have another type than the tokens.
Ids linear_attention(const Call& call, Builder& builder) {
  const LinearRecurrence job = read_recurrence(call);
  Ids inputs = call.operation().inputs;
  inputs.resize(rate_slot + 1, no_value);
  if (!call.has(state_slot)) {
    inputs[state_slot] =
        builder.filled({job.batch, job.heads, job.key_size, job.value_size}, 0, call.dtype(0));
  }
  const DType state_type = builder.type(inputs[state_slot]).dtype;
  for (ValueId& input : inputs) {
    input = input == no_value ? no_value : builder.widened(input);
  }
  Ids outputs = builder.emit_many("LinearRecurrence", inputs, call.node().attributes,
                                  std::min<size_t>(call.output_count(), 3));
  for (size_t slot = 0; slot < outputs.size(); ++slot) {
    outputs[slot] = builder.narrowed(outputs[slot], slot == 0 ? call.dtype(0) : state_type);
  }
  return outputs;
}

}  // namespace

Operators linear_attention_operators() {
  return {
      {"LinearAttention", 27, 6, linear_attention, {.keeps_halves = true}},
      {"LinearRecurrence", 1, 6, linear_recurrence, internal},
  };
}

}  // namespace runoff::engine::ops
