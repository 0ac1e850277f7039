#include "runtimes/cuda.h"

#include <array>

#include "os/library.h"

namespace runoff::cuda {
namespace {

constexpr int longest_text = 256;
constexpr int ampere = 8;

os::Library open_driver() {
  try {
    return os::Library(driver_library);
  } catch (const UnavailableError&) {
    throw UnavailableError("there is no NVIDIA driver ({}); install it", driver_library);
  }
}

}  // namespace

Gpu::Gpu(int ordinal) {
  const os::Library library = open_driver();
#define RUNOFF_BIND(name) library.bind(driver_.name, #name)
  RUNOFF_BIND(cuInit);
  RUNOFF_BIND(cuGetErrorString);
  RUNOFF_BIND(cuDriverGetVersion);
  RUNOFF_BIND(cuDeviceGet);
  RUNOFF_BIND(cuDeviceGetName);
  RUNOFF_BIND(cuDeviceGetPCIBusId);
  RUNOFF_BIND(cuDeviceGetAttribute);
  RUNOFF_BIND(cuDevicePrimaryCtxRetain);
  RUNOFF_BIND(cuCtxSetCurrent);
  RUNOFF_BIND(cuMemcpyDtoH_v2);
#undef RUNOFF_BIND
  try {
    check(driver_.cuInit(0));
    check(driver_.cuDeviceGet(&device_, ordinal));
  } catch (const Error& error) {
    throw UnavailableError("the NVIDIA driver has no GPU {} ({}); see nvidia-smi", ordinal,
                           error.what());
  }
}

void Gpu::check(int status) const {
  if (status != 0) {
    const char* words = nullptr;
    driver_.cuGetErrorString(status, &words);
    throw Error(words != nullptr ? words : text("CUDA error {}", status));
  }
}

int Gpu::attribute(int which) const {
  int value = 0;
  check(driver_.cuDeviceGetAttribute(&value, which, device_));
  return value;
}

std::string Gpu::name() const {
  std::array<char, longest_text + 1> letters{};
  check(driver_.cuDeviceGetName(letters.data(), longest_text, device_));
  return letters.data();
}

std::string Gpu::bus_id() const {
  std::array<char, longest_text + 1> letters{};
  // A Jetson's is on no bus.
  driver_.cuDeviceGetPCIBusId(letters.data(), longest_text, device_);
  return letters.data();
}

std::string Gpu::capability() const {
  return text("{}.{}", attribute(capability_major), attribute(capability_minor));
}

bool Gpu::has_tf32() const {
  return attribute(capability_major) >= ampere;
}

std::string Gpu::newest_cuda() const {
  int number = 0;
  check(driver_.cuDriverGetVersion(&number));
  return text("{}.{}", number / 1000, number % 1000 / 10);
}

void Gpu::copy_to_host(void* to, const void* from, size_t bytes) const {
  std::call_once(retained_, [&] { check(driver_.cuDevicePrimaryCtxRetain(&context_, device_)); });
  check(driver_.cuCtxSetCurrent(context_));
  check(driver_.cuMemcpyDtoH_v2(to, reinterpret_cast<uintptr_t>(from), bytes));
}

bool has_gpu() {
  try {
    return !Gpu(0).name().empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace runoff::cuda
