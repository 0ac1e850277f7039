#include "engine/cpu/sparse.h"

#include "os/cpu.h"

namespace runoff::engine::cpu {
namespace {

// With fewer, bringing the weights into L1 costs more than is saved.
constexpr int64_t least_rows = 16;
constexpr int64_t least_depth = 32;

}  // namespace

Sparse::Sparse(const Convolution& convolution, const Panels& panels, const Extent& extent,
               const Simd& simd)
    : simd_(&simd), extent_(extent), width_(panels.widest()) {
  const int64_t vectors = width_ / simd.lanes;
  const bool has_kernel = width_ == simd.panel_columns || vectors == SparseProduct::least_vectors;
  if (convolution.groups > 1 || !has_kernel || panels[0].paired_vectors > 0 ||
      extent.most_rows < least_rows || extent.depth < least_depth) {
    return;
  }
  full_panels_ = convolution.filters / width_;
  // A quarter of L1 is left for the rows that pass through.
  constexpr int64_t enough_vectors = 8;
  const int64_t panel_bytes = SparseProduct::word_bits * width_ * int64_t{sizeof(float)};
  const int64_t fitting = os::core().l1_bytes * 3 / 4 / panel_bytes;
  panels_together_ = std::clamp<int64_t>(fitting, 1, enough_vectors / vectors);
}

size_t Sparse::scratch_bytes() const {
  if (full_panels_ == 0) {
    return 0;
  }
  return extent_.most_rows * (SparseProduct::most_vectors * simd_->lanes * sizeof(float) +
                              extent_.segments * words() * sizeof(uint64_t));
}

double Sparse::cost_after_relu() const {
  // Half in a network that is not trained, and down to a tenth late in one that is.
  constexpr double usual_density = 0.35;
  const int64_t together = std::min(panels_together_, full_panels_);
  return together == 0 ? 1 : std::min(relative_cost(usual_density, full_panels_, together), 1.0);
}

void Sparse::use_weights(std::span<const float> weights) {
  weights_ = weights;
  if (full_panels_ > 0 && !simd_->are_finite(weights)) {
    full_panels_ = 0;
  }
}

int64_t Sparse::mark(const float* const* sources, int64_t rows, int64_t row,
                     uint64_t* marks) const {
  int64_t nonzeros = 0;
  for (int64_t segment = 0; segment < extent_.segments; ++segment) {
    nonzeros += simd_->mark_nonzeros(sources[segment * rows + row], extent_.depth,
                                     marks + segment * words() * rows + row, rows);
  }
  return nonzeros;
}

double Sparse::relative_cost(double density, int64_t panels, int64_t together) const {
  const bool is_widest = simd_->lanes == 16;
  const bool halves = is_widest && os::core().halves_wide_vectors;
  const double fmas_per_cycle = halves ? 1 : 2;
  // L1 does not keep up two whole lines in every cycle.
  const double loads_per_cycle = is_widest && !halves ? 1.5 : fmas_per_cycle;
  constexpr double fma_latency = 4;
  constexpr double word_cycles = 24;
  constexpr double marking_cycles = 16;
  const int64_t vectors = together * width_ / simd_->lanes;
  const double step_cycles =
      std::max(fma_latency, static_cast<double>(vectors + 1) / loads_per_cycle);
  const double steps = static_cast<double>(extent_.depth) / static_cast<double>(words());
  const double cycles =
      density * steps * step_cycles + word_cycles +
      marking_cycles * static_cast<double>(together) / static_cast<double>(panels);
  return cycles / (steps * static_cast<double>(vectors) / fmas_per_cycle);
}

int64_t Sparse::multiply(const float* const* sources, int64_t rows, Range panels,
                         const Epilogue& epilogue, std::byte* scratch) const {
  const int64_t count = std::min(panels.last, full_panels_) - panels.first;
  if (count <= 0 || rows < least_rows) {
    return 0;
  }
  const int64_t vectors = width_ / simd_->lanes;
  const int64_t most_together = std::max<int64_t>(SparseProduct::most_vectors / vectors, 1);
  const int64_t parts =
      std::max(vectors > 2 ? divide_up(count, panels_together_) : count / panels_together_,
               divide_up(count, most_together));
  const int64_t together = count / parts;
  if (together * vectors < SparseProduct::least_vectors || relative_cost(0, count, together) >= 1) {
    return 0;
  }

  auto* partial_sums = reinterpret_cast<float*>(scratch);
  auto* marks =
      reinterpret_cast<uint64_t*>(partial_sums + rows * SparseProduct::most_vectors * simd_->lanes);
  constexpr int64_t samples = 4;
  int64_t nonzeros = 0;
  for (int64_t sample = 0; sample < samples; ++sample) {
    nonzeros += mark(sources, rows, (2 * sample + 1) * rows / (2 * samples), marks);
  }
  const int64_t depth = extent_.segments * extent_.depth;
  const double density = static_cast<double>(nonzeros) / static_cast<double>(samples * depth);
  if (relative_cost(density, count, together) >= 1) {
    return 0;
  }

  for (int64_t row = 0; row < rows; ++row) {
    mark(sources, rows, row, marks);
  }
  const int64_t panel_stride = depth * width_;
  for (int64_t index = 0; index < parts; ++index) {
    const Range part = part_of(count, parts, index);
    const int64_t first = panels.first + part.first;
    const float* weights = weights_.data() + first * panel_stride;
    simd_->multiply_sparse(
        {.sources = sources,
         .rows = rows,
         .segments = extent_.segments,
         .depth = extent_.depth,
         .marks = marks,
         .weights = weights,
         .panels = part.size(),
         .panel_width = width_,
         .panel_stride = panel_stride,
         .upcoming = index + 1 < parts ? weights + part.size() * panel_stride : weights,
         .partial_sums = partial_sums,
         .epilogue = epilogue.from(0, first * width_)});
  }
  return count;
}

}  // namespace runoff::engine::cpu
