// Inference on one set of shapes: copy in, replay, copy out, wait.
#include "engine/cuda/script.h"

namespace runoff::engine::cuda {
namespace {

class GpuReplay : public Replay {
 public:
  GpuReplay(Gpu& gpu, const Plan& plan, std::shared_ptr<std::byte> arena, ThreadPool& pool)
      : arena_(std::move(arena)), offsets_(input_offsets(plan)), queue_(gpu.context()) {
    const Context& context = queue_.context();
    for (size_t slot = 0; slot < plan.inputs.size(); ++slot) {
      inputs_.push_back(arena_.get() + offsets_[slot]);
    }
    staging_ = context.allocate_pinned(offsets_.back() - offsets_[0]);
    script_ = std::make_shared<Script>(gpu, queue_, plan, arena_.get(), inputs_, pool);
    for (size_t slot = 0; slot < plan.outputs.size(); ++slot) {
      const TensorType& type = plan.outputs[slot].type;
      const std::shared_ptr<std::byte> pinned = context.allocate_pinned(type.byte_size());
      on_host_.push_back(Tensor::view(type, pinned.get(), pinned));
      on_device_.push_back(Tensor::view(type, script_->output(slot), arena_));
    }
  }

  const std::vector<Tensor>& run(std::span<const Tensor> inputs, std::span<double> times_s,
                                 Memory memory) override {
    const Context::Scope scope(queue_.context());
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      const Bytes bytes = inputs[slot].bytes();
      if (memory == Memory::device) {
        queue_.copy(bytes.data(), inputs_[slot], bytes.size());
        continue;
      }
      std::byte* staged = staging_.get() + (offsets_[slot] - offsets_[0]);
      copy_bytes(bytes, staged);
      queue_.upload({staged, bytes.size()}, inputs_[slot]);
    }
    times_s.empty() ? script_->run() : script_->time_steps(times_s);
    for (size_t slot = 0; slot < on_host_.size() && memory == Memory::host; ++slot) {
      queue_.download(script_->output(slot),
                      {on_host_[slot].data(), on_host_[slot].bytes().size()});
    }
    queue_.wait();
    return memory == Memory::host ? on_host_ : on_device_;
  }

 private:
  std::shared_ptr<std::byte> arena_;
  std::vector<size_t> offsets_;
  std::vector<std::byte*> inputs_;
  std::shared_ptr<std::byte> staging_;
  std::vector<Tensor> on_host_, on_device_;
  std::shared_ptr<Script> script_;
  // It goes first, and waits for what uses the others.
  Queue queue_;
};

}  // namespace

std::unique_ptr<Replay> Gpu::replay(const Plan& plan, std::shared_ptr<std::byte> arena,
                                    ThreadPool& pool) {
  const Context::Scope scope(*context_);
  return std::make_unique<GpuReplay>(*this, plan, std::move(arena), pool);
}

}  // namespace runoff::engine::cuda
