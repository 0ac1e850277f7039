#include "engine/gradients/trainer.h"

#include <algorithm>

#include "engine/gradients/classroom.h"

namespace runoff::engine {
namespace {

using gradients::Variable;

std::string state_name(const Variable& variable) {
  constexpr std::array prefixes{"weight/", "weight/", "first/", "second/", ""};
  return prefixes.at(static_cast<size_t>(variable.role)) + variable.name;
}

}  // namespace

struct Trainer::State {
  State(Lesson given, const Options& options)
      : lesson(std::move(given)),
        variables(gradients::make_variables(
            lesson, options.device ? Layout::standard : Layout::channels_last)),
        device(options.device),
        room(device ? device->classroom(lesson, variables, options)
                    : gradients::cpu_classroom(lesson, variables, options)) {}

  // Calls visit(slot) for each variable in one of these roles.
  template <class Visit>
  void each(std::initializer_list<Variable::Role> roles, Visit visit) const {
    for (size_t slot = 0; slot < variables.size(); ++slot) {
      if (std::ranges::count(roles, variables[slot].role) != 0) {
        visit(slot);
      }
    }
  }

  template <class Visit>
  void each_of_state(Visit visit) const {
    using enum Variable::Role;
    each({counter, parameter, statistic, first_moment, second_moment}, visit);
  }

  template <class T>
  std::span<T> fetched(size_t slot) {
    room->fetch(slot);
    Tensor& tensor = variables[slot].tensor;
    return {tensor.data<T>(), static_cast<size_t>(tensor.size())};
  }

  Tensor copy_of(size_t slot) const {
    room->fetch(slot);
    return gradients::read_from(variables[slot].layout, variables[slot].tensor);
  }

  void write(size_t slot, Bytes bytes) {
    copy_bytes(bytes, variables[slot].tensor.data());
    room->send(slot);
  }

  Lesson lesson;
  std::vector<Variable> variables;
  std::shared_ptr<Device> device;
  std::unique_ptr<gradients::Classroom> room;
};

Trainer::Trainer(Lesson lesson, const Options& options)
    : state_(std::make_unique<State>(std::move(lesson), options)) {}

Trainer::~Trainer() = default;

const Lesson& Trainer::lesson() const {
  return state_->lesson;
}

void Trainer::run(int64_t steps) {
  state_->room->run(steps);
}

int64_t Trainer::steps_done() const {
  return state_->fetched<int64_t>(gradients::clock_slot)[0];
}

double Trainer::peek_loss() const {
  const std::span tally = state_->fetched<double>(gradients::tally_slot);
  return tally[0] / tally[1];
}

double Trainer::take_loss() {
  const double mean = peek_loss();
  constexpr std::array<double, 2> empty{};
  state_->write(gradients::tally_slot, std::as_bytes(std::span(empty)));
  return mean;
}

void Trainer::set_learning_rate(float rate) {
  state_->write(gradients::rate_slot, std::as_bytes(std::span(&rate, 1)));
}

Tensor Trainer::scores(std::span<const int64_t> rows) {
  const auto batch = static_cast<size_t>(lesson().scoring_batch);
  Tensor all(DType::float32, {std::ssize(rows), lesson().loss.width});
  for (std::byte* next = all.data(); !rows.empty();) {
    const std::span part = rows.first(std::min(batch, rows.size()));
    // The rest of a short batch keeps the rows that it had.
    state_->write(gradients::scored_rows_slot, std::as_bytes(part));
    next = copy_bytes(state_->room->score().rows(0, std::ssize(part)).bytes(), next);
    rows = rows.subspan(part.size());
  }
  return all;
}

TensorSet Trainer::weights() const {
  TensorSet tensors;
  state_->each({Variable::Role::parameter, Variable::Role::statistic}, [&](size_t slot) {
    tensors.push_back({state_->variables[slot].name, state_->copy_of(slot)});
  });
  return tensors;
}

TensorSet Trainer::state() const {
  TensorSet tensors;
  state_->each_of_state([&](size_t slot) {
    tensors.push_back({state_name(state_->variables[slot]), state_->copy_of(slot)});
  });
  return tensors;
}

void Trainer::restore(const TensorSet& state) {
  std::map<size_t, const Tensor*> found;
  state_->each_of_state([&](size_t slot) {
    const Variable& variable = state_->variables[slot];
    const Tensor* tensor = found[slot] = find_tensor(state, state_name(variable));
    if (tensor == nullptr || tensor->type() != variable.tensor.type()) {
      throw InputError("it lacks \"{}\" as {}", state_name(variable),
                       variable.tensor.type().describe());
    }
  });
  if (found[gradients::clock_slot]->at<int64_t>(0) < 0) {
    throw InputError("its count of steps is negative");
  }
  for (const auto& [slot, tensor] : found) {
    state_->write(slot, gradients::stored_in(state_->variables[slot].layout, *tensor).bytes());
  }
}

std::vector<float> Trainer::parameter_vector() const {
  std::vector<float> values;
  state_->each({Variable::Role::parameter}, [&](size_t slot) {
    const std::span part = state_->fetched<float>(slot);
    values.insert(values.end(), part.begin(), part.end());
  });
  return values;
}

void Trainer::set_parameter_vector(std::span<const float> values) {
  state_->each({Variable::Role::parameter}, [&](size_t slot) {
    const int64_t count = state_->variables[slot].tensor.size();
    state_->write(slot, std::as_bytes(values.first(count)));
    values = values.subspan(count);
  });
}

std::vector<bool> Trainer::decaying_parameters() const {
  std::vector<bool> marks;
  state_->each({Variable::Role::parameter}, [&](size_t slot) {
    const Tensor& tensor = state_->variables[slot].tensor;
    marks.insert(marks.end(), tensor.size(), gradients::weight_decays(tensor.shape()));
  });
  return marks;
}

void Trainer::take_gradient(std::span<float> gradient) {
  float* next = gradient.data();
  state_->each({Variable::Role::first_moment}, [&](size_t slot) {
    const std::span sums = state_->fetched<float>(slot);
    next = std::copy(sums.begin(), sums.end(), next);
    std::ranges::fill(sums, 0.0F);
    state_->room->send(slot);
  });
}

std::vector<StepProfile> Trainer::profile() {
  return state_->room->profile();
}

}  // namespace runoff::engine
