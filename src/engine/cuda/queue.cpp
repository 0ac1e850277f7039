#include "engine/cuda/queue.h"

namespace runoff::engine::cuda {
namespace {

constexpr uint32_t no_fault = 0;
const Bytes cleared_fault = std::as_bytes(std::span(&no_fault, 1));

}  // namespace

Queue::Queue(std::shared_ptr<const Context> context)
    : context_(std::move(context)), driver_(context_->driver()) {
  const Context::Scope scope(*context_);
  handle::Stream* made = nullptr;
  context_->check(driver_.cuStreamCreate(&made, non_blocking_stream));
  stream_ = context_->own(made, driver_.cuStreamDestroy_v2);
  fault_ = context_->allocate(sizeof no_fault);
  fault_copy_ = context_->allocate_pinned(sizeof no_fault);
  upload(cleared_fault, fault_.get());
}

Queue::~Queue() {
  const Context::Scope scope(*context_);
  driver_.cuStreamSynchronize(stream());
}

void Queue::launch_function(size_t number, const void* arguments, int64_t blocks) {
  void* parameter = const_cast<void*>(arguments);
  if (blocks > 0) {
    context_->check(driver_.cuLaunchKernel(context_->function(number), blocks, 1, 1, block_threads,
                                           1, 1, 0, stream(), &parameter, nullptr));
  }
}

void Queue::upload(Bytes source, std::byte* target) {
  if (!source.empty()) {
    context_->check(
        driver_.cuMemcpyHtoDAsync_v2(address_of(target), source.data(), source.size(), stream()));
  }
}

void Queue::download(const std::byte* source, std::span<std::byte> target) {
  if (!target.empty()) {
    context_->check(
        driver_.cuMemcpyDtoHAsync_v2(target.data(), address_of(source), target.size(), stream()));
  }
}

void Queue::copy(const std::byte* source, std::byte* target, size_t bytes) {
  if (bytes > 0) {
    context_->check(
        driver_.cuMemcpyDtoDAsync_v2(address_of(target), address_of(source), bytes, stream()));
  }
}

void Queue::wait() {
  if (may_fault_) {
    download(fault_.get(), {fault_copy_.get(), sizeof no_fault});
  }
  context_->check(driver_.cuStreamSynchronize(stream()));
  if (may_fault_ && std::memcmp(fault_copy_.get(), &no_fault, sizeof no_fault) != 0) {
    upload(cleared_fault, fault_.get());
    throw InputError(
        "an index is out of range for its table; on the CPU, the error names the node");
  }
}

Global<uint32_t> Queue::fault() {
  may_fault_ = true;
  return {reinterpret_cast<uint32_t*>(fault_.get())};
}

Mark Queue::new_mark() const {
  handle::Event* made = nullptr;
  context_->check(driver_.cuEventCreate(&made, 0));
  return context_->own(made, driver_.cuEventDestroy_v2);
}

void Queue::set(const Mark& mark) {
  context_->check(driver_.cuEventRecord(mark.get(), stream()));
}

void Queue::wait_for(const Mark& mark) const {
  context_->check(driver_.cuEventSynchronize(mark.get()));
}

double Queue::seconds_between(const Mark& first, const Mark& second) const {
  wait_for(second);
  float time_ms = 0;
  context_->check(driver_.cuEventElapsedTime(&time_ms, first.get(), second.get()));
  return time_ms / 1e3;
}

Recording Queue::record(const std::function<void()>& work) {
  context_->check(driver_.cuStreamBeginCapture_v2(stream(), capture_in_this_thread));
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  handle::Graph* graph = nullptr;
  int status = driver_.cuStreamEndCapture(stream(), &graph);
  handle::ReadyGraph* ready = nullptr;
  if (status == 0) {
    status = failure ? 0 : driver_.cuGraphInstantiateWithFlags(&ready, graph, 0);
    driver_.cuGraphDestroy(graph);
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  context_->check(status);
  return context_->own(ready, driver_.cuGraphExecDestroy);
}

void Queue::replay(const Recording& recording) {
  context_->check(driver_.cuGraphLaunch(recording.get(), stream()));
}

std::byte* Queue::host_memory(size_t bytes) {
  if (bytes > host_bytes_ || !host_memory_) {
    wait();
    host_memory_ = context_->allocate_pinned(bytes);
    host_bytes_ = bytes;
  }
  return host_memory_.get();
}

}  // namespace runoff::engine::cuda
