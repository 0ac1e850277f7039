// Joins copies that move whole rows of one tensor into a single one. Swin pads, rolls and cuts its
// tokens into windows in this way, and undoes all that after each attention.
#include <map>
#include <numeric>

#include "base/strided.h"
#include "engine/cpu/kernels.h"
#include "engine/cpu/shuffle.h"
#include "engine/ops/axes.h"
#include "engine/ops/indexing.h"
#include "engine/ops/padding.h"
#include "engine/passes/passes.h"
#include "engine/passes/tracing.h"

namespace runoff::engine {
namespace {

using Rows = std::vector<int32_t>;

// A value as rows of an earlier one.
struct Origin {
  ValueId source = no_value;
  cpu::Shuffle shuffle;
  int copies = 0;
};

class Shuffler {
 public:
  explicit Shuffler(Program& program) : links_(program) {}

  void visit(Operation& operation) {
    const ValueId output = operation.outputs[0];
    const bool moves = operation.is_view() || operation.is("Transpose") || operation.is("Slice") ||
                       operation.is("Concat") || operation.is("Pad");
    if (!moves || !is_plain_matrix(output) || !is_plain_matrix(operation.inputs[0])) {
      return;
    }
    std::optional<Origin> origin = operation.is_view() ? viewed(operation) : copied(operation);
    if (!origin) {
      return;
    }
    if (!operation.is_view() && ++origin->copies > 1) {
      take_over(operation, operation.node, {origin->source}, cpu::shuffle, origin->shuffle);
    }
    origins_[output] = std::move(*origin);
  }

 private:
  // Shorter rows are better copied by strides.
  static constexpr int64_t least_width = 16;

  bool is_plain_matrix(ValueId id) const {
    return links_.holds_floats(id) && links_.value(id).layout == Layout::standard &&
           links_.shape(id).size() >= 2;
  }

  std::optional<Origin> viewed(const Operation& view) const {
    const auto found = origins_.find(view.inputs[0]);
    if (found == origins_.end() ||
        links_.shape(view.outputs[0]).back() % found->second.shuffle.width != 0) {
      return std::nullopt;
    }
    return found->second;
  }

  // A value that no copy has made is its own origin, as long as the tables stay within bounds.
  std::optional<Origin> origin_of(ValueId id) {
    if (const auto found = origins_.find(id); found != origins_.end()) {
      return found->second;
    }
    const int64_t width = links_.shape(id).back();
    if (!is_plain_matrix(id) || width < least_width ||
        !spend(element_count(links_.shape(id)) / width)) {
      return std::nullopt;
    }
    Rows rows(element_count(links_.shape(id)) / width);
    std::iota(rows.begin(), rows.end(), 0);
    return origins_[id] = {id, {width, std::make_shared<Rows>(std::move(rows))}};
  }

  bool spend(int64_t rows) {
    spare_rows_ -= rows;
    return spare_rows_ >= 0;
  }

  Shape in_rows(ValueId id, int64_t width) const {
    Shape shape = links_.shape(id);
    shape.back() /= width;
    return shape;
  }

  std::optional<Origin> copied(const Operation& operation) {
    std::optional<Origin> origin = origin_of(operation.inputs[0]);
    const ValueId output = operation.outputs[0];
    if (!origin || links_.shape(output).back() % origin->shuffle.width != 0 ||
        !spend(element_count(links_.shape(output)) / origin->shuffle.width)) {
      return std::nullopt;
    }
    const Call call = links_.call(operation);
    Rows rows(element_count(in_rows(output, origin->shuffle.width)), cpu::Shuffle::zeros);
    const bool done = operation.is("Concat") ? join(call, *origin, rows)
                      : operation.is("Pad")  ? pad(call, origin->shuffle, rows)
                                             : select(call, origin->shuffle, rows);
    origin->shuffle.rows = std::make_shared<Rows>(std::move(rows));
    return done ? origin : std::nullopt;
  }

  static bool select(const Call& call, const cpu::Shuffle& input, Rows& rows) {
    ops::Selection selection = ops::selection_of(call, strides_of(call.shape(0)));
    if (selection.strides.back() != 1 || selection.first % input.width != 0) {
      return false;
    }
    selection.shape.back() /= input.width;
    selection.strides.back() = input.width;
    StridedWalk<1>(selection.shape, {selection.strides}).each([&](int64_t row, const auto& offset) {
      rows[row] = (*input.rows)[(selection.first + offset[0]) / input.width];
    });
    return true;
  }

  // Puts an input's rows among the output's, from these indices on.
  void place(const Call& call, size_t slot, const cpu::Shuffle& input, const Shape& corner,
             Rows& rows) const {
    const Shape strides = strides_of(in_rows(call.operation().outputs[0], input.width));
    const int64_t first =
        std::inner_product(corner.begin(), corner.end(), strides.begin(), int64_t{0});
    StridedWalk<1>(in_rows(call.id(slot), input.width), {strides})
        .each(
            [&](int64_t row, const auto& offset) { rows[first + offset[0]] = (*input.rows)[row]; });
  }

  bool pad(const Call& call, const cpu::Shuffle& input, Rows& rows) const {
    const ops::Padding padding = ops::padding_of(call);
    if (padding.mode != ops::Padding::Mode::constant || padding.value != 0.0F ||
        padding.before.back() != 0 || std::ranges::min(padding.before) < 0 ||
        std::ranges::min(padding.after) < 0) {
      return false;
    }
    place(call, 0, input, padding.before, rows);
    return true;
  }

  bool join(const Call& call, const Origin& first, Rows& rows) {
    Shape corner(call.shape(0).size());
    const size_t axis = ops::resolve_axis(call.integer("axis", 0), corner.size());
    for (size_t slot = 0; slot < call.input_count(); ++slot) {
      const auto part = origins_.find(call.id(slot));
      if (part == origins_.end() || part->second.source != first.source ||
          part->second.shuffle.width != first.shuffle.width) {
        return false;
      }
      place(call, slot, part->second.shuffle, corner, rows);
      corner[axis] += in_rows(call.id(slot), first.shuffle.width)[axis];
    }
    return true;
  }

  Links links_;
  std::map<ValueId, Origin> origins_;
  int64_t spare_rows_ = int64_t{1} << 24U;
};

}  // namespace

void join_shuffles(Program& program) {
  Shuffler shuffler(program);
  for (Operation& operation : program.operations) {
    shuffler.visit(operation);
  }
  drop_dead_operations(program);
}

}  // namespace runoff::engine
