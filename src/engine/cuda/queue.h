// A stream: work that the GPU does in order, while the host goes on. For one caller at a time,
// within its context's Scope.
#pragma once

#include <functional>
#include <map>

#include "engine/cuda/context.h"

namespace runoff::engine::cuda {

using Mark = std::shared_ptr<handle::Event>;
using Recording = std::shared_ptr<handle::ReadyGraph>;

class Queue {
 public:
  explicit Queue(std::shared_ptr<const Context> context);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  const Context& context() const { return *context_; }
  handle::Stream* stream() const { return stream_.get(); }

  template <class Arguments>
  void launch(const Arguments& kernel, int64_t blocks) {
    launch_function(number_of(kernel), &kernel, blocks);
  }
  template <class Arguments>
  void launch_for_each(const Arguments& kernel) {
    launch(kernel, divide_up(kernel.count, block_threads));
  }

  // The host's side must stay as it is until a wait.
  void upload(Bytes source, std::byte* target);
  void download(const std::byte* source, std::span<std::byte> target);
  void copy(const std::byte* source, std::byte* target, size_t bytes);

  // For all that was given. Throws InputError if a kernel has met an index that is out of range.
  void wait();
  // Where a kernel reports that.
  Global<uint32_t> fault();

  Mark new_mark() const;
  void set(const Mark& mark);
  void wait_for(const Mark& mark) const;
  double seconds_between(const Mark& first, const Mark& second) const;

  // Records what `work` gives to this queue, and runs none of it. Throws SystemError, and leaves
  // the queue usable, if that fails.
  Recording record(const std::function<void()>& work);
  void replay(const Recording& recording);

  // For a step on the host. It stays valid until the next call.
  std::byte* host_memory(size_t bytes);
  // What a library keeps for this stream, by the library's name.
  std::shared_ptr<void>& library_state(std::string_view name) { return library_states_[name]; }

 private:
  void launch_function(size_t number, const void* arguments, int64_t blocks);

  std::shared_ptr<const Context> context_;
  const Driver& driver_;
  std::shared_ptr<handle::Stream> stream_;
  std::shared_ptr<std::byte> fault_;
  std::shared_ptr<std::byte> fault_copy_;
  bool may_fault_ = false;
  std::shared_ptr<std::byte> host_memory_;
  size_t host_bytes_ = 0;
  std::map<std::string_view, std::shared_ptr<void>> library_states_;
};

}  // namespace runoff::engine::cuda
