// The driver's functions. Beside the counters, its knobs are MEMORY, VERSION, CAPABILITY,
// MULTIPROCESSORS and FAILS_CAPTURE.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <set>

#include "cuda/stand_in/machine.h"

namespace runoff::engine::cuda {

struct handle::Context {};
struct handle::Module {};
struct handle::Graph {
  std::vector<Work> work;
};
struct handle::ReadyGraph {
  std::shared_ptr<const std::vector<Work>> work;
};
struct handle::Event {
  Stream* stream = nullptr;
  // Below 0 until the stream has come to it.
  std::shared_ptr<double> time_ms = std::make_shared<double>(0);
};

namespace {

using handle::Stream;
using stand_in::enqueue;
using stand_in::enter;
using stand_in::knob;

constexpr int invalid_value = 1;
constexpr int invalid_device = 101;
constexpr int invalid_image = 200;
constexpr int not_found = 500;
constexpr int unsupported_in_capture = 900;
constexpr int capture_invalidated = 901;

handle::Context the_context;
handle::Module the_module;
std::set<Stream*> streams;
std::map<const char*, size_t> pinned;
thread_local int contexts_entered = 0;
thread_local Stream* capturing = nullptr;

template <class T, class Value>
int give(T* target, Value value) {
  *target = static_cast<T>(value);
  return 0;
}

std::unique_lock<std::recursive_mutex> enter_context() {
  if (contexts_entered == 0) {
    stand_in::fail("the thread has no context");
  }
  return enter();
}

// For what may not happen during a capture.
template <class Action>
int outside_capture(Action action) {
  const auto lock = enter_context();
  if (capturing != nullptr) {
    capturing->has_failed = true;
    return unsupported_in_capture;
  }
  return action();
}

template <class Until>
int drain(Stream* stream, Until is_enough) {
  for (; !stream->waiting.empty() && !is_enough(); stream->waiting.pop_front()) {
    stream->waiting.front()();
  }
  return 0;
}

int drain(Stream* stream) {
  return drain(stream, [] { return false; });
}

// Freeing waits for the whole device.
void drain_all() {
  for (Stream* stream : streams) {
    drain(stream);
  }
}

bool is_pinned(const void* memory) {
  const auto after = pinned.upper_bound(static_cast<const char*>(memory));
  return after != pinned.begin() && memory < std::prev(after)->first + std::prev(after)->second;
}

char* bytes_at(Address address, size_t count) {
  return static_cast<char*>(emulated_memory(address, count, 1));
}

}  // namespace

int64_t& stand_in::knob(const std::string& name, int64_t usual) {
  static std::map<std::string, int64_t> knobs;
  const char* given = std::getenv(("STAND_IN_" + name).c_str());
  return knobs.try_emplace(name, given == nullptr ? usual : std::atoll(given)).first->second;
}

std::unique_lock<std::recursive_mutex> stand_in::enter() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

void stand_in::fail(const char* what) {
  std::fprintf(stderr, "stand-in: %s\n", what);
  std::abort();
}

int stand_in::enqueue(Stream* stream, double time_ms, Work work) {
  const auto lock = enter_context();
  const Work timed = [stream, time_ms, work = std::move(work)] {
    work();
    stream->clock_ms += time_ms;
  };
  stream->is_capturing ? stream->captured.push_back(timed) : stream->waiting.push_back(timed);
  return 0;
}

// Returns it through `place`, so that a test can read and turn it.
STAND_IN_API stand_in_knob(const char* name, int64_t usual, int64_t** place) {
  return give(place, &knob(name, usual));
}

STAND_IN_API cuInit(unsigned /*flags*/) {
  return 0;
}
STAND_IN_API cuGetErrorString(int status, const char** words) {
  static const std::map<int, const char*> all{{out_of_memory, "out of memory"},
                                              {invalid_device, "invalid device ordinal"},
                                              {no_code_for_gpu, "no kernel image is available"},
                                              {capture_invalidated, "the capture was invalidated"}};
  return give(words, all.contains(status) ? all.at(status) : nullptr);
}
STAND_IN_API cuDriverGetVersion(int* version) {
  const auto lock = enter();
  return give(version, knob("VERSION", 99'000));
}
STAND_IN_API cuDeviceGet(int* device, int ordinal) {
  return ordinal == 0 ? give(device, 0) : invalid_device;
}
STAND_IN_API cuDeviceGetName(char* name, int size, int /*device*/) {
  return std::snprintf(name, size, "Stand-in") > 0 ? 0 : invalid_value;
}
STAND_IN_API cuDeviceGetPCIBusId(char* /*name*/, int /*size*/, int /*device*/) {
  return invalid_value;
}
STAND_IN_API cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const auto lock = enter();
  const int64_t capability = knob("CAPABILITY", 86);
  return give(value, attribute == multiprocessor_count ? knob("MULTIPROCESSORS", 4)
                     : attribute == capability_major   ? capability / 10
                                                       : capability % 10);
}
STAND_IN_API cuDevicePrimaryCtxRetain(handle::Context** context, int /*device*/) {
  return give(context, &the_context);
}
STAND_IN_API cuCtxSetCurrent(handle::Context* context) {
  return give(&contexts_entered, context == &the_context);
}
STAND_IN_API cuCtxPushCurrent_v2(handle::Context* context) {
  return context == &the_context ? give(&contexts_entered, contexts_entered + 1) : invalid_value;
}
STAND_IN_API cuCtxPopCurrent_v2(handle::Context** context) {
  --contexts_entered;
  return give(context, &the_context);
}
STAND_IN_API cuModuleLoadData(handle::Module** module, const void* image) {
  const bool is_fat_binary = std::memcmp(image, "\x50\xED\x55\xBA", 4) == 0;
  return outside_capture([&] { return is_fat_binary ? give(module, &the_module) : invalid_image; });
}
STAND_IN_API cuModuleUnload(handle::Module* /*module*/) {
  return 0;
}
STAND_IN_API cuModuleGetFunction(handle::Function** function, handle::Module* /*module*/,
                                 const char* name) {
  *function = stand_in::find_kernel(name);
  return *function == nullptr ? not_found : 0;
}

STAND_IN_API cuMemGetInfo_v2(size_t* free, size_t* total) {
  const auto lock = enter_context();
  *free = stand_in::free_bytes();
  return give(total, knob("MEMORY"));
}
STAND_IN_API cuMemAlloc_v2(Address* address, size_t bytes) {
  return outside_capture([&] {
    *address = bytes == 0 ? 0 : stand_in::allocate(bytes);
    return bytes == 0 ? invalid_value : *address == 0 ? out_of_memory : 0;
  });
}
STAND_IN_API cuMemFree_v2(Address address) {
  return outside_capture([&] {
    drain_all();
    stand_in::release(address);
    return 0;
  });
}
STAND_IN_API cuMemAllocHost_v2(void** memory, size_t bytes) {
  return outside_capture([&] {
    *memory = std::memset(new char[bytes], -1, bytes);
    return give(&pinned[static_cast<char*>(*memory)], bytes);
  });
}
STAND_IN_API cuMemFreeHost(void* memory) {
  return outside_capture([&] {
    drain_all();
    pinned.erase(static_cast<char*>(memory));
    delete[] static_cast<char*>(memory);
    return 0;
  });
}
// What is not pinned is read at once, and what is pinned when its turn comes.
STAND_IN_API cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, Stream* stream) {
  const auto lock = enter_context();
  ++knob("UPLOADS");
  const std::string early(static_cast<const char*>(from), is_pinned(from) ? 0 : bytes);
  return enqueue(stream, 0, [=] {
    std::memcpy(bytes_at(to, bytes), early.empty() ? from : early.data(), bytes);
  });
}
STAND_IN_API cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, Stream* stream) {
  const auto lock = enter_context();
  ++knob("DOWNLOADS");
  return enqueue(stream, 0, [=] { std::memcpy(to, bytes_at(from, bytes), bytes); });
}
STAND_IN_API cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Stream* stream) {
  return enqueue(stream, 0,
                 [=] { std::memmove(bytes_at(to, bytes), bytes_at(from, bytes), bytes); });
}
STAND_IN_API cuMemcpyDtoH_v2(void* to, Address from, size_t bytes) {
  return outside_capture(
      [&] { return std::memcpy(to, bytes_at(from, bytes), bytes) == to ? 0 : 1; });
}

