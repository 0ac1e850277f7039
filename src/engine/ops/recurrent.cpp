// RNN, GRU and LSTM. The inputs of all steps are multiplied at once, and Recurrence does the rest.
#include "engine/ops/recurrent.h"

#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

struct GateFunction {
  std::string_view name;
  // The number of its parameters, and their defaults.
  int parameters;
  double alpha, beta;
  double (*apply)(double x, double alpha, double beta);

  double operator()(double x) const { return apply(x, alpha, beta); }
};

constexpr auto gate_functions = std::to_array<GateFunction>({
    {"sigmoid", 0, 0, 0, [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
    {"tanh", 0, 0, 0, [](double x, double, double) { return std::tanh(x); }},
    {"relu", 0, 0, 0, [](double x, double, double) { return std::max(x, 0.0); }},
    {"softsign", 0, 0, 0, [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"softplus", 0, 0, 0,
     [](double x, double, double) {
       return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
     }},
    {"leakyrelu", 1, 0.01, 0, [](double x, double a, double) { return x < 0 ? a * x : x; }},
    {"thresholdedrelu", 1, 1, 0, [](double x, double a, double) { return x > a ? x : 0; }},
    {"elu", 1, 1, 0, [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }},
    {"affine", 2, 1, 0, [](double x, double a, double b) { return a * x + b; }},
    {"scaledtanh", 2, 1, 1, [](double x, double a, double b) { return a * std::tanh(b * x); }},
    {"hardsigmoid", 2, 0.2, 0.5,
     [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }},
});

// Each cell is known by its number of gates.
enum Gates : int64_t { rnn_gates = 1, gru_gates = 3, lstm_gates = 4 };

// Those of one direction. The parameters are dealt out to the functions that take them.
std::vector<GateFunction> read_gate_functions(const Node& node, int64_t gates, size_t direction) {
  std::vector<std::string> usual{"sigmoid", "tanh", "tanh"};
  usual.resize(gates == lstm_gates ? 3 : 2);
  usual.erase(usual.begin(), usual.begin() + (gates == rnn_gates ? 1 : 0));
  const auto* listed = node.find<std::vector<std::string>>("activations");
  const size_t first = listed == nullptr ? 0 : direction * usual.size();
  const std::vector<std::string>& names = listed == nullptr ? usual : *listed;
  if (names.size() < first + usual.size()) {
    throw InputError("activations must list {} for each direction", usual.size());
  }
  const std::array given{node.get("activation_alpha", std::vector<float>()),
                         node.get("activation_beta", std::vector<float>())};
  std::array<size_t, 2> taken{};
  std::vector<GateFunction> functions;
  for (const std::string& name : std::span(names).first(first + usual.size())) {
    const auto* found = std::ranges::find(gate_functions, lower(name), &GateFunction::name);
    if (found == gate_functions.end()) {
      throw UnsupportedError("activation \"{}\" is not implemented", name);
    }
    GateFunction& function = functions.emplace_back(*found);
    for (int index = 0; index < function.parameters; ++index) {
      if (taken[index] < given[index].size()) {
        (index == 0 ? function.alpha : function.beta) = given[index][taken[index]++];
      }
    }
  }
  return {functions.begin() + static_cast<int64_t>(first), functions.end()};
}

// The inputs of Recurrence. The first has the inputs' share of the gates, as [step][item][gate],
// and the weights have a row for each hidden unit. The bias is only that of a GRU's last gate.
enum RecurrenceSlot : size_t {
  share_slot,
  weights_slot,
  hidden_slot,
  cell_slot,
  steps_slot,
  inner_bias_slot,
  peephole_slot
};

class Recurrence {
 public:
  explicit Recurrence(const Call& call)
      : steps_(call.shape(share_slot)[0]),
        batch_(call.shape(share_slot)[1]),
        size_(call.shape(weights_slot)[0]),
        gates_(call.integer("gates", 0)),
        is_reversed_(call.flag("is_reversed")),
        resets_last_(call.flag("linear_before_reset")),
        couples_gates_(call.flag("input_forget")),
        clip_(std::abs(call.real("clip", std::numeric_limits<float>::infinity()))),
        functions_(read_gate_functions(call.node(), gates_, call.integer("turn", 0))) {}

  // The outputs are the hidden state after each step and after the last, and the last cell.
  template <class T>
  void run(const RowMixer<T>& mix, const Buffers& buffers) const {
    std::fill_n(buffers.output<T>(), steps_ * batch_ * size_, 0);
    for (int64_t item = 0; item < batch_; ++item) {
      const auto* lengths = buffers.input<int64_t>(steps_slot);
      const int64_t length = lengths == nullptr ? steps_ : lengths[item];
      if (length < 0 || length > steps_) {
        throw InputError("sequence length {} is not from 0 to {}", length, steps_);
      }
      T* hidden = buffers.output<T>(1) + item * size_;
      T* cell = buffers.output<T>(2) + item * size_;
      std::copy_n(buffers.input<T>(hidden_slot) + item * size_, size_, hidden);
      std::copy_n(buffers.input<T>(cell_slot) + item * size_, size_, cell);
      for (int64_t count = 0; count < length; ++count) {
        const int64_t row = (is_reversed_ ? length - 1 - count : count) * batch_ + item;
        advance<T>(mix, buffers,
                   {buffers.input<T>(share_slot) + row * gates_ * size_, hidden, cell});
        std::copy_n(hidden, size_, buffers.output<T>() + row * size_);
      }
      if (length == 0) {
        std::fill_n(hidden, size_, 0);
        std::fill_n(cell, size_, 0);
      }
    }
  }

 private:
  template <class T>
  struct State {
    const T* share;
    T* hidden;
    T* cell;
  };

  double activate(size_t function, double sum) const {
    return functions_[function](std::min(std::max(sum, -clip_), clip_));
  }

  template <class T>
  void advance(const RowMixer<T>& mix, const Buffers& buffers, State<T> state) const {
    T* sums = buffers.shared_scratch<T>();
    const T* weights = buffers.input<T>(weights_slot);
    const int64_t width = gates_ * size_;
    const bool resets_first = gates_ == gru_gates && !resets_last_;
    mix(std::span<const T>(state.hidden, size_), weights, width,
        std::span(sums, resets_first ? 2 * size_ : width));
    const auto gate = [&](int64_t index, int64_t unit) {
      return static_cast<double>(state.share[index * size_ + unit]) + sums[index * size_ + unit];
    };
    if (resets_first) {
      // A GRU has no cell, so that holds the state which is reset.
      for (int64_t unit = 0; unit < size_; ++unit) {
        state.cell[unit] = static_cast<T>(activate(0, gate(1, unit)) * state.hidden[unit]);
      }
      mix(std::span<const T>(state.cell, size_), weights + 2 * size_, width,
          std::span(sums + 2 * size_, size_));
    }
    const T* bias = buffers.input<T>(inner_bias_slot);
    const T* peepholes = buffers.input<T>(peephole_slot);
    for (int64_t unit = 0; unit < size_; ++unit) {
      T& hidden = state.hidden[unit];
      if (gates_ == rnn_gates) {
        hidden = static_cast<T>(activate(0, gate(0, unit)));
      } else if (gates_ == gru_gates) {
        const double past =
            static_cast<double>(sums[2 * size_ + unit]) + (bias == nullptr ? 0 : bias[unit]);
        const double reset = resets_last_ ? activate(0, gate(1, unit)) : 1;
        const double kept = activate(0, gate(0, unit));
        hidden = static_cast<T>(
            (1 - kept) * activate(1, state.share[2 * size_ + unit] + reset * past) + kept * hidden);
      } else {
        // The gates are for input, output and forgetting, and then comes the new content.
        T& cell = state.cell[unit];
        const auto open = [&](int64_t index) {
          return activate(0,
                          gate(index, unit) +
                              (peepholes == nullptr ? 0 : peepholes[index * size_ + unit] * cell));
        };
        const double input = open(0);
        cell = static_cast<T>((couples_gates_ ? 1 - input : open(2)) * cell +
                              input * activate(1, gate(3, unit)));
        hidden = static_cast<T>(open(1) * functions_[2](cell));
      }
    }
  }

  int64_t steps_, batch_, size_, gates_;
  bool is_reversed_, resets_last_, couples_gates_;
  double clip_;
  std::vector<GateFunction> functions_;
};

template <class T>
void mix_rows(std::span<const T> factors, const T* matrix, int64_t stride, std::span<T> sums) {
  std::fill(sums.begin(), sums.end(), 0);
  for (size_t row = 0; row < factors.size(); ++row) {
    for (size_t column = 0; column < sums.size(); ++column) {
      sums[column] += factors[row] * matrix[row * stride + column];
    }
  }
}

Binding recurrence(const Call& call) {
  const DType dtype = call.dtype(share_slot);
  const TensorType& state = call.type(hidden_slot);
  return {.outputs = {{dtype, followed_by({call.shape(share_slot)[0]}, state.shape)}, state, state},
          .kernel = for_floating(dtype,
                                 [&]<class T>(T) {
                                   return std::bind_front(&Recurrence::run<T>, Recurrence(call),
                                                          RowMixer<T>(mix_rows<T>));
                                 }),
          .scratch_bytes = call.shape(weights_slot)[1] * dtype_size(dtype)};
}

// The inputs of the standard operators, with time as their first axis.
class RecurrentLayer {
 public:
  enum Slot : size_t {
    input,
    input_weights,
    hidden_weights,
    biases,
    lengths,
    first_hidden,
    first_cell,
    peepholes
  };

  RecurrentLayer(const Call& call, Builder& builder)
      : call_(call),
        builder_(builder),
        is_batch_first_(call.flag("layout")),
        direction_(call.choice("direction", {"forward", "reverse", "bidirectional"})),
        gates_(call.operation().is("RNN")   ? rnn_gates
               : call.operation().is("GRU") ? gru_gates
                                            : lstm_gates) {
    call.require_rank(input, 3);
    call.require_rank(hidden_weights, 3);
    batch_ = call.shape(input)[is_batch_first_ ? 0 : 1];
    size_ = call.shape(hidden_weights)[2];
    const Shape state =
        is_batch_first_ ? Shape{batch_, turns(), size_} : Shape{turns(), batch_, size_};
    const std::vector<Shape> shapes{call.shape(input),
                                    {turns(), gates_ * size_, call.shape(input)[2]},
                                    {turns(), gates_ * size_, size_},
                                    {turns(), 2 * gates_ * size_},
                                    {batch_},
                                    state,
                                    state,
                                    {turns(), 3 * size_}};
    for (size_t slot = 0; slot < shapes.size(); ++slot) {
      if (call.has(slot)) {
        call.require_shape(slot, shapes[slot]);
      }
      if (call.has(slot) && slot != lengths && call.dtype(slot) != call.dtype(input)) {
        throw InputError("input {} must be {}", slot, dtype_name(call.dtype(input)));
      }
    }
  }

  Ids expand() const {
    const ValueId steps = time_first(call_.id(input));
    std::array<Ids, 3> parts;
    for (int64_t turn = 0; turn < turns(); ++turn) {
      const Ids results = run_direction(steps, turn);
      parts[0].push_back(
          builder_.reshape(results[0], {builder_.shape(steps)[0], 1, batch_, size_}));
      parts[1].push_back(builder_.reshape(results[1], {1, batch_, size_}));
      parts[2].push_back(builder_.reshape(results[2], {1, batch_, size_}));
    }
    const ValueId all = builder_.concat(parts[0], 1);
    return {is_batch_first_ ? builder_.transpose(all, {2, 0, 1, 3}) : all,
            time_first(builder_.concat(parts[1], 0)), time_first(builder_.concat(parts[2], 0))};
  }

 private:
  int64_t turns() const { return direction_ == 2 ? 2 : 1; }
  ValueId time_first(ValueId value) const {
    return is_batch_first_ ? builder_.transpose(value, {1, 0, 2}) : value;
  }

  ValueId of_turn(ValueId value, int64_t turn) const {
    const Shape& shape = builder_.shape(value);
    return builder_.reshape(builder_.slice(value, 0, turn, turn + 1),
                            sizes_of(shape, 1, shape.size()));
  }

  Ids run_direction(ValueId steps, int64_t turn) const {
    const auto matrix = [&](Slot slot) {
      return builder_.transpose(of_turn(call_.id(slot), turn), {1, 0});
    };
    const auto state = [&](Slot slot) {
      return call_.has(slot) ? of_turn(time_first(call_.id(slot)), turn)
                             : builder_.filled({batch_, size_}, 0, call_.dtype(input));
    };
    Ids inputs{builder_.emit("MatMul", {steps, matrix(input_weights)}),
               matrix(hidden_weights),
               state(first_hidden),
               state(first_cell),
               call_.has(lengths) ? builder_.cast(call_.id(lengths), DType::int64) : no_value,
               no_value,
               call_.has(peepholes) ? of_turn(call_.id(peepholes), turn) : no_value};
    if (call_.has(biases)) {
      const ValueId both = of_turn(call_.id(biases), turn);
      const int64_t width = gates_ * size_;
      ValueId outer = builder_.slice(both, 0, width, 2 * width);
      if (gates_ == gru_gates) {
        inputs[inner_bias_slot] = builder_.slice(outer, 0, 2 * size_, width);
        outer = builder_.emit(
            "Pad", {builder_.slice(outer, 0, 0, 2 * size_), builder_.integers({0, size_})});
      }
      inputs[share_slot] = builder_.emit(
          "Add",
          {inputs[share_slot], builder_.emit("Add", {builder_.slice(both, 0, 0, width), outer})});
    }
    Attributes attributes = call_.node().attributes;
    attributes["gates"] = gates_;
    attributes["turn"] = turn;
    attributes["is_reversed"] = direction_ == 1 ? 1 : turn;
    return builder_.emit_many("Recurrence", inputs, attributes, 3);
  }

  const Call& call_;
  Builder& builder_;
  bool is_batch_first_;
  size_t direction_;
  int64_t gates_;
  int64_t batch_ = 0;
  int64_t size_ = 0;
};

Ids recurrent_layer(const Call& call, Builder& builder) {
  return RecurrentLayer(call, builder).expand();
}

}  // namespace

Kernel recurrence_kernel(const Call& call, RowMixer<float> mix) {
  return std::bind_front(&Recurrence::run<float>, Recurrence(call), std::move(mix));
}

Operators recurrent_operators() {
  return {
      {"GRU", 7, 6, recurrent_layer},
      {"LSTM", 7, 8, recurrent_layer},
      {"RNN", 7, 6, recurrent_layer},
      {"Recurrence", 1, 7, recurrence, internal},
  };
}

}  // namespace runoff::engine::ops
