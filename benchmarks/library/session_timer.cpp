// Prints the p50 of a session's calls in milliseconds, for a result whose model has one float
// input.
#include <runoff/runoff.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

int main(int count, char** arguments) {
  using Clock = std::chrono::steady_clock;
  if (count != 4) {
    std::fputs("usage: session_timer RESULT.json WARMUP RUNS\n", stderr);
    return 2;
  }
  const runoff::Session session(arguments[1]);
  const runoff_tensor declared = session.inputs()[0];
  const std::vector<int64_t> shape(declared.shape, declared.shape + declared.rank);
  // As in a race, the inputs rotate.
  constexpr size_t samples = 4;
  std::vector<std::vector<float>> inputs(samples);
  std::mt19937 random(1);
  for (std::vector<float>& values : inputs) {
    values.resize(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
    std::ranges::generate(values, [&] { return std::normal_distribution<float>()(random); });
  }
  const int warmup = std::stoi(arguments[2]);
  std::vector<double> times_ms(warmup + std::stoi(arguments[3]));
  for (size_t call = 0; call < times_ms.size(); ++call) {
    const runoff::Input input(inputs[call % samples], shape);
    const runoff_tensor tensor = input.tensor();
    const Clock::time_point start = Clock::now();
    session.run(std::span(&tensor, 1));
    times_ms[call] = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }
  std::sort(times_ms.begin() + warmup, times_ms.end());
  std::printf("%g\n", times_ms[(warmup + times_ms.size()) / 2]);
}
