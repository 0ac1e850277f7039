// Tries routines for one layer against each other.
#include <algorithm>

#include "base/random.h"
#include "engine/cuda/libraries.h"

namespace runoff::engine::cuda {
namespace {

class Trial {
 public:
  Trial(const Call& call, Gpu& gpu)
      : queue_(gpu.trials()), inputs_(call.input_count()), type_(call.output().type) {
    for (size_t slot = 0; slot < inputs_.size(); ++slot) {
      if (call.has(slot)) {
        const Tensor values =
            call.input(slot).constant ? call.input(slot).load() : noise(call.shape(slot));
        inputs_[slot] = memory_.emplace_back(gpu.upload(values.bytes())).get();
      }
    }
    output_ = memory_.emplace_back(gpu.allocate(type_.byte_size())).get();
  }

  // Returns its results, and its time within a graph. Throws SystemError if it fails.
  std::pair<Tensor, double> run(const Routine& routine) {
    constexpr int repeats = 4;
    const std::shared_ptr<std::byte> scratch =
        queue_.context().allocate(routine.scratch.shared_bytes);
    const Buffers buffers{.inputs = inputs_,
                          .outputs = {&output_, 1},
                          .shared_memory = scratch.get(),
                          .queue = &queue_};
    Tensor results = noise(type_.shape);
    // What the last one wrote must not count for this one.
    queue_.upload(results.bytes(), output_);
    queue_.wait();
    routine.kernel(buffers);
    queue_.download(output_, {results.data(), type_.byte_size()});
    queue_.wait();
    const Recording recording = queue_.record([&] {
      for (int repeat = 0; repeat < repeats; ++repeat) {
        routine.kernel(buffers);
      }
    });
    const Mark start = queue_.new_mark();
    const Mark end = queue_.new_mark();
    double best_s = HUGE_VAL;
    for (int round = 0; round < 3; ++round) {
      queue_.set(start);
      queue_.replay(recording);
      queue_.set(end);
      best_s = std::min(best_s, queue_.seconds_between(start, end));
    }
    return {results, best_s};
  }

 private:
  Tensor noise(const Shape& shape) {
    Tensor values(DType::float32, shape);
    const uint64_t key = scramble(++tensors_made_);
    for (int64_t index = 0; index < values.size(); ++index) {
      values.data<float>()[index] = 2 * chance(key, index) - 1;
    }
    return values;
  }

  Queue& queue_;
  std::vector<std::shared_ptr<std::byte>> memory_;
  std::vector<const std::byte*> inputs_;
  std::byte* output_;
  TensorType type_;
  uint64_t tensors_made_ = 0;
};

// A library that slips TF32 into an FP32 layer is ten times further off.
bool agrees(const Tensor& given, const Tensor& wanted, Precision precision) {
  const std::span values(wanted.data<float>(), wanted.size());
  const float largest =
      std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
  const float tolerance = largest * (precision == Precision::fp32 ? 1e-5F : 5e-3F);
  return std::equal(
      values.begin(), values.end(), given.data<float>(),
      [&](float one_value, float other) { return std::abs(one_value - other) <= tolerance; });
}

}  // namespace

Routine fastest(const Call& call, Gpu& gpu, const Routine& own, const Routine& epilogue,
                const std::function<std::vector<Routine>(const Libraries&)>& rivals) {
  // Below this, the epilogue's own launch costs more than a library could save.
  constexpr double least_flops = 1e6;
  Routine best = own;
  if (!gpu.settings().uses_libraries || !call.input(1).constant || own.flops < least_flops) {
    return best;
  }
  const auto lock = gpu.lock();
  try {
    const std::vector<Routine> others = rivals(gpu.libraries());
    if (others.empty()) {
      return best;
    }
    Trial trial(call, gpu);
    auto [wanted, best_s] = trial.run(own);
    for (const Routine& other : others) {
      Routine whole = in_turn({other, epilogue}, other.method);
      whole.flops = own.flops;
      if (const auto [results, time_s] = trial.run(whole);
          time_s < best_s && agrees(results, wanted, gpu.settings().precision)) {
        best = whole;
        best_s = time_s;
      }
    }
  } catch (const SystemError& error) {
    gpu.warn(text("A layer could not be tried on cuBLASLt or cuDNN ({}).", error.what()));
  }
  return best;
}

}  // namespace runoff::engine::cuda
