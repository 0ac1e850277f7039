#include "engine/ops/addressing.h"

namespace runoff::engine::ops {

Addressing::Addressing(const Call& call, const Shape& runs, const Shape& bases, size_t first_axis,
                       size_t last_axis, const Shape& run)
    : indices_(call, 1),
      bases_(runs, {bases}),
      sizes_(sizes_of(call.shape(0), first_axis, last_axis)),
      strides_(sizes_of(strides_of(call.shape(0)), first_axis, last_axis)),
      shape_(followed_by(runs, run)),
      run_length_(element_count(run)) {}

Addressing Addressing::along_axis(const Call& call) {
  const Shape& data = call.shape(0);
  const Shape& indices = call.shape(1);
  const size_t axis = resolve_axis(call.integer("axis", 0), data.size());
  call.require_rank(1, data.size());
  for (size_t other = 0; other < data.size(); ++other) {
    if (other != axis && indices[other] > data[other]) {
      throw InputError("indices of shape {} reach beyond shape {}", shape_text(indices),
                       shape_text(data));
    }
  }
  Shape bases = strides_of(data);
  bases[axis] = 0;
  return {call, indices, bases, axis, axis + 1, {}};
}

Addressing Addressing::by_tuples(const Call& call) {
  const Shape& data = call.shape(0);
  const Shape& indices = call.shape(1);
  const auto batch = static_cast<size_t>(call.integer("batch_dims", 0));
  if (batch >= std::min(indices.size(), data.size()) || batch + indices.back() > data.size() ||
      sizes_of(data, 0, batch) != sizes_of(indices, 0, batch)) {
    throw InputError("indices of shape {} do not fit shape {}", shape_text(indices),
                     shape_text(data));
  }
  const size_t last_axis = batch + indices.back();
  Shape bases = sizes_of(strides_of(data), 0, batch);
  bases.resize(indices.size() - 1, 0);
  return {call,      sizes_of(indices, 0, indices.size() - 1), bases, batch,
          last_axis, sizes_of(data, last_axis, data.size())};
}

}  // namespace runoff::engine::ops