STAND_IN_API cuStreamCreate(Stream** stream, unsigned /*flags*/) {
  const auto lock = enter_context();
  return give(stream, *streams.insert(new Stream).first);
}
STAND_IN_API cuStreamDestroy_v2(Stream* stream) {
  const auto lock = enter_context();
  drain(stream);
  streams.erase(stream);
  delete stream;
  return 0;
}
STAND_IN_API cuStreamSynchronize(Stream* stream) {
  return outside_capture([&] { return drain(stream); });
}
STAND_IN_API cuStreamBeginCapture_v2(Stream* stream, int /*mode*/) {
  return outside_capture([&] {
    capturing = stream;
    stream->has_failed = knob("FAILS_CAPTURE") != 0;
    return give(&stream->is_capturing, true);
  });
}
STAND_IN_API cuStreamEndCapture(Stream* stream, handle::Graph** graph) {
  const auto lock = enter_context();
  std::vector<Work> work = std::move(stream->captured);
  stream->captured.clear();
  stream->is_capturing = false;
  capturing = nullptr;
  return stream->has_failed ? capture_invalidated : give(graph, new handle::Graph{std::move(work)});
}
STAND_IN_API cuGraphInstantiateWithFlags(handle::ReadyGraph** ready, handle::Graph* graph,
                                         unsigned long long /*flags*/) {
  return give(ready, new handle::ReadyGraph{std::make_shared<std::vector<Work>>(graph->work)});
}
STAND_IN_API cuGraphLaunch(handle::ReadyGraph* ready, Stream* stream) {
  const auto lock = enter_context();
  ++knob("GRAPH_LAUNCHES");
  return enqueue(stream, 0, [all = ready->work] {
    for (const Work& work : *all) {
      work();
    }
  });
}
STAND_IN_API cuGraphDestroy(handle::Graph* graph) {
  delete graph;
  return 0;
}
STAND_IN_API cuGraphExecDestroy(handle::ReadyGraph* ready) {
  delete ready;
  return 0;
}

