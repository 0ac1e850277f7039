// Training on a GPU. The variables live there, and the host's tensors are copies on demand.
#include "engine/gradients/classroom.h"

#include "engine/cpu/training/kernels.h"
#include "engine/cuda/routines.h"
#include "engine/cuda/script.h"
#include "engine/passes/passes.h"
#include "engine/weight_cache.h"

namespace runoff::engine::cuda {
namespace {

using gradients::inputs_slot;
using gradients::Variable;

constexpr int64_t steps_per_graph = 8;

// For examples that do not fit the device: the host gathers a batch into one pinned buffer while
// the other is on its way.
class Feeder {
 public:
  Feeder(const Tensor& examples, int64_t most_rows, Queue& queue)
      : examples_(examples), row_bytes_(examples.rows(0, 1).bytes().size()), queue_(queue) {
    for (Buffer& buffer : buffers_) {
      buffer = {queue.context().allocate_pinned(most_rows * row_bytes_), queue.new_mark()};
    }
  }

  template <class RowAt>
  void feed(int64_t count, RowAt row_at, std::byte* target) {
    std::swap(buffers_[0], buffers_[1]);
    const Buffer& buffer = buffers_[0];
    queue_.wait_for(buffer.sent);
    for (int64_t place = 0; place < count; ++place) {
      std::memcpy(buffer.memory.get() + place * row_bytes_,
                  examples_.data() + row_at(place) * row_bytes_, row_bytes_);
    }
    queue_.upload({buffer.memory.get(), count * row_bytes_}, target);
    queue_.set(buffer.sent);
  }

 private:
  struct Buffer {
    std::shared_ptr<std::byte> memory;
    Mark sent;
  };

  const Tensor& examples_;
  size_t row_bytes_;
  Queue& queue_;
  std::array<Buffer, 2> buffers_;
};

class GpuClassroom : public gradients::Classroom {
 public:
  GpuClassroom(Gpu& gpu, const Lesson& lesson, const std::vector<Variable>& variables,
               const Options& options)
      : lesson_(lesson),
        variables_(variables),
        pool_(options.threads),
        target_{.simd = cpu::choose_simd(options.instruction_set),
                .pool = pool_,
                .weights = weights_,
                .device = &gpu},
        memory_(variables.size()),
        queue_(gpu.context()) {
    for (size_t slot = 0; slot < variables.size(); ++slot) {
      memory_[slot] = slot == inputs_slot ? nullptr : gpu.upload(variables[slot].tensor.bytes());
    }
    // The rest is left to the arena, and to others.
    const bool is_fed = lesson.inputs.bytes().size() > queue_.context().free_bytes() / 2;
    if (is_fed) {
      const int64_t most_rows = std::max(lesson.batch, lesson.scoring_batch);
      feeder_.emplace(lesson.inputs, most_rows, queue_);
      memory_[inputs_slot] = gpu.allocate(most_rows * lesson.inputs.rows(0, 1).bytes().size());
      gpu.warn("The examples do not fit the GPU, so each batch is sent to it in turn.");
    } else {
      memory_[inputs_slot] = gpu.upload(lesson.inputs.bytes());
    }
    step_plan_ = plan_of(gradients::step_program(lesson, variables, is_fed));
    scoring_plan_ = plan_of(gradients::scoring_program(lesson, variables, is_fed));
    arena_ = gpu.allocate(std::max(step_plan_.arena_bytes, scoring_plan_.arena_bytes));
    std::vector<std::byte*> addresses(memory_.size());
    std::ranges::transform(memory_, addresses.begin(), [](const auto& each) { return each.get(); });
    step_ = std::make_unique<Script>(gpu, queue_, step_plan_, arena_.get(), addresses, pool_,
                                     is_fed ? 1 : steps_per_graph);
    scoring_ = std::make_unique<Script>(gpu, queue_, scoring_plan_, arena_.get(), addresses, pool_);
    scores_ = Tensor(DType::float32, scoring_plan_.outputs[0].type.shape);
  }

  void run(int64_t steps) override {
    const Context::Scope scope(queue_.context());
    if (!feeder_) {
      return step_->run(steps);
    }
    for (StepClock clock = read_clock(); steps > 0; --steps, ++clock.step) {
      feed_batch(clock);
      step_->run();
    }
  }

  Tensor score() override {
    const Context::Scope scope(queue_.context());
    if (feeder_) {
      const auto* rows = variables_[gradients::scored_rows_slot].tensor.data<int64_t>();
      feeder_->feed(
          lesson_.scoring_batch, [&](int64_t place) { return rows[place]; },
          memory_[inputs_slot].get());
    }
    scoring_->run();
    download(scoring_->output(0), scores_);
    return scores_;
  }

  std::vector<StepProfile> profile() override {
    const Context::Scope scope(queue_.context());
    if (feeder_) {
      feed_batch(read_clock());
    }
    std::vector<double> times_s(step_plan_.steps.size());
    step_->time_steps(times_s);
    std::vector<StepProfile> profiles(times_s.size());
    std::ranges::transform(step_plan_.steps, times_s, profiles.begin(), profile_of);
    return profiles;
  }

  void fetch(size_t slot) override {
    const Context::Scope scope(queue_.context());
    download(memory_[slot].get(), variables_[slot].tensor);
  }

  void send(size_t slot) override {
    const Context::Scope scope(queue_.context());
    queue_.upload(variables_[slot].tensor.bytes(), memory_[slot].get());
    queue_.wait();
  }

 private:
  Plan plan_of(Program program) const {
    batch_products(program);
    choose_fast_kernels(program);
    cpu::choose_training_kernels(program);
    fuse(program);
    cpu::fuse_training_kernels(program);
    gradients::hasten_updates(program);
    move_to_gpu(program);
    return make_plan(program, target_);
  }

  // A tensor is a handle, so its copy leads to the same elements.
  void download(const std::byte* source, Tensor target) {
    queue_.download(source, {target.data(), target.bytes().size()});
    queue_.wait();
  }

  StepClock read_clock() {
    fetch(gradients::clock_slot);
    const auto* clock = variables_[gradients::clock_slot].tensor.data<int64_t>();
    return {clock[0], clock[1]};
  }

  // The device draws the same rows, for their targets.
  void feed_batch(const StepClock& clock) {
    const auto row_at = [&](int64_t place) {
      return lesson_.rows.data<int64_t>()[drawn_row(lesson_.batching(), clock, place)];
    };
    feeder_.value().feed(lesson_.batch, row_at, memory_[inputs_slot].get());
  }

  const Lesson& lesson_;
  const std::vector<Variable>& variables_;
  ThreadPool pool_;
  WeightCache weights_;
  Target target_;
  std::vector<std::shared_ptr<std::byte>> memory_;
  Plan step_plan_, scoring_plan_;
  std::shared_ptr<std::byte> arena_;
  std::unique_ptr<Script> step_, scoring_;
  std::optional<Feeder> feeder_;
  Tensor scores_;
  // It goes first, and waits for what uses the others.
  Queue queue_;
};

}  // namespace

std::unique_ptr<gradients::Classroom> Gpu::classroom(const Lesson& lesson,
                                                     const std::vector<Variable>& variables,
                                                     const Options& options) {
  const Context::Scope scope(*context_);
  return std::make_unique<GpuClassroom>(*this, lesson, variables, options);
}

}  // namespace runoff::engine::cuda
