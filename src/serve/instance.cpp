#include "serve/instance.h"

#include <algorithm>
#include <bit>

namespace runoff::serve {
namespace {

constexpr int warm_up_calls = 2;
constexpr double long_first_call_ns = 1e9;
constexpr int64_t most_files_held = 500;
constexpr size_t most_bytes_held = size_t{256} << 20U;

}  // namespace

Instance::Instance(const ServedModel& model, const Path& scratch, Progress& progress)
    : folder_(scratch), worker_(model.command, model.timeout_s, progress) {
  effect_ = worker_.load(model.load);
  effect_.version = worker_.version();
  if (lower(effect_.device) != model.load.device) {
    throw UnavailableError("device {} was asked for, but the worker runs on {}", model.load.device,
                           one_line(effect_.device, 40));
  }
  if (worker_.can("keeps_output_file")) {
    outputs_ = std::make_unique<os::SharedMemory>(folder_.path() / "outputs", 1);
  }
  for (int call = 0; model.warm_up && call < warm_up_calls; ++call) {
    if (static_cast<double>(infer({&*model.warm_up, 1}).times.model_ns) > long_first_call_ns) {
      break;
    }
  }
}

void Instance::retire_memory() {
  if (memory_ && !worker_.release(memory_->path())) {
    ++files_held_;
    bytes_held_ += memory_->bytes().size();
  }
  memory_.reset();
}

void Instance::check_recovery(const ServedModel& model) {
  try {
    if (model.warm_up && is_sound()) {
      infer({&*model.warm_up, 1});
    }
  } catch (const Error&) {
    is_spoiled_ = true;
  }
}

bool Instance::is_worn() const {
  return is_spoiled_ || files_held_ > most_files_held || bytes_held_ > most_bytes_held;
}

TimedAnswer Instance::infer(std::span<const TensorSet> requests) {
  PlacedSample places;
  size_t size = 0;
  for (size_t input = 0; input < requests[0].size(); ++input) {
    TensorType type = requests[0][input].tensor.type();
    for (const TensorSet& request : requests.subspan(1)) {
      type.shape[0] += request[input].tensor.shape()[0];
    }
    places.push_back({requests[0][input].name, type, {}, size});
    size += round_up(std::max<size_t>(type.byte_size(), 1), tensor_alignment);
  }
  // The protocol promises a worker that a file never changes, unless it says that it need not.
  const bool reusable = worker_.can("rereads_inputs");
  if (!reusable || !memory_ || memory_->bytes().size() < size) {
    retire_memory();
    memory_ = std::make_unique<os::SharedMemory>(folder_.path() / text("inputs-{}", ++files_made_),
                                                 reusable ? std::bit_ceil(size) : size + 1);
  }
  for (size_t input = 0; input < places.size(); ++input) {
    places[input].file = memory_->path().string();
    std::byte* next = memory_->bytes().data() + places[input].offset;
    for (const TensorSet& request : requests) {
      next = copy_bytes(request[input].tensor.bytes(), next);
    }
  }
  return worker_.infer_timed(places, folder_.path() / "outputs", true);
}

std::optional<int64_t> batch_rows(const TensorSet& inputs) {
  const bool shared = !inputs.empty() && std::ranges::all_of(inputs, [&](const NamedTensor& input) {
    return !input.tensor.shape().empty() && input.tensor.shape()[0] == inputs[0].tensor.shape()[0];
  });
  return shared ? std::optional(inputs[0].tensor.shape()[0]) : std::nullopt;
}

bool can_join(const TensorSet& one, const TensorSet& other) {
  return std::ranges::equal(one, other, [](const NamedTensor& ours, const NamedTensor& theirs) {
    return std::ranges::equal(std::span(ours.tensor.shape()).subspan(1),
                              std::span(theirs.tensor.shape()).subspan(1));
  });
}

std::optional<std::vector<TensorSet>> split_outputs(const TensorSet& outputs,
                                                    std::span<const TensorSet> requests) {
  int64_t total = 0;
  for (const TensorSet& request : requests) {
    total += batch_rows(request).value();
  }
  if (batch_rows(outputs) != total) {
    return std::nullopt;
  }
  std::vector<TensorSet> parts;
  int64_t first = 0;
  for (const TensorSet& request : requests) {
    const int64_t rows = batch_rows(request).value();
    for (NamedTensor& output : parts.emplace_back(outputs)) {
      output.tensor = output.tensor.rows(first, rows);
    }
    first += rows;
  }
  return parts;
}

}  // namespace runoff::serve
