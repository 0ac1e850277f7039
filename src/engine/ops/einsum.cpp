// Einsum, as sums and batched products of two operands at a time.
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

// A letter, or from 0 on the axes that an ellipsis covers, counted from its end.
using Labels = std::string;

struct Term {
  ValueId value;
  Labels labels;
};

bool has_label(const Labels& labels, char label) {
  return labels.find(label) != Labels::npos;
}

// `covered` gives the number of axes for an ellipsis, from that of the letters.
template <class Covered>
Labels read_labels(const std::string& written, Covered covered) {
  Labels labels = written;
  const size_t ellipsis = labels.find("...");
  if (ellipsis != Labels::npos) {
    labels.erase(ellipsis, 3);
  }
  const auto is_letter = [](char label) {
    return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
  };
  if (labels.size() > max_rank || !std::ranges::all_of(labels, is_letter)) {
    throw InputError("\"{}\" is not a list of axes", one_line(written, 2 * max_rank));
  }
  for (size_t axis = 0, count = ellipsis == Labels::npos ? 0 : covered(labels.size()); axis < count;
       ++axis) {
    labels.insert(ellipsis, 1, static_cast<char>(axis));
  }
  return labels;
}

class Contraction {
 public:
  explicit Contraction(Builder& builder) : builder_(builder) {}

  // Takes the diagonal where a label repeats, and drops the axes of size 1.
  Term operand(ValueId value, const Labels& labels) {
    const Shape& shape = builder_.shape(value);
    if (labels.size() != shape.size()) {
      throw InputError("the equation does not fit an input of shape {}", shape_text(shape));
    }
    const Shape dense = strides_of(shape);
    Labels kept;
    Shape strides;
    bool repeats = false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t& size = sizes_.try_emplace(labels[axis], 1).first->second;
      size = broadcast_shapes({size}, {shape[axis]})[0];
      if (shape[axis] != shape[labels.find(labels[axis])]) {
        throw InputError("the axes of a diagonal differ in size");
      }
      if (has_label(kept, labels[axis])) {
        strides[kept.find(labels[axis])] += dense[axis];
        repeats = true;
      } else if (shape[axis] != 1) {
        kept += labels[axis];
        strides.push_back(dense[axis]);
      }
    }
    return {repeats ? builder_.emit("Restride", {value},
                                    {{"shape", shape_of(kept)}, {"strides", strides}})
                    : builder_.reshape(value, shape_of(kept)),
            kept};
  }

  // Over the labels that are not needed.
  Term sum(const Term& term, const Labels& needed) const {
    Shape axes;
    for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (!has_label(needed, term.labels[axis])) {
        axes.push_back(axis);
      }
    }
    const Labels kept = common(term.labels, needed, true);
    return {builder_.reshape(builder_.reduce("ReduceSum", term.value, axes), shape_of(kept)), kept};
  }

  Term multiply(Term left, Term right, const Labels& needed) const {
    left = sum(left, needed + right.labels);
    right = sum(right, needed + left.labels);
    const Labels shared = common(left.labels, right.labels, true);
    const Labels batch = common(shared, needed, true);
    const Labels depth = common(shared, needed, false);
    const Labels rows = common(left.labels, shared, false);
    const Labels columns = common(right.labels, shared, false);
    const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
      return builder_.reshape(arranged(term, batch + down + across),
                              followed_by(shape_of(batch), {element_count(shape_of(down)),
                                                            element_count(shape_of(across))}));
    };
    const ValueId first = matrices(left, rows, depth);
    const ValueId product =
        builder_.emit(depth.empty() ? "Mul" : "MatMul", {first, matrices(right, depth, columns)});
    return {builder_.reshape(product, shape_of(batch + rows + columns)), batch + rows + columns};
  }

  // The order may have more labels, of size 1.
  ValueId arranged(const Term& term, const Labels& order) const {
    Shape axes;
    for (const char label : common(order, term.labels, true)) {
      axes.push_back(static_cast<int64_t>(term.labels.find(label)));
    }
    return builder_.reshape(builder_.transpose(term.value, axes), shape_of(order));
  }

 private:
  // Those that the other list has, or else those that it lacks.
  static Labels common(Labels labels, const Labels& other, bool shared) {
    std::erase_if(labels, [&](char label) { return has_label(other, label) != shared; });
    return labels;
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) {
      if (!sizes_.contains(label)) {
        throw InputError("the output has axis {}, and no input does", label);
      }
      shape.push_back(sizes_.at(label));
    }
    return shape;
  }

  Builder& builder_;
  std::map<char, int64_t> sizes_;
};

Ids einsum(const Call& call, Builder& builder) {
  call.common_dtype();
  std::string equation = call.node().require<std::string>("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<std::string> written = split(equation.substr(0, arrow), ',');
  written.resize(std::max<size_t>(written.size(), 1));
  if (written.size() != call.input_count()) {
    throw InputError("the equation has {}, not {}", counted(std::ssize(written), "operand"),
                     call.input_count());
  }
  Contraction contraction(builder);
  std::vector<Term> terms;
  size_t widest = 0;
  for (size_t slot = 0; slot < written.size(); ++slot) {
    const size_t rank = call.shape(slot).size();
    const Labels labels = read_labels(written[slot], [&](size_t letters) {
      widest = std::max(widest, rank - std::min(letters, rank));
      return rank - std::min(letters, rank);
    });
    terms.push_back(contraction.operand(call.id(slot), labels));
  }
  std::string result = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char label = 'A'; label <= 'z' && arrow == std::string::npos; ++label) {
    result.append(std::ranges::count(equation, label) == 1 ? 1 : 0, label);
  }
  const Labels output = read_labels(result, [&](size_t) { return widest; });
  Term total = terms[0];
  for (size_t slot = 1; slot < terms.size(); ++slot) {
    Labels needed = output;
    for (size_t later = slot + 1; later < terms.size(); ++later) {
      needed += terms[later].labels;
    }
    total = contraction.multiply(total, terms[slot], needed);
  }
  return {contraction.arranged(contraction.sum(total, output), output)};
}

}  // namespace

Operators einsum_operators() {
  return {
      {"Einsum", 12, 64, einsum},
  };
}

}  // namespace runoff::engine::ops
