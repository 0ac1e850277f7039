// Direct convolution. Each output pixel is a row of a matrix product, and a table of pointers
// stands in for the copy of its window: a tap in the padding points to zeros.
#include <utility>

#include "engine/cpu/sparse.h"

namespace runoff::engine::cpu {
namespace {

// A block of weights stays in L2 while all of a task's rows pass, beside the block being fetched
// and the rows' inputs. The smallest L2 to allow for has 512 KiB.
constexpr int64_t block_bytes = int64_t{64} << 10U;
constexpr int64_t input_bytes = int64_t{256} << 10U;

// An input of few channels is first copied to channels-last rows with the padding in place. Each
// row of a window is then one segment, long enough for the inner loop.
bool needs_staging(const Convolution& problem) {
  const ops::WindowAxis& width = problem.width;
  const bool padded = width.pad_before > 0 || width.pad_after > 0;
  return problem.input_layout == Layout::standard ||
         (padded && is_cheap_to_copy(problem.groups, problem.channels, width));
}

// What does not depend on the weights' values.
struct Geometry {
  Geometry(const Convolution& problem, const Target& target)
      : staged(needs_staging(problem)),
        width(problem.width),
        stride(staged ? problem.channels : problem.input_stride),
        panels(problem, problem.pixels(), target) {
    if (staged) {
      width.input += std::exchange(width.pad_before, 0) + std::exchange(width.pad_after, 0);
    }
    const bool whole_rows = stride == problem.channels && width.dilation == 1 &&
                            width.pad_before == 0 && width.pad_after == 0;
    row_segments = whole_rows ? 1 : width.kernel;
    segments = problem.height.kernel * row_segments;
    segment_depth = problem.channels * width.kernel / row_segments;

    const int64_t depth = segments * segment_depth;
    // Neighbouring windows overlap, so a row brings only so many new pixels.
    const int64_t new_pixels = std::min(problem.height.stride, problem.height.kernel) *
                               std::min(width.stride, width.kernel);
    const int64_t row_bytes = new_pixels * problem.groups * problem.channels * float_bytes +
                              segments * int64_t{sizeof(float*)};
    constexpr int64_t least_rows = 10 * tile_rows;
    constexpr int64_t most_rows = 40 * tile_rows;
    constexpr double cycles_per_pointer = 3;
    grid = {.rows = problem.pixels(),
            .panels = panels.count(),
            .max_rows = std::clamp(input_bytes / row_bytes, least_rows, most_rows),
            .pair_cycles = static_cast<double>(depth * panels.paid_columns()) /
                           target.simd.multiplies_per_cycle,
            .row_cycles = cycles_per_pointer * static_cast<double>(segments) +
                          static_cast<double>(row_bytes) / cache_bytes_per_cycle,
            .panel_bytes = static_cast<double>(depth * panels.widest() * float_bytes)};
    table_rows = std::min(grid.rows, grid.max_rows);
    sparse = Sparse(problem, panels, {table_rows, segments, segment_depth}, target.simd);
    if (problem.input_is_rectified) {
      grid.pair_cycles *= sparse.cost_after_relu();
    }
    split = split_grid(grid, target.pool.threads());

    const int64_t staged_floats =
        staged ? element_count({problem.batch, problem.height.input, width.input, stride}) : 0;
    const int64_t pointers = element_count({table_rows, segments});
    table_bytes = round_up<size_t>(pointers * sizeof(float*), tensor_alignment);
    scratch = {staged_floats * sizeof(float), table_bytes + sparse.scratch_bytes()};
  }

