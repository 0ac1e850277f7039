// A GPU's primary context, with the kernels loaded: its memory, and its errors in words.
#pragma once

#include <memory>

#include "engine/cuda/driver_api.h"
#include "engine/cuda/kernels/all.h"

namespace runoff::engine::cuda {

enum KernelNumber : size_t {
#define RUNOFF_NUMBER(Name) number_of_##Name,
  RUNOFF_KERNELS(RUNOFF_NUMBER)
#undef RUNOFF_NUMBER
};
#define RUNOFF_NUMBER(Name)                            \
  constexpr size_t number_of(const Name& /*kernel*/) { \
    return number_of_##Name;                           \
  }
RUNOFF_KERNELS(RUNOFF_NUMBER)
#undef RUNOFF_NUMBER

// What it hands out keeps it alive.
class Context : public std::enable_shared_from_this<Context> {
 public:
  // Throws UnavailableError, with the cure, if the driver, the GPU or the build will not do.
  Context(const Path& library, int ordinal);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // Makes it this thread's for a while, as all that follows needs.
  class Scope {
   public:
    explicit Scope(const Context& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Driver& driver_;
    bool has_entered_;
  };

  const Driver& driver() const { return driver_; }
  // Throws SystemError unless it is 0.
  void check(int status) const;
  // A handle that goes back to the driver when its last holder does.
  template <class Handle, class Release>
  std::shared_ptr<Handle> own(Handle* made, Release release) const {
    return {made, [self = shared_from_this(), release](Handle* handle) {
              const Scope scope(*self);
              release(handle);
            }};
  }

  // The host must not touch the first. The second is host memory that the GPU copies at full speed.
  std::shared_ptr<std::byte> allocate(size_t bytes) const;
  std::shared_ptr<std::byte> allocate_pinned(size_t bytes) const;
  size_t free_bytes() const;

  handle::Function* function(size_t number) const { return functions_[number]; }
  int multiprocessors() const { return multiprocessors_; }
  // 86 for 8.6.
  int capability() const { return capability_; }

 private:
  void open_driver(const Path& library);
  void load_kernels();
  std::string describe(int status) const;

  Driver driver_{};
  handle::Context* context_ = nullptr;
  handle::Module* module_ = nullptr;
  std::vector<handle::Function*> functions_;
  int multiprocessors_ = 0;
  int capability_ = 0;
};

inline Address address_of(const void* on_device) {
  return reinterpret_cast<uintptr_t>(on_device);
}

}  // namespace runoff::engine::cuda
