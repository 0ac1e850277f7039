#include "machine_limits.h"

#include <algorithm>
#include <chrono>

#include "engine/cpu/simd.h"
#include "engine/thread_pool.h"
#include "os/memory.h"

namespace runoff::benchmarks {
namespace {

using engine::cpu::Simd;

constexpr int64_t streamed_panels = 4;

// Each thread multiplies `rows` rows by weights of its own, `repeats` times. Returns the best rate
// of several tries, in weights per nanosecond.
double weight_rate(const Simd& simd, engine::ThreadPool& pool, int64_t rows, int64_t depth,
                   int repeats) {
  const bool streams = rows == 1;
  const int64_t columns = simd.panel_columns * (streams ? streamed_panels : 1);
  const int64_t weights = depth * columns;
  const int64_t floats = weights + rows * columns;
  const auto memory = os::allocate_pages(pool.threads() * floats * sizeof(float));
  auto* all = reinterpret_cast<float*>(memory.get());
  std::fill_n(all, pool.threads() * floats, 1.0F);
  const std::vector<float> row(depth, 1);
  const std::vector<const float*> sources(rows, row.data());

  constexpr int tries = 9;
  double best = 0;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    pool.run(pool.threads(), [&](int64_t task, int) {
      float* own = all + task * floats;
      for (int repeat = 0; repeat < repeats; ++repeat) {
        (streams ? simd.multiply_streams : simd.multiply)(
            {.sources = sources.data(),
             .rows = rows,
             .depth = depth,
             .weights = own,
             .columns = columns,
             .epilogue = {own + weights, columns, streams ? row.data() : nullptr}});
      }
    });
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(weights * repeats * pool.threads()) / time.count());
  }
  return best;
}

}  // namespace

Limits measure_limits(const std::string& instruction_set, int threads) {
  const std::vector<const Simd*> usable = engine::cpu::usable_simd();
  const Simd& simd = **std::ranges::find(usable, instruction_set, &Simd::name);
  engine::ThreadPool pool(threads);
  constexpr int64_t rows = engine::cpu::tile_rows;
  constexpr int64_t cached_floats = 6 << 10;
  constexpr int64_t uncached_floats = 64 << 20;
  constexpr int repeats = 5000;
  const int64_t columns = simd.panel_columns;
  return {2 * rows * weight_rate(simd, pool, rows, cached_floats / columns, repeats),
          sizeof(float) *
              weight_rate(simd, pool, 1, uncached_floats / threads / columns / streamed_panels, 1)};
}

}  // namespace runoff::benchmarks
