// Sequences of tensors, and optional values.
#include "engine/action.h"
#include "engine/ops/numeric.h"
#include "engine/ops/tensors.h"

namespace runoff::engine::ops {
namespace {

// An end is a position only for an insertion.
int64_t position_in(const Action& action, size_t slot, const Sequence& sequence, bool inserts) {
  const int64_t length = std::ssize(sequence);
  const int64_t given = action.has(slot) ? single(action.inputs[slot]).at<int64_t>(0)
                        : inserts        ? length
                                         : -1;
  return inserts && given == length ? length : resolve_index(given, length);
}

void insert_copy(const Action& action, Sequence& sequence, int64_t position, const Tensor& tensor) {
  if (!sequence.empty() && sequence[0].dtype() != tensor.dtype()) {
    throw InputError("a sequence of {} cannot take {}", dtype_name(sequence[0].dtype()),
                     dtype_name(tensor.dtype()));
  }
  // The others are taken to be like it, since counting them each time would be quadratic.
  const int64_t length = std::ssize(sequence) + 1;
  action.limits.check_list(length, tensor.dtype(), element_count({length, tensor.size()}));
  std::vector<Tensor>& tensors = sequence.edit();
  tensors.insert(tensors.begin() + position, tensor.clone());
}

// A list of one would copy it.
Data only(Datum&& value) {
  Data results(1);
  results[0] = std::move(value);
  return results;
}

Data sequence_construct(Action& action) {
  Sequence sequence;
  for (size_t slot = 0; slot < action.inputs.size(); ++slot) {
    insert_copy(action, sequence, std::ssize(sequence), action.tensor(slot));
  }
  return only(std::move(sequence));
}

Data sequence_insert(Action& action) {
  Sequence& sequence = action.sequence(0);
  insert_copy(action, sequence, position_in(action, 2, sequence, true), action.tensor(1));
  return only(std::move(sequence));
}

Data sequence_erase(Action& action) {
  Sequence& sequence = action.sequence(0);
  std::vector<Tensor>& tensors = sequence.edit();
  tensors.erase(tensors.begin() + position_in(action, 1, sequence, false));
  return only(std::move(sequence));
}

Data sequence_at(Action& action) {
  const Sequence& sequence = action.sequence(0);
  action.tensor(1);
  return {sequence[position_in(action, 1, sequence, false)]};
}

Data sequence_length(Action& action) {
  return {integer_list({std::ssize(action.sequence(0))}).reshaped({})};
}

Data split_to_sequence(Action& action) {
  const Tensor& whole = action.tensor(0);
  const size_t axis = resolve_axis(action.node().get<int64_t>("axis", 0), whole.shape().size());
  const int64_t size = whole.shape()[axis];
  const bool is_listed = action.has(1) && !action.tensor(1).shape().empty();
  const Shape lengths = action.has(1) ? action.tensor(1).to_vector<int64_t>() : Shape{1};
  const bool drops_axis = !action.has(1) && action.node().get<int64_t>("keepdims", 1) == 0;
  Sequence parts;
  int64_t first = 0;
  while (is_listed ? parts.size() < lengths.size() : first < size) {
    const int64_t length = is_listed ? lengths[parts.size()] : std::min(lengths[0], size - first);
    if (length < (is_listed ? 0 : 1) || length > size - first) {
      break;
    }
    action.limits.check_list(std::ssize(parts) + 1, whole.dtype(), whole.size());
    const Tensor part = take_range(whole, axis, first, length);
    parts.push_back(drops_axis ? without_axis(part, axis) : part);
    first += length;
  }
  if (first != size || (is_listed && parts.size() != lengths.size())) {
    throw InputError("an axis of size {} does not split into the sizes asked for", size);
  }
  return only(std::move(parts));
}

Data concat_from_sequence(Action& action) {
  if (action.sequence(0).empty()) {
    throw InputError("the sequence is empty");
  }
  const Node& node = action.node();
  return {join_tensors(action.sequence(0), node.require<int64_t>("axis"),
                       node.get<int64_t>("new_axis", 0) != 0, action.limits)};
}

Data make_optional(Action& action) {
  return only(action.has(0) ? std::move(action.inputs[0]) : Datum());
}

Data optional_has_element(Action& action) {
  return {Tensor::of(DType::boolean, {}, Shape{action.has(0) ? 1 : 0})};
}

Data optional_get_element(Action& action) {
  if (!action.has(0)) {
    throw InputError("the optional value is empty");
  }
  return only(std::move(action.inputs[0]));
}

}  // namespace

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", 11, 1, concat_from_sequence},
      {"Optional", 15, 1, make_optional},
      {"OptionalGetElement", 15, 1, optional_get_element},
      {"OptionalHasElement", 15, 1, optional_has_element},
      {"SequenceAt", 11, 2, sequence_at},
      {"SequenceConstruct", 11, variadic, sequence_construct},
      {"SequenceEmpty", 11, 0, sequence_construct},
      {"SequenceErase", 11, 2, sequence_erase},
      {"SequenceInsert", 11, 3, sequence_insert},
      {"SequenceLength", 11, 1, sequence_length},
      {"SplitToSequence", 11, 2, split_to_sequence},
  };
}

}  // namespace runoff::engine::ops
