// A made-up NVIDIA driver and NVML, whose device does its work only when it is waited for.
//
// SIMULATED_FOLDER         holds a file for each process that has memory on the device
// SIMULATED_ROOM           how many such processes fit
// SIMULATED_FORGETS_SYNC   waiting does nothing, as if the caller had left it out
// SIMULATED_CAPABILITY     the GPU's major version
// SIMULATED_JETSON         NVML does not start
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>

#include "runtimes/cuda_api.h"

namespace {

constexpr int work_us = 20'000;
constexpr unsigned long long process_bytes = 300'000'000;
constexpr int out_of_memory = 2;
constexpr int invalid_device = 101;

std::deque<std::pair<void (*)(void*), void*>> queue;
int own_place = -1;

int setting(const char* name, int otherwise = 0) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::atoi(value);
}

// A descriptor, or -1 if another process holds that place.
int take_place(int place) {
  const char* folder = std::getenv("SIMULATED_FOLDER");
  const std::string file =
      std::string(folder == nullptr ? "." : folder) + "/place-" + std::to_string(place);
  const int descriptor = open(file.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    return descriptor;
  }
  close(descriptor);
  return -1;
}

int room() {
  return setting("SIMULATED_ROOM", 8);
}

template <class T, class Value>
int give(T* target, Value value) {
  *target = value;
  return 0;
}

int give_text(char* target, size_t size, const char* words) {
  std::snprintf(target, size, "%s", words);
  return 0;
}

// The device's addresses are the host's.
void* at(unsigned long long address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

extern "C" {

void simulated_launch(void (*work)(void*), void* argument) {
  queue.emplace_back(work, argument);
}

int cuCtxSynchronize() {
  for (; setting("SIMULATED_FORGETS_SYNC") == 0 && !queue.empty(); queue.pop_front()) {
    usleep(work_us);
    queue.front().first(queue.front().second);
  }
  return 0;
}

int cuMemAlloc_v2(unsigned long long* address, size_t bytes) {
  for (int place = 0; own_place < 0 && place < room(); ++place) {
    own_place = take_place(place);
  }
  return own_place < 0 ? out_of_memory
                       : give(address, reinterpret_cast<uintptr_t>(std::calloc(bytes, 1)));
}

int cuMemFree_v2(unsigned long long address) {
  std::free(at(address));
  return 0;
}
int cuMemcpyHtoD_v2(unsigned long long to, const void* from, size_t bytes) {
  std::memcpy(at(to), from, bytes);
  return 0;
}
int cuMemcpyDtoH_v2(void* to, unsigned long long from, size_t bytes) {
  std::memcpy(to, at(from), bytes);
  return 0;
}
int cuInit(unsigned /*flags*/) {
  return 0;
}
int cuGetErrorString(int status, const char** words) {
  return give(words, status == out_of_memory ? "out of memory" : "invalid device ordinal");
}
int cuDriverGetVersion(int* version) {
  return give(version, 12040);
}
int cuDeviceGet(int* device, int ordinal) {
  return ordinal == 0 ? give(device, 0) : invalid_device;
}
int cuDeviceGetName(char* name, int size, int /*device*/) {
  return give_text(name, size, "Simulated GPU");
}
int cuDeviceGetPCIBusId(char* id, int size, int /*device*/) {
  return give_text(id, size, "0000:01:00.0");
}
int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  return give(value,
              attribute == runoff::cuda::capability_major ? setting("SIMULATED_CAPABILITY", 8) : 6);
}
int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  return give(context, &queue);
}
int cuCtxSetCurrent(void* /*context*/) {
  return 0;
}
int cuStreamCreate(void** stream, unsigned /*flags*/) {
  return give(stream, &queue);
}

int nvmlInit_v2() {
  return setting("SIMULATED_JETSON");
}
int nvmlSystemGetDriverVersion(char* version, unsigned size) {
  return give_text(version, size, "550.1");
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* /*id*/, void** device) {
  return give(device, &queue);
}
int nvmlDeviceGetClockInfo(void* /*device*/, int clock, unsigned* mhz) {
  return give(mhz, clock == runoff::nvml::processor_clock ? 1200 : 5000);
}
int nvmlDeviceGetTemperature(void* /*device*/, int /*sensor*/, unsigned* celsius) {
  return give(celsius, 83);
}
// Idle, and at its power limit.
int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, unsigned long long* reasons) {
  return give(reasons, 0x01 | 0x04);
}

int nvmlDeviceGetMemoryInfo(void* /*device*/, runoff::nvml::Memory* memory) {
  *memory = {.total = process_bytes * room()};
  for (int place = 0; place < room(); ++place) {
    const int descriptor = take_place(place);
    (descriptor < 0 ? memory->used : memory->free) += process_bytes;
    close(descriptor);
  }
  return 0;
}
}
