// The programs of a lesson: one whole step of training, and the forward pass alone.
#pragma once

#include "engine/gradients/lesson.h"
#include "engine/program.h"

namespace runoff::engine::gradients {

// A tensor that outlives a step. The elements lie in the order of `layout`, which is not the
// tensor's own if it is channels_last.
struct Variable {
  enum class Role { parameter, statistic, first_moment, second_moment, counter, data };

  // A moment has its parameter's.
  std::string name;
  Role role;
  Tensor tensor;
  Layout layout = Layout::standard;
};

// The first variables.
enum VariableSlot : size_t {
  clock_slot,
  rate_slot,
  tally_slot,
  inputs_slot,
  targets_slot,
  rows_slot,
  scored_rows_slot
};

// Biases and the scales of normalisations are spared.
inline bool weight_decays(const Shape& shape) {
  return shape.size() > 1;
}

// At their starting values. They are the inputs of both programs.
std::vector<Variable> make_variables(const Lesson& lesson, Layout filter_layout);
// A copy in the other order. `tensor` has the model's shape either way.
Tensor stored_in(Layout layout, const Tensor& tensor);
Tensor read_from(Layout layout, const Tensor& tensor);

// Both are bound, and have been through no pass that chooses a kernel. One that `is_fed` finds
// only its own batch in inputs_slot, where the caller has gathered it.
Program step_program(const Lesson& lesson, const std::vector<Variable>& variables,
                     bool is_fed = false);
// Its output is the scores of the rows in scored_rows_slot.
Program scoring_program(const Lesson& lesson, const std::vector<Variable>& variables,
                        bool is_fed = false);

// After the passes that move reads: puts each update right behind the last use of its weights,
// where the gradient is still in the cache, and is soon out of the arena.
void hasten_updates(Program& program);

}  // namespace runoff::engine::gradients
