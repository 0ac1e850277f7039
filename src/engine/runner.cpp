#include "engine/runner.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace runoff::engine {

Executor* Runner::find(const Stage& stage, std::span<const Tensor> inputs) {
  return ready_[&stage].find(inputs);
}

Executor& Runner::executor_for(const Stage& stage, std::span<const Tensor> inputs) {
  Executor* found = find(stage, inputs);
  if (found != nullptr) {
    return *found;
  }
  ReadyPlans& ready = ready_[&stage];
  std::shared_ptr<const Plan> plan = plans_.plan_for(stage, inputs);
  const size_t others = arena_bytes_ - ready.arena_bytes();
  if (others > 0 && others + plan->arena_bytes > max_allocation_bytes) {
    throw InputError("the model's stages together are past the limit of 64 GiB");
  }
  Executor& added = ready.add(std::move(plan), plans_.target().pool);
  arena_bytes_ = others + ready.arena_bytes();
  return added;
}

Data Runner::run(const Procedure& procedure, Data inputs, Trace* trace) {
  iterations_ = 0;
  interrupted_ = false;
  return run_stages(procedure, std::move(inputs), trace);
}

Data Runner::run_stages(const Procedure& procedure, Data inputs, Trace* trace) {
  using Clock = std::chrono::steady_clock;
  Data registers = procedure.registers;
  const auto write = [&](const std::vector<Register>& places, Data values) {
    for (size_t slot = 0; slot < places.size(); ++slot) {
      if (places[slot] != no_register) {
        registers[places[slot]] = std::move(values[slot]);
      }
    }
  };
  write(procedure.inputs, std::move(inputs));
  for (const Stage& stage : procedure.stages) {
    Data operands(stage.inputs.size());
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      if (const Register place = stage.inputs[slot]; place != no_register) {
        operands[slot] =
            stage.spends[slot] ? std::exchange(registers[place], {}) : registers[place];
      }
    }
    if (!stage.eager) {
      write(stage.outputs, run_planned(stage, operands, trace));
      continue;
    }
    const Operation& operation = *stage.eager;
    const Clock::time_point start = trace == nullptr ? Clock::time_point() : Clock::now();
    write(stage.outputs, blaming(*operation.node,
                                 [&] { return run_eager(stage, operation, std::move(operands)); }));
    if (trace != nullptr) {
      const std::chrono::duration<double> time = Clock::now() - start;
      trace->push_back({&stage.eager_step, time.count()});
    }
  }
  // Moved unless it is an output again, so that a loop can grow a sequence in linear time.
  Data results;
  for (auto next = procedure.outputs.begin(); next != procedure.outputs.end(); ++next) {
    Datum& value = registers[*next];
    const bool moves =
        std::holds_alternative<Sequence>(value) &&
        std::find(next + 1, procedure.outputs.end(), *next) == procedure.outputs.end();
    results.push_back(moves ? std::exchange(value, {}) : value);
  }
  return results;
}

Data Runner::run_planned(const Stage& stage, const Data& inputs, Trace* trace) {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  blaming(*stage.program.operations[0].node,
          [&] { std::ranges::transform(inputs, std::back_inserter(tensors), tensor_in); });
  Executor& executor = executor_for(stage, tensors);
  const std::vector<Step>& steps = executor.plan()->steps;
  std::vector<double> times_s(trace == nullptr ? 0 : steps.size());
  const std::vector<Tensor>& results = executor.run(tensors, times_s);
  for (size_t index = 0; trace != nullptr && index < steps.size(); ++index) {
    trace->push_back({&steps[index], times_s[index]});
  }
  return {results.begin(), results.end()};
}

void Runner::count_iteration() {
  if (interrupted_) {
    throw Interrupted();
  }
  if (const int64_t most = plans_.settings().limits.iterations; ++iterations_ > most) {
    throw InputError(
        "the run is past the limit of {} iterations; if its loops do end, raise opt.max_iterations",
        most);
  }
}

Data Runner::run_eager(const Stage& stage, const Operation& operation, Data inputs) {
  const auto& bodies = operation.bodies;
  const size_t own = bodies.empty() ? inputs.size() : bodies[0]->first_capture;
  Action action{operation, plans_.settings().limits, random_};
  std::move(inputs.begin(), inputs.begin() + static_cast<int64_t>(own),
            std::back_inserter(action.inputs));
  action.run_body = [&](std::string_view attribute, Data arguments) {
    const size_t wanted = action.body(attribute).inputs.size();
    if (arguments.size() != wanted) {
      throw InputError("{} takes {}, not {}", attribute,
                       counted(static_cast<int64_t>(wanted), "input"), arguments.size());
    }
    count_iteration();
    const auto body = std::ranges::find(bodies, attribute, &Subgraph::attribute);
    const Procedure& procedure = stage.bodies[body - bodies.begin()];
    for (size_t slot = (*body)->first_capture; arguments.size() < procedure.inputs.size(); ++slot) {
      arguments.push_back(inputs[slot]);
    }
    return run_stages(procedure, std::move(arguments), nullptr);
  };
  Data results = operation.definition->body.perform(action);
  if (results.size() < operation.outputs.size()) {
    throw InputError("it gives {}, not {}", counted(std::ssize(results), "output"),
                     operation.outputs.size());
  }
  return results;
}

}  // namespace runoff::engine
