// 3x3 convolution by Winograd's method. A task takes a block of tiles from the input transform,
// through one matrix product for each point, to the output transform, while it stays in L2.
#include <array>

#include "engine/cpu/packing.h"

namespace runoff::engine::cpu {
namespace {

constexpr int64_t float_bytes = sizeof(float);
constexpr int64_t line_floats = tensor_alignment / sizeof(float);
constexpr int64_t most_points = 64;
constexpr int64_t most_tiles = 10 * tile_rows;

// An odd number of cache lines, so that the points of a tile fall into different sets.
int64_t spread(int64_t floats) {
  return (divide_up(floats, line_floats) | 1) * line_floats;
}

struct Geometry {
  Geometry(const Convolution& problem, int64_t size, const Target& target)
      : tile(size),
        points((tile + 2) * (tile + 2)),
        tiles_down(divide_up(problem.height.output, tile)),
        tiles_across(divide_up(problem.width.output, tile)),
        panels(problem, problem.batch * tiles_down * tiles_across, target) {
    // The transformed tiles should leave room in L2 for the weights that stream past. With many
    // channels they spill, since too few tiles for each weight would cost more.
    constexpr int64_t cache_bytes = int64_t{448} << 10U;
    constexpr int64_t least_tiles = 3 * tile_rows;
    const int64_t tile_bytes = points * (problem.channels + panels.widest()) * float_bytes;
    // For one vector of one point.
    const double transform_cycles = 4 + 0.5 * static_cast<double>(tile);
    const auto vectors = [&](int64_t channels) {
      return static_cast<double>(points * divide_up(channels, target.simd.lanes));
    };
    const auto panel_floats = static_cast<double>(points * problem.channels * panels.widest());
    grid = {.rows = problem.batch * tiles_down * tiles_across,
            .panels = panels.count(),
            .max_rows = std::clamp(cache_bytes / tile_bytes / tile_rows * tile_rows, least_tiles,
                                   most_tiles),
            .pair_cycles = panel_floats / target.simd.multiplies_per_cycle +
                           transform_cycles * vectors(panels.widest()),
            .row_cycles = transform_cycles * vectors(problem.channels),
            .panel_bytes = panel_floats * float_bytes};
    split = split_grid(grid, target.pool.threads());

    const int64_t block = divide_up(grid.rows, split.row_parts);
    input_tile_stride = round_up(problem.channels, target.simd.lanes);
    input_point_stride = spread(block * input_tile_stride);
    output_point_stride = spread(block * panels.widest());
  }

  int64_t tile;
  int64_t points;
  int64_t tiles_down;
  int64_t tiles_across;
  Panels panels;
  Grid grid;
  Split split;
  // Scratch holds transformed inputs and then products, both as [point][tile][channel].
  int64_t input_tile_stride;
  int64_t input_point_stride;
  int64_t output_point_stride;
};

// The transforms would spread an infinity or a NaN over its whole tile, and can overflow where the
// plain sum does not. A run that meets either is repeated by the direct method, whose weights are
// packed only then.
class Fallback {
 public:
  Fallback(const Convolution& problem, const Target& target) : problem_(problem), target_(target) {}

  void run(const Buffers& buffers) {
    std::unique_lock lock(mutex_);
    if (!kernel_) {
      kernel_ = prepare_direct(problem_, target_).kernel;
    }
    lock.unlock();
    kernel_(buffers);
  }

 private:
  Convolution problem_;
  Target target_;
  std::mutex mutex_;
  Kernel kernel_;
};

class Winograd {
 public:
  Winograd(const Convolution& problem, int64_t tile, const Target& target)
      : problem_(problem),
        simd_(target.simd),
        transforms_(simd_.winograd(tile)),
        geometry_(problem, tile, target),
        depth_(geometry_.points * problem.channels),
        zeros_(problem.channels),
        scratch_(direct_scratch(problem, target)),
        fallback_(std::make_shared<Fallback>(problem, target)) {
    weights_ = pack_panels(problem, geometry_.panels, depth_, tile, target,
                           [&](const auto&... arguments) { pack(arguments...); });
    const int64_t floats =
        geometry_.points * (geometry_.input_point_stride + geometry_.output_point_stride);
    scratch_.thread_bytes = std::max<size_t>(scratch_.thread_bytes, floats * float_bytes);
  }

  Routine routine() const {
    return {*this, text("winograd{}", geometry_.tile), scratch_, problem_.flops(), weights_->bytes};
  }

  void operator()(const Buffers& buffers) const {
    std::atomic<bool> finite = true;
    buffers.pool->run(geometry_.split.tasks(), [&](int64_t task, int thread) {
      if (!run_task(buffers, task, buffers.thread_scratch(thread))) {
        finite = false;
      }
    });
    if (!finite) {
      fallback_->run(buffers);
    }
  }

 private:
  // The top left output pixel of a tile.
  struct Corner {
    int64_t item, y, x;
  };

  Corner corner_of(int64_t tile) const {
    const int64_t line = tile / geometry_.tiles_across;
    return {line / geometry_.tiles_down, line % geometry_.tiles_down * geometry_.tile,
            tile % geometry_.tiles_across * geometry_.tile};
  }

