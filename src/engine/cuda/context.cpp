#include "engine/cuda/context.h"

#include "engine/cuda/image.h"
#include "os/library.h"

namespace runoff::engine::cuda {
namespace {

os::Library load_driver(const Path& library) {
  try {
    return os::Library(library);
  } catch (const UnavailableError&) {
    throw UnavailableError("there is no NVIDIA driver ({}); install it", library.string());
  }
}

std::string size_text(size_t bytes) {
  return format_bytes(static_cast<double>(bytes));
}

}  // namespace

Context::Context(const Path& library, int ordinal) {
  open_driver(library);
  int device = 0;
  int status = driver_.cuInit(0);
  status = status != 0 ? status : driver_.cuDeviceGet(&device, ordinal);
  if (status != 0) {
    throw UnavailableError("the NVIDIA driver has no GPU {} ({}); see nvidia-smi", ordinal,
                           describe(status));
  }
  const auto attribute = [&](int which) {
    int value = 0;
    check(driver_.cuDeviceGetAttribute(&value, which, device));
    return value;
  };
  multiprocessors_ = attribute(multiprocessor_count);
  capability_ = 10 * attribute(capability_major) + attribute(capability_minor);
  // It is never released, since other libraries of this process may share it.
  check(driver_.cuDevicePrimaryCtxRetain(&context_, device));
  load_kernels();
}

Context::~Context() {
  const Scope scope(*this);
  driver_.cuModuleUnload(module_);
}

void Context::open_driver(const Path& library) {
  const os::Library loaded = load_driver(library);
  const KernelImage image = kernel_image();
  if (image.code == nullptr) {
    throw UnavailableError("this build has no CUDA kernels; build runoff with nvcc on the PATH");
  }
  int version = 0;
  loaded.bind(driver_.cuDriverGetVersion, "cuDriverGetVersion");
  driver_.cuDriverGetVersion(&version);
  constexpr int first_with_all_functions = 11'040;
  if (const int needed = std::max(1000 * image.release, first_with_all_functions);
      version < needed) {
    throw UnavailableError(
        "the NVIDIA driver runs CUDA up to {}.{}, and these kernels need {}.{}; update the driver, "
        "or build runoff with an nvcc that it runs",
        version / 1000, version % 1000 / 10, needed / 1000, needed % 1000 / 10);
  }
#define RUNOFF_BIND(name, parameters) loaded.bind(driver_.name, #name);
  RUNOFF_DRIVER_FUNCTIONS(RUNOFF_BIND)
#undef RUNOFF_BIND
}

void Context::load_kernels() {
  const Scope scope(*this);
  const KernelImage image = kernel_image();
  const int status = capability_ < image.capability
                         ? no_code_for_gpu
                         : driver_.cuModuleLoadData(&module_, image.code);
  if (status != 0 && status != out_of_memory) {
    throw UnavailableError(
        "the kernels do not load ({}). They need compute capability {}.{}, and the GPU has {}.{}; "
        "update the driver, or build runoff with an nvcc that suits both",
        describe(status), image.capability / 10, image.capability % 10, capability_ / 10,
        capability_ % 10);
  }
  check(status);
#define RUNOFF_FIND(Name) \
  check(driver_.cuModuleGetFunction(&functions_.emplace_back(), module_, #Name));
  RUNOFF_KERNELS(RUNOFF_FIND)
#undef RUNOFF_FIND
}

Context::Scope::Scope(const Context& context)
    : driver_(context.driver_), has_entered_(driver_.cuCtxPushCurrent_v2(context.context_) == 0) {}

Context::Scope::~Scope() {
  if (handle::Context* left = nullptr; has_entered_) {
    driver_.cuCtxPopCurrent_v2(&left);
  }
}

std::string Context::describe(int status) const {
  const char* words = nullptr;
  driver_.cuGetErrorString(status, &words);
  return words == nullptr ? text("error {}", status) : words;
}

void Context::check(int status) const {
  if (status != 0) {
    throw SystemError("CUDA: {}{}", describe(status),
                      status == out_of_memory ? "; stop other programs on the GPU" : "");
  }
}

std::shared_ptr<std::byte> Context::allocate(size_t bytes) const {
  Address address = 0;
  const int status = driver_.cuMemAlloc_v2(&address, std::max<size_t>(bytes, 1));
  if (status == out_of_memory) {
    throw SystemError(
        "the GPU is out of memory: {} more is needed, and {} is free; use a smaller batch or "
        "input, "
        "or stop other programs on it",
        size_text(bytes), size_text(free_bytes()));
  }
  check(status);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the planner's offsets are added to pointers.
  return own(reinterpret_cast<std::byte*>(address),
             [free = driver_.cuMemFree_v2](std::byte* memory) { free(address_of(memory)); });
}

std::shared_ptr<std::byte> Context::allocate_pinned(size_t bytes) const {
  void* memory = nullptr;
  if (const int status = driver_.cuMemAllocHost_v2(&memory, std::max<size_t>(bytes, 1));
      status != 0) {
    throw SystemError("cannot pin {} of the host's memory ({}); use a smaller batch or input",
                      size_text(bytes), describe(status));
  }
  return own(static_cast<std::byte*>(memory), driver_.cuMemFreeHost);
}

size_t Context::free_bytes() const {
  size_t free = 0;
  size_t total = 0;
  check(driver_.cuMemGetInfo_v2(&free, &total));
  return free;
}

}  // namespace runoff::engine::cuda
