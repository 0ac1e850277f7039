// The real ONNX Runtime, passed off as a GPU build. Its bound runs wait in the simulated driver's
// queue. With SIMULATED_FALLBACK it admits that every node is on the CPU.
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "runtimes/onnxruntime_api.h"

#ifndef REAL_LIBRARY
#define REAL_LIBRARY "libonnxruntime.so"
#endif

extern "C" {
void simulated_launch(void (*work)(void*), void* argument);
int cuCtxSynchronize();
}

namespace runoff::ort {
namespace {

const ApiBase* real_base = nullptr;
const void* const* real_table = nullptr;
std::array<const void*, EpAssignedNode_GetOperatorType::slot + 1> table;
std::string account;
bool is_appended = false;

struct Launch {
  Session* session;
  const Binding* binding;
};

template <class Entry, class... Arguments>
auto real(Arguments... arguments) {
  return reinterpret_cast<typename Entry::Function*>(const_cast<void*>(real_table[Entry::slot]))(
      arguments...);
}

template <class Entry>
void replace(typename Entry::Function* function) {
  table[Entry::slot] = reinterpret_cast<const void*>(function);
}

void replace_provider() {
  replace<GetAvailableProviders>([](char*** names, int* count) -> Status* {
    static std::string name = "CUDAExecutionProvider";
    static char* letters = name.data();
    *names = &letters;
    *count = 1;
    return nullptr;
  });
  replace<ReleaseAvailableProviders>([](char**, int) -> Status* { return nullptr; });
  replace<CreateCUDAProviderOptions>([](CudaOptions**) -> Status* { return nullptr; });
  replace<UpdateCUDAProviderOptions>([](CudaOptions*, const char* const* keys,
                                        const char* const* values, size_t count) -> Status* {
    for (size_t index = 0; index < count; ++index) {
      account += std::string(keys[index]) + "=" + values[index] + ";";
    }
    return nullptr;
  });
  replace<GetCUDAProviderOptionsAsString>(
      [](const CudaOptions*, Allocator* allocator, char** letters) {
        using AllocatorAlloc = Entry<75, Status*(Allocator*, size_t, char**)>;
        Status* status = real<AllocatorAlloc>(allocator, account.size() + 1, letters);
        std::memcpy(*letters, account.c_str(), account.size() + 1);
        return status;
      });
  replace<SessionOptionsAppendExecutionProvider_CUDA_V2>(
      [](Options*, const CudaOptions*) -> Status* {
        is_appended = true;
        return nullptr;
      });
  replace<EpAssignedSubgraph_GetEpName>([](const Subgraph*, const char** name) -> Status* {
    const bool on_gpu = is_appended && std::getenv("SIMULATED_FALLBACK") == nullptr;
    *name = on_gpu ? "CUDAExecutionProvider" : "CPUExecutionProvider";
    return nullptr;
  });
}

void replace_device() {
  replace<CreateMemoryInfo>([](const char*, int, int, int, Memory** memory) {
    return real<CreateCpuMemoryInfo>(arena_allocator, default_memory, memory);
  });
  replace<RunWithBinding>([](Session* session, const void*, const Binding* binding) -> Status* {
    simulated_launch(
        [](void* argument) {
          const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
          real<RunWithBinding>(launch->session, nullptr, launch->binding);
        },
        new Launch{session, binding});
    return nullptr;
  });
  replace<SynchronizeBoundOutputs>([](Binding*) -> Status* {
    cuCtxSynchronize();
    return nullptr;
  });
}

}  // namespace

extern "C" const ApiBase* OrtGetApiBase() {
  void* library = dlopen(REAL_LIBRARY, RTLD_NOW);
  real_base = reinterpret_cast<const ApiBase* (*)()>(dlsym(library, "OrtGetApiBase"))();
  real_table = real_base->table(assignment_api_version);
  std::copy_n(real_table, table.size(), table.begin());
  replace_provider();
  replace_device();
  static const ApiBase base{[](uint32_t) -> const void* const* { return table.data(); },
                            real_base->version};
  return &base;
}

}  // namespace runoff::ort