  // As [point][channel][filter].
  void pack(const FilterReader& reader, const Panels::Panel& panel, float* packed) const {
    constexpr int64_t most_floats = 512;
    std::array<float, 9 * most_floats> taps;
    const int64_t together = most_floats / panel.width;
    for (int64_t first = 0; first < problem_.channels; first += together) {
      const Range channels{first, std::min(first + together, problem_.channels)};
      const int64_t count = channels.size() * panel.width;
      reader.read(panel, channels, taps.data(), count);
      transforms_.filters(taps.data(), count, packed + first * panel.width,
                          problem_.channels * panel.width);
    }
  }

  bool run_task(const Buffers& buffers, int64_t task, float* scratch) const {
    const Range tiles = geometry_.split.rows(geometry_.grid, task);
    const Range panels = geometry_.split.panels(geometry_.grid, task);
    std::array<Corner, most_tiles> corners;
    std::array<const float*, most_tiles> inputs;
    for (int64_t index = 0; index < tiles.size(); ++index) {
      float* points = scratch + index * geometry_.input_tile_stride;
      corners[index] = corner_of(tiles.first + index);
      inputs[index] = points;
      transform_input(buffers.input<float>(0), corners[index], points);
    }
    float* products = scratch + geometry_.points * geometry_.input_point_stride;
    const Epilogue epilogue = problem_.epilogue(buffers);
    bool finite = true;
    for (int64_t next = panels.first; next < panels.last; ++next) {
      const Panels::Panel panel = geometry_.panels[next];
      multiply(std::span(inputs).first(tiles.size()), panel, products);
      for (int64_t index = 0; index < tiles.size(); ++index) {
        finite &= transform_output(products + index * panel.width, corners[index], panel, epilogue);
      }
    }
    return finite;
  }

  void transform_input(const float* image, const Corner& corner, float* points) const {
    const ops::WindowAxis& height = problem_.height;
    const ops::WindowAxis& width = problem_.width;
    const int64_t side = geometry_.tile + 2;
    std::array<const float*, most_points> pixels;
    for (int64_t row = 0; row < side; ++row) {
      const int64_t y = corner.y + row - height.pad_before;
      for (int64_t column = 0; column < side; ++column) {
        const int64_t x = corner.x + column - width.pad_before;
        const bool inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
        pixels[row * side + column] =
            inside ? image + ((corner.item * height.input + y) * width.input + x) *
                                 problem_.input_stride
                   : zeros_.data();
      }
    }
    transforms_.input(pixels.data(), problem_.channels, points, geometry_.input_point_stride);
  }

  void multiply(std::span<const float* const> inputs, const Panels::Panel& panel,
                float* products) const {
    const int64_t size = problem_.channels * panel.width;
    const float* end = weights_->data() + geometry_.panels.total_width() * depth_;
    Product product{.sources = inputs.data(),
                    .rows = std::ssize(inputs),
                    .depth = problem_.channels,
                    .weights = weights_->data() + panel.start * depth_,
                    .columns = panel.width,
                    .epilogue = {.output_stride = panel.width}};
    for (int64_t point = 0; point < geometry_.points; ++point) {
      product.offset = point * geometry_.input_point_stride;
      product.upcoming = std::min<int64_t>(size, end - product.weights - size);
      product.epilogue.output = products + point * geometry_.output_point_stride;
      simd_.multiply(product);
      product.weights += size;
    }
  }

  bool transform_output(const float* products, const Corner& corner, const Panels::Panel& panel,
                        const Epilogue& epilogue) const {
    const int64_t height = problem_.height.output;
    const int64_t width = problem_.width.output;
    const int64_t pixel = (corner.item * height + corner.y) * width + corner.x;
    return transforms_.output({.points = products,
                               .point_stride = geometry_.output_point_stride,
                               .channels = panel.filters.size(),
                               .rows = std::min(geometry_.tile, height - corner.y),
                               .columns = std::min(geometry_.tile, width - corner.x),
                               .image_width = width},
                              epilogue.from(pixel, panel.filters.first));
  }

  Convolution problem_;
  const Simd& simd_;
  WinogradTransforms transforms_;
  Geometry geometry_;
  int64_t depth_;
  std::vector<float> zeros_;
  Scratch scratch_;
  std::shared_ptr<Fallback> fallback_;
  std::shared_ptr<const PackedWeights> weights_;
};

}  // namespace

bool suits_winograd(const Convolution& convolution, const Simd& simd) {
  const auto suits = [](const ops::WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return suits(convolution.height) && suits(convolution.width) && convolution.groups == 1 &&
         convolution.channels >= std::max(simd.lanes, Convolution::few_channels);
}

double winograd_cycles(const Convolution& convolution, int64_t tile, const Target& target) {
  return Geometry(convolution, tile, target).split.cycles;
}

Routine prepare_winograd(const Convolution& convolution, int64_t tile, const Target& target) {
  return Winograd(convolution, tile, target).routine();
}

}  // namespace runoff::engine::cpu
