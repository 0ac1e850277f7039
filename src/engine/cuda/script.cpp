#include "engine/cuda/script.h"

namespace runoff::engine::cuda {

std::vector<size_t> input_offsets(const Plan& plan) {
  std::vector<size_t> offsets{round_up(plan.thread_scratch_offset, tensor_alignment)};
  for (const TensorType& type : plan.inputs) {
    offsets.push_back(offsets.back() + round_up(type.byte_size(), tensor_alignment));
  }
  return offsets;
}

Script::Script(Gpu& gpu, Queue& queue, const Plan& plan, std::byte* arena,
               std::vector<std::byte*> inputs, ThreadPool& pool, int64_t runs_per_graph)
    : gpu_(gpu),
      queue_(queue),
      plan_(plan),
      arena_(arena),
      inputs_(std::move(inputs)),
      operands_(plan.steps.size()),
      runs_per_graph_(runs_per_graph) {
  for (size_t index = 0; index < operands_.size(); ++index) {
    const Step& step = plan.steps[index];
    Operands& operands = operands_[index];
    for (const Place& place : step.inputs) {
      operands.inputs.push_back(address(place, step.routine.is_on_device));
    }
    for (const Place& place : step.outputs) {
      operands.outputs.push_back(arena + place.at);
    }
    operands.buffers = {.inputs = operands.inputs,
                        .outputs = operands.outputs,
                        .pool = &pool,
                        .shared_memory = arena + step.shared_scratch.at,
                        .queue = &queue};
    if (index > 0 && step.routine.is_on_device && plan.steps[index - 1].routine.is_on_device) {
      ++stretches_.back().last;
    } else {
      stretches_.push_back({index, index + 1});
    }
  }
  for (const Plan::Output& output : plan.outputs) {
    outputs_.push_back(address(output.place, true));
  }
  if (!gpu.settings().uses_graphs) {
    return;
  }
  try {
    record(runs_per_graph);
  } catch (const SystemError& error) {
    gpu.warn(
        text("Its CUDA graph could not be captured ({}), so it launches each kernel by itself, "
             "which is slower.",
             error.what()));
  }
}

std::byte* Script::address(const Place& place, bool is_read_on_device) {
  switch (place.kind) {
    case Place::Kind::arena:
      return arena_ + place.at;
    case Place::Kind::input:
      return inputs_[place.at];
    case Place::Kind::constant:
      return is_read_on_device
                 ? constants_.emplace_back(gpu_.constant(plan_.constants[place.at])).get()
                 : nullptr;
    default:
      return nullptr;
  }
}

void Script::launch(size_t first, size_t last) {
  for (size_t index = first; index < last; ++index) {
    const Step& step = plan_.steps[index];
    blaming(*step.node, [&] { step.routine.kernel(operands_[index].buffers); });
  }
}

void Script::record(int64_t runs_per_graph) {
  // A library sets itself up in its first call on a stream, which a capture would not allow.
  for (size_t index = 0; index < operands_.size(); ++index) {
    if (plan_.steps[index].routine.method.starts_with("cu")) {
      launch(index, index + 1);
    }
  }
  queue_.wait();
  for (Stretch& stretch : stretches_) {
    if (plan_.steps[stretch.first].routine.is_on_device) {
      stretch.recording = queue_.record([&] { launch(stretch.first, stretch.last); });
    }
  }
  if (runs_per_graph > 1 && stretches_.size() == 1 && stretches_[0].recording) {
    many_runs_ = queue_.record([&] {
      for (int64_t run = 0; run < runs_per_graph; ++run) {
        launch(0, operands_.size());
      }
    });
  }
}

void Script::run(int64_t times) {
  for (; many_runs_ && times >= runs_per_graph_; times -= runs_per_graph_) {
    queue_.replay(many_runs_);
  }
  for (; times > 0; --times) {
    for (const Stretch& stretch : stretches_) {
      stretch.recording ? queue_.replay(stretch.recording) : launch(stretch.first, stretch.last);
    }
  }
}

void Script::time_steps(std::span<double> times_s) {
  std::vector<Mark> marks(times_s.size() + 1);
  std::ranges::generate(marks, [&] { return queue_.new_mark(); });
  queue_.set(marks[0]);
  for (size_t index = 0; index < times_s.size(); ++index) {
    launch(index, index + 1);
    queue_.set(marks[index + 1]);
  }
  for (size_t index = 0; index < times_s.size(); ++index) {
    times_s[index] = queue_.seconds_between(marks[index], marks[index + 1]);
  }
}

}  // namespace runoff::engine::cuda
