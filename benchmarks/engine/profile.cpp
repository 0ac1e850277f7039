// Prints each step of a model's plan with its time, against the machine's measured limits.
#include <algorithm>
#include <chrono>
#include <iostream>

#include "base/random.h"
#include "engine/engine.h"
#include "formats/onnx.h"
#include "machine_limits.h"

namespace runoff::benchmarks {
namespace {

constexpr std::string_view usage =
    "usage: engine_profile MODEL.onnx [threads=N] [runs=N] [shape=1x3x224x224]\n"
    "                      [instruction_set=NAME] [convolution=METHOD] [percentile=50]";

struct Request {
  Path model;
  engine::Options options;
  int64_t runs = 50;
  // Of each step's times. A low one sees through a noisy machine.
  int64_t percentile = 50;
  // Of each input that has this rank and an unknown size. Other unknown sizes are 1.
  std::optional<Shape> shape;
};

int64_t parse_count(std::string_view digits, int64_t most = 1'000'000) {
  const int64_t count = parse_integer(digits).value_or(0);
  if (count < 1 || count > most) {
    throw InputError("\"{}\" is not a number from 1 to {}", digits, most);
  }
  return count;
}

Request parse_request(std::span<char*> arguments) {
  if (arguments.empty()) {
    throw InputError("{}", usage);
  }
  Request request{arguments[0]};
  for (const char* argument : arguments.subspan(1)) {
    const std::vector<std::string> parts = split(argument, '=');
    const std::string key = parts.size() == 2 ? parts[0] : "";
    if (key == "threads") {
      request.options.threads = static_cast<int>(parse_count(parts[1]));
    } else if (key == "runs") {
      request.runs = parse_count(parts[1]);
    } else if (key == "percentile") {
      request.percentile = parse_count(parts[1], 99);
    } else if (key == "instruction_set") {
      request.options.instruction_set = parts[1];
    } else if (key == "convolution") {
      request.options.convolution = parts[1];
    } else if (key == "shape") {
      std::ranges::transform(split(parts[1], 'x'), std::back_inserter(request.shape.emplace()),
                             [](const std::string& size) { return parse_count(size); });
    } else {
      throw InputError("cannot read \"{}\"\n{}", argument, usage);
    }
  }
  return request;
}

// Floats are random, and all else is zero.
std::vector<Tensor> make_inputs(const Graph& graph, const std::optional<Shape>& given) {
  Random random(1);
  std::vector<Tensor> inputs;
  for (const ValueInfo& input : graph.inputs) {
    Shape shape;
    bool is_open = !input.dimensions;
    for (const Dimension& dimension : input.dimensions.value_or(std::vector<Dimension>())) {
      shape.push_back(dimension.known() ? dimension.size : 1);
      is_open = is_open || !dimension.known();
    }
    const bool takes_given = given && is_open && (shape.empty() || shape.size() == given->size());
    Tensor tensor(input.dtype, takes_given ? *given : shape);
    if (input.dtype == DType::float32) {
      std::generate_n(tensor.data<float>(), tensor.size(),
                      [&] { return static_cast<float>(random.uniform(-1, 1)); });
    }
    inputs.push_back(tensor);
  }
  return inputs;
}

// Whole runs are timed, so that a step finds the caches as it does in use.
std::vector<engine::StepProfile> typical_profile(engine::Engine& engine,
                                                 const std::vector<Tensor>& inputs,
                                                 const Request& request) {
  std::vector<engine::StepProfile> steps = engine.profile(inputs);
  std::vector<std::vector<double>> times_s(steps.size());
  for (int64_t run = 0; run < request.runs; ++run) {
    const std::vector<engine::StepProfile> timed = engine.profile(inputs);
    for (size_t step = 0; step < steps.size(); ++step) {
      times_s[step].push_back(timed[step].time_s);
    }
  }
  for (size_t step = 0; step < steps.size(); ++step) {
    std::ranges::sort(times_s[step]);
    steps[step].time_s = times_s[step][request.runs * request.percentile / 100];
  }
  return steps;
}

void print_row(const engine::StepProfile& step, std::string_view shape, const Limits& limits) {
  const double gflops = step.flops / step.time_s / 1e9;
  const double gb_s = static_cast<double>(step.bytes) / step.time_s / 1e9;
  std::cout << text("{:<34} {:<11} {:<14} {:>8.3f} {:>8.1f} {:>4.0f}% {:>6.1f} {:>4.0f}%\n",
                    one_line(step.node, 34), step.method, shape, step.time_s * 1e3, gflops,
                    100 * gflops / limits.peak_gflops, gb_s, 100 * gb_s / limits.bandwidth_gb_s);
}

void profile(const Request& request) {
  Model model = read_onnx(request.model);
  const std::vector<Tensor> inputs = make_inputs(model.graph, request.shape);
  const auto start = std::chrono::steady_clock::now();
  engine::Engine engine(std::move(model), request.options);
  engine.run(inputs);
  const std::chrono::duration<double, std::milli> first = std::chrono::steady_clock::now() - start;
  const std::vector<engine::StepProfile> steps = typical_profile(engine, inputs, request);
  const Limits limits = measure_limits(engine.instruction_set(), request.options.threads);

  std::cout << text("{}, {}: peak {:.0f} GFLOP/s, memory {:.1f} GB/s\n\n", engine.instruction_set(),
                    counted(request.options.threads, "thread"), limits.peak_gflops,
                    limits.bandwidth_gb_s);
  std::cout << text("{:<34} {:<11} {:<14} {:>8} {:>14} {:>12}\n", "node", "method", "output", "ms",
                    "GFLOP/s", "GB/s");
  engine::StepProfile total{.node = "total"};
  for (const engine::StepProfile& step : steps) {
    print_row(step, shape_text(step.output.shape), limits);
    total.flops += step.flops;
    total.bytes += step.bytes;
    total.time_s += step.time_s;
  }
  print_row(total, "", limits);
  const engine::MemoryUse memory = engine.memory_use();
  std::cout << text("\nplanning and the first run {}, packed weights {}, arena {}\n",
                    format_duration_ms(first.count()),
                    format_bytes(static_cast<double>(memory.packed_bytes)),
                    format_bytes(static_cast<double>(memory.arena_bytes)));
}

}  // namespace
}  // namespace runoff::benchmarks

int main(int count, char** arguments) {
  try {
    using namespace runoff::benchmarks;
    profile(parse_request(std::span(arguments, count).subspan(1)));
    return 0;
  } catch (const runoff::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