STAND_IN_API cuEventCreate(handle::Event** event, unsigned /*flags*/) {
  return give(event, new handle::Event);
}
STAND_IN_API cuEventDestroy_v2(handle::Event* event) {
  delete event;
  return 0;
}
STAND_IN_API cuEventRecord(handle::Event* event, Stream* stream) {
  *event = {stream, std::make_shared<double>(-1)};
  return enqueue(stream, 0, [stream, time_ms = event->time_ms] { *time_ms = stream->clock_ms; });
}
STAND_IN_API cuEventSynchronize(handle::Event* event) {
  return outside_capture([&] {
    return event->stream == nullptr ? 0
                                    : drain(event->stream, [&] { return *event->time_ms >= 0; });
  });
}
STAND_IN_API cuEventElapsedTime(float* time_ms, handle::Event* first, handle::Event* second) {
  const auto lock = enter_context();
  return std::min(*first->time_ms, *second->time_ms) < 0
             ? invalid_value
             : give(time_ms, *second->time_ms - *first->time_ms);
}

// Each takes 10 microseconds by the stream's clock.
STAND_IN_API cuLaunchKernel(handle::Function* function, unsigned blocks, unsigned grid_y,
                            unsigned grid_z, unsigned threads, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, Stream* stream, void** arguments,
                            void** /*extra*/) {
  const auto lock = enter_context();
  ++knob("LAUNCHES");
  const bool is_usual = blocks > 0 && blocks <= INT32_MAX && threads == 256 && shared_bytes == 0 &&
                        grid_y * grid_z * block_y * block_z == 1;
  return is_usual ? enqueue(stream, 0.01, function->bind(arguments[0], blocks)) : invalid_value;
}

}  // namespace runoff::engine::cuda
