// The entries of ONNX Runtime's C function table that runoff calls, so that it builds with no SDK.
// The table only ever grows. tests/abi holds each slot and signature against the real header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "os/file.h"

namespace runoff::ort {

// Every entry below is in this version of the table, from release 1.8,
inline constexpr uint32_t api_version = 8;
// except some of those for GPUs,
inline constexpr uint32_t device_api_version = 11;
// and those on the assignment of nodes.
inline constexpr uint32_t assignment_api_version = 24;
// The first release whose CUDA provider has `use_tf32`.
inline constexpr uint32_t tf32_api_version = 18;

struct Status;
struct Env;
struct Options;
struct Session;
struct Value;
struct Memory;
struct TensorInfo;
struct Allocator;
struct Subgraph;
struct AssignedNode;
struct Binding;
struct CudaOptions;
struct TensorRtOptions;
using PathChar = Path::value_type;

struct ApiBase {
  const void* const* (*table)(uint32_t version);
  const char* (*version)();
};

template <size_t index, class Signature>
struct Entry {
  static constexpr size_t slot = index;
  using Function = Signature;
};

using GetErrorMessage = Entry<2, const char*(const Status*)>;
using CreateEnv = Entry<3, Status*(int log_level, const char* log_name, Env**)>;
using DisableTelemetryEvents = Entry<6, Status*(const Env*)>;
using CreateSession = Entry<7, Status*(const Env*, const PathChar*, const Options*, Session**)>;
using Run =
    Entry<9, Status*(Session*, const void* run_options, const char* const* input_names,
                     const Value* const* inputs, size_t input_count,
                     const char* const* output_names, size_t output_count, Value** outputs)>;
using CreateSessionOptions = Entry<10, Status*(Options**)>;
using SetOptimizedModelFilePath = Entry<11, Status*(Options*, const PathChar*)>;
using EnableProfiling = Entry<14, Status*(Options*, const PathChar* file_prefix)>;
using DisableMemPattern = Entry<17, Status*(Options*)>;
using DisableCpuMemArena = Entry<19, Status*(Options*)>;
using SetSessionGraphOptimizationLevel = Entry<23, Status*(Options*, int level)>;
using SetIntraOpNumThreads = Entry<24, Status*(Options*, int)>;
using SetInterOpNumThreads = Entry<25, Status*(Options*, int)>;
using SessionGetOutputName = Entry<37, Status*(const Session*, size_t index, Allocator*, char**)>;
using CreateTensorWithDataAsOrtValue =
    Entry<49, Status*(const Memory*, void* data, size_t bytes, const int64_t* shape, size_t rank,
                      int element_type, Value**)>;
using GetTensorMutableData = Entry<51, Status*(Value*, void**)>;
using GetTensorElementType = Entry<60, Status*(const TensorInfo*, int*)>;
using GetDimensionsCount = Entry<61, Status*(const TensorInfo*, size_t*)>;
using GetDimensions = Entry<62, Status*(const TensorInfo*, int64_t*, size_t)>;
using GetTensorTypeAndShape = Entry<65, Status*(const Value*, TensorInfo**)>;
using CreateMemoryInfo =
    Entry<68, Status*(const char* name, int allocator, int ordinal, int memory_type, Memory**)>;
using CreateCpuMemoryInfo = Entry<69, Status*(int allocator, int memory_type, Memory**)>;
using AllocatorFree = Entry<76, Status*(Allocator*, void*)>;
using GetAllocatorWithDefaultOptions = Entry<78, Status*(Allocator**)>;
using ReleaseEnv = Entry<92, void(Env*)>;
using ReleaseStatus = Entry<93, void(Status*)>;
using ReleaseMemoryInfo = Entry<94, void(Memory*)>;
using ReleaseSession = Entry<95, void(Session*)>;
using ReleaseValue = Entry<96, void(Value*)>;
using ReleaseTensorTypeAndShapeInfo = Entry<99, void(TensorInfo*)>;
using ReleaseSessionOptions = Entry<100, void(Options*)>;
using SessionEndProfiling = Entry<110, Status*(Session*, Allocator*, char** file)>;
using AddFreeDimensionOverrideByName = Entry<124, Status*(Options*, const char*, int64_t)>;
using GetAvailableProviders = Entry<125, Status*(char***, int* count)>;
using ReleaseAvailableProviders = Entry<126, Status*(char**, int count)>;
using AddSessionConfigEntry = Entry<130, Status*(Options*, const char* key, const char* value)>;
using RunWithBinding = Entry<133, Status*(Session*, const void* run_options, const Binding*)>;
using CreateIoBinding = Entry<134, Status*(Session*, Binding**)>;
using ReleaseIoBinding = Entry<135, void(Binding*)>;
using BindInput = Entry<136, Status*(Binding*, const char* name, const Value*)>;
using BindOutputToDevice = Entry<138, Status*(Binding*, const char* name, const Memory*)>;
using GetBoundOutputValues = Entry<140, Status*(const Binding*, Allocator*, Value***, size_t*)>;
using SessionOptionsAppendExecutionProvider_TensorRT_V2 =
    Entry<170, Status*(Options*, const TensorRtOptions*)>;
using CreateTensorRTProviderOptions = Entry<171, Status*(TensorRtOptions**)>;
using UpdateTensorRTProviderOptions = Entry<172, Status*(TensorRtOptions*, const char* const* keys,
                                                         const char* const* values, size_t)>;
using GetTensorRTProviderOptionsAsString =
    Entry<173, Status*(const TensorRtOptions*, Allocator*, char**)>;
using ReleaseTensorRTProviderOptions = Entry<174, void(TensorRtOptions*)>;
using SynchronizeBoundInputs = Entry<202, Status*(Binding*)>;
using SynchronizeBoundOutputs = Entry<203, Status*(Binding*)>;
using SessionOptionsAppendExecutionProvider_CUDA_V2 =
    Entry<204, Status*(Options*, const CudaOptions*)>;
using CreateCUDAProviderOptions = Entry<205, Status*(CudaOptions**)>;
using UpdateCUDAProviderOptions =
    Entry<206, Status*(CudaOptions*, const char* const* keys, const char* const* values, size_t)>;
using GetCUDAProviderOptionsAsString = Entry<207, Status*(const CudaOptions*, Allocator*, char**)>;
using ReleaseCUDAProviderOptions = Entry<208, void(CudaOptions*)>;
using Session_GetEpGraphAssignmentInfo =
    Entry<407, Status*(const Session*, const Subgraph* const**, size_t* count)>;
using EpAssignedSubgraph_GetEpName = Entry<408, Status*(const Subgraph*, const char**)>;
using EpAssignedSubgraph_GetNodes =
    Entry<409, Status*(const Subgraph*, const AssignedNode* const**, size_t* count)>;
using EpAssignedNode_GetOperatorType = Entry<412, Status*(const AssignedNode*, const char**)>;

inline constexpr int log_errors_only = 3;
inline constexpr int optimize_nothing = 0;
inline constexpr int optimize_basic = 1;
inline constexpr int optimize_extended = 2;
inline constexpr int optimize_all = 99;
inline constexpr int device_allocator = 0;
inline constexpr int arena_allocator = 1;
inline constexpr int default_memory = 0;

}  // namespace runoff::ort