  bool staged;
  // Of the image that the product reads: the input or its staged copy.
  ops::WindowAxis width;
  int64_t stride;
  // In one row of the window, and in all of it.
  int64_t row_segments;
  int64_t segments;
  int64_t segment_depth;
  Panels panels;
  Grid grid;
  Split split;
  int64_t table_rows;
  size_t table_bytes;
  Sparse sparse;
  Scratch scratch;
};

// Whole segments, or a part of one.
struct DepthBlock {
  Range segments;
  Range depth;
};

std::vector<DepthBlock> cut_depth(const Geometry& geometry) {
  const int64_t most = block_bytes / (geometry.panels.widest() * float_bytes);
  const int64_t depth_parts = divide_up(geometry.segment_depth, most);
  const int64_t segment_parts =
      divide_up(geometry.segments, std::max<int64_t>(most / geometry.segment_depth, 1));
  std::vector<DepthBlock> blocks;
  for (int64_t outer = 0; outer < segment_parts; ++outer) {
    for (int64_t inner = 0; inner < depth_parts; ++inner) {
      // Pairs stay together.
      const Range pairs = part_of(divide_up(geometry.segment_depth, 2), depth_parts, inner);
      blocks.push_back({part_of(geometry.segments, segment_parts, outer),
                        {2 * pairs.first, std::min(2 * pairs.last, geometry.segment_depth)}});
    }
  }
  return blocks;
}

class Direct {
 public:
  Direct(const Convolution& problem, const Target& target)
      : problem_(problem),
        simd_(target.simd),
        geometry_(problem, target),
        blocks_(cut_depth(geometry_)),
        depth_(problem.taps() * problem.channels),
        zeros_(problem.groups * geometry_.segment_depth) {
    const auto pack = [&](const FilterReader& reader, const Panels::Panel& panel, float* packed) {
      // Few enough channels that what is written stays in L1 until its lines are full.
      const int64_t together = std::max<int64_t>(64 / problem.taps(), 4);
      for (int64_t first = 0; first < problem.channels; first += together) {
        reader.read(panel, {first, std::min(first + together, problem.channels)},
                    packed + first * panel.width, problem.channels * panel.width);
      }
    };
    weights_ = pack_panels(problem, geometry_.panels, depth_, 0, target, pack);
    geometry_.sparse.use_weights(
        {weights_->data(), static_cast<size_t>(geometry_.panels.total_width() * depth_)});
  }

  Routine routine() const {
    return {*this, "direct", geometry_.scratch, problem_.flops(), weights_->bytes};
  }

  void operator()(const Buffers& buffers) const {
    const float* image = stage(buffers);
    const Epilogue epilogue = problem_.epilogue(buffers);
    buffers.pool->run(geometry_.split.tasks(), [&](int64_t task, int thread) {
      const Range pixels = geometry_.split.rows(geometry_.grid, task);
      run_task(image, pixels, geometry_.split.panels(geometry_.grid, task),
               epilogue.from(pixels.first, 0), buffers.thread_scratch(thread));
    });
  }

  const float* stage(const Buffers& buffers) const {
    const auto* image = buffers.input<float>(0);
    if (!geometry_.staged) {
      return image;
    }
    const auto cycles = static_cast<double>(geometry_.scratch.shared_bytes) / float_bytes;
    for_ranges(*buffers.pool, problem_.batch * problem_.height.input, cycles,
               [&](Range lines) { stage_lines(image, lines, buffers.shared_scratch()); });
    return buffers.shared_scratch();
  }

  void compute(const float* image, Range pixels, const Epilogue& epilogue, float* scratch) const {
    const int64_t parts = divide_up(pixels.size(), geometry_.table_rows);
    for (int64_t index = 0; index < parts; ++index) {
      const Range part = part_of(pixels.size(), parts, index);
      run_task(image, {pixels.first + part.first, pixels.first + part.last},
               {0, geometry_.panels.count()}, epilogue.from(part.first, 0), scratch);
    }
  }

 private:
  void run_task(const float* image, Range pixels, Range panels, const Epilogue& epilogue,
                float* scratch) const {
    auto** sources = reinterpret_cast<const float**>(scratch);
    point_at_windows(image, pixels, sources);
    panels.first +=
        geometry_.sparse.multiply(sources, pixels.size(), panels, epilogue,
                                  reinterpret_cast<std::byte*>(scratch) + geometry_.table_bytes);
    panels.first += stream(sources, pixels.size(), panels, epilogue);
    for (int64_t panel = panels.first; panel < panels.last; ++panel) {
      multiply(sources, pixels, geometry_.panels[panel], epilogue);
    }
  }

  // Returns how many of the panels it took.
  int64_t stream(const float* const* sources, int64_t rows, Range panels,
                 const Epilogue& epilogue) const {
    const int64_t width = simd_.panel_columns;
    if (rows > most_streamed_rows || problem_.groups > 1 || geometry_.segments > 1 ||
        geometry_.panels.widest() != width) {
      return 0;
    }
    const int64_t count = std::min(panels.last, problem_.filters / width) - panels.first;
    if (count <= 0 || geometry_.panels[0].paired_vectors > 0) {
      return 0;
    }
    simd_.multiply_streams({.sources = sources,
                            .rows = rows,
                            .depth = depth_,
                            .weights = weights_->data() + panels.first * width * depth_,
                            .columns = count * width,
                            .epilogue = epilogue.from(0, panels.first * width)});
    return count;
  }

  void stage_lines(const float* input, Range lines, float* staged) const {
    const int64_t channels = problem_.channels;
    const int64_t height = problem_.height.input;
    const int64_t width = problem_.width.input;
    const ImageSteps steps = problem_.input_steps();
    for (int64_t line = lines.first; line < lines.last; ++line) {
      const float* source =
          input + line / height * steps.image + line % height * width * steps.pixel;
      float* target = staged + line * geometry_.width.input * channels;
      target = std::fill_n(target, problem_.width.pad_before * channels, 0.0F);
      if (channels == 3 && steps.pixel == 1) {
        simd_.interleave_three(source, steps.channel, target, width);
      } else {
        for (int64_t channel = 0; channel < channels; ++channel) {
          for (int64_t column = 0; column < width; ++column) {
            target[column * channels + channel] =
                source[channel * steps.channel + column * steps.pixel];
          }
        }
      }
      std::fill_n(target + width * channels, problem_.width.pad_after * channels, 0.0F);
    }
  }

  // Fills sources[segment][pixel], one stretch of an output line at a time.
  void point_at_windows(const float* image, Range pixels, const float** sources) const {
    const ops::WindowAxis height = problem_.height;
    const ops::WindowAxis width = geometry_.width;
    const int64_t stride = geometry_.stride;
    const int shift = problem_.doubles_input ? 1 : 0;
    int64_t first = pixels.first % width.output;
    int64_t line = pixels.first / width.output % height.output;
    int64_t item = pixels.first / width.output / height.output;
    for (int64_t done = 0; done < pixels.size();) {
      const int64_t count = std::min(width.output - first, pixels.size() - done);
      const float** next = sources + done;
      for (int64_t row = 0; row < height.kernel; ++row) {
        const int64_t y = height.source(line, row);
        const bool inside = y >= 0 && y < height.input;
        const int64_t stored_line = (item * height.input + y) >> shift;
        for (int64_t column = 0; column < geometry_.row_segments; ++column) {
          // Only the two ends of a stretch can be padding.
          Range real{0, inside ? count : 0};
          while (real.size() > 0 && width.source(first + real.first, column) < 0) {
            ++real.first;
          }
          while (real.size() > 0 && width.source(first + real.last - 1, column) >= width.input) {
            --real.last;
          }
          std::fill_n(next, real.first, zeros_.data());
          for (int64_t index = real.first; index < real.last; ++index) {
            const int64_t x = width.source(first + index, column);
            next[index] = image + (stored_line * (width.input >> shift) + (x >> shift)) * stride;
          }
          std::fill(next + real.last, next + count, zeros_.data());
          next += pixels.size();
        }
      }
      done += count;
      first = 0;
      if (++line == height.output) {
        line = 0;
        ++item;
      }
    }
  }

  void multiply(const float* const* sources, Range pixels, const Panels::Panel& panel,
                const Epilogue& whole) const {
    const float* weights = weights_->data() + panel.start * depth_;
    const float* end = weights_->data() + geometry_.panels.total_width() * depth_;
    Epilogue epilogue = whole.from(0, panel.filters.first);
    for (const DepthBlock& block : blocks_) {
      const int64_t size = block.segments.size() * block.depth.size() * panel.width;
      epilogue.activation = &block == &blocks_.back() ? whole.activation : Activation();
      simd_.multiply({.sources = sources + block.segments.first * pixels.size(),
                      .offset = panel.group * problem_.channels + block.depth.first,
                      .rows = pixels.size(),
                      .segments = block.segments.size(),
                      .depth = block.depth.size(),
                      .weights = weights,
                      .columns = panel.filters.size(),
                      .paired_vectors = panel.paired_vectors,
                      .upcoming = {weights + size, std::min<size_t>(size, end - weights - size)},
                      .epilogue = epilogue});
      weights += size;
      // Later blocks add to what the earlier ones left.
      epilogue.bias = nullptr;
      epilogue.residual = epilogue.output;
      epilogue.residual_stride = epilogue.output_stride;
    }
  }

  Convolution problem_;
  const Simd& simd_;
  Geometry geometry_;
  std::vector<DepthBlock> blocks_;
  int64_t depth_;
  std::vector<float> zeros_;
  std::shared_ptr<const PackedWeights> weights_;
};

}  // namespace

Split direct_split(const Convolution& convolution, const Target& target) {
  return Geometry(convolution, target).split;
}

Scratch direct_scratch(const Convolution& convolution, const Target& target) {
  return Geometry(convolution, target).scratch;
}

Routine prepare_direct(const Convolution& convolution, const Target& target) {
  return Direct(convolution, target).routine();
}

DirectParts prepare_direct_parts(const Convolution& convolution, const Target& target) {
  const auto direct = std::make_shared<const Direct>(convolution, target);
  return {direct->routine(), std::bind_front(&Direct::stage, direct),
          std::bind_front(&Direct::compute, direct)};
}

}  // namespace runoff::engine::cpu
