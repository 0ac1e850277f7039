// Convolution by Winograd's method. A task takes a block of tiles from the input transform,
// through one matrix product for each point, to the output transform, while it stays in L2.
#include <array>
#include <numeric>

#include "engine/cpu/lookahead.h"
#include "engine/cpu/phases.h"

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

Convolution with_unit_stride(const Convolution& problem) {
  return Phases::suit(problem) ? Phases::unstrided(problem) : problem;
}

// Along one axis. A dilated window sees only every so many pixels, so the outputs that are as far
// apart make up a tile.
struct TileAxis {
  ops::WindowAxis window;
  int64_t tile;

  int64_t count() const {
    const int64_t span = tile * window.dilation;
    return window.output / span * window.dilation + std::min(window.output % span, window.dilation);
  }
  int64_t start(int64_t index) const {
    const int64_t dilation = window.dilation;
    return dilation == 1 ? index * tile : index / dilation * tile * dilation + index % dilation;
  }
  // The outputs of that tile that lie within the image.
  int64_t size_from(int64_t start) const {
    const int64_t rest = window.output - start;
    return rest >= tile * window.dilation ? tile : divide_up(rest, window.dilation);
  }
};

struct Geometry {
  Geometry(const Convolution& problem, int64_t size, const Target& target)
      : tile(size),
        side(tile + problem.width.kernel - 1),
        points(side * side),
        down{problem.height, tile},
        across{problem.width, tile},
        tiles_down(down.count()),
        tiles_across(across.count()),
        panels(problem, problem.batch * tiles_down * tiles_across, target) {
    // The transformed tiles should leave room in L2 for the weights that stream past. With many
    // channels they spill, since too few tiles for each weight would cost more.
    constexpr int64_t cache_bytes = int64_t{448} << 10U;
    constexpr int64_t least_tiles = 3 * tile_rows;
    const int64_t tile_bytes = points * (problem.channels + panels.widest()) * float_bytes;
    // For one vector of one point.
    const double transform_cycles = 3 + 0.5 * static_cast<double>(side);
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

    constexpr int64_t warm_bytes = int64_t{8} << 20U;
    constexpr int64_t warm_rounds = 4;
    weights_stay_warm =
        split.panel_parts == 1 && split.tasks() >= warm_rounds * target.pool.threads() &&
        points * problem.channels * panels.total_width() * float_bytes <= warm_bytes &&
        problem.width.dilation == 1;

    const int64_t block = divide_up(grid.rows, split.row_parts);
    input_tile_stride = round_up(problem.channels, target.simd.lanes);
    input_point_stride = spread(block * input_tile_stride);
    output_point_stride = spread(block * panels.widest());
  }

  int64_t tile;
  int64_t side;
  int64_t points;
  TileAxis down, across;
  int64_t tiles_down;
  int64_t tiles_across;
  Panels panels;
  Grid grid;
  Split split;
  // Then the products fetch pixels ahead instead of weights.
  bool weights_stay_warm;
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
      : problem_(with_unit_stride(problem)),
        flops_(problem.flops()),
        simd_(target.simd),
        transforms_(simd_.winograd(tile)),
        geometry_(problem_, tile, target),
        depth_(geometry_.points * problem_.channels),
        zeros_(std::max(problem_.channels, simd_.lanes)),
        scratch_(direct_scratch(problem, target)),
        fallback_(std::make_shared<Fallback>(problem, target)) {
    if (Phases::suit(problem)) {
      phases_.emplace(problem);
      scratch_.shared_bytes = std::max(scratch_.shared_bytes, phases_->input_bytes());
    }
    weights_ = pack_panels(problem, geometry_.panels, depth_, tile, target,
                           [&](const auto&... arguments) { pack(arguments...); });
    const int64_t floats =
        geometry_.points * (geometry_.input_point_stride + geometry_.output_point_stride);
    scratch_.thread_bytes = std::max<size_t>(scratch_.thread_bytes, floats * float_bytes);
  }

  Routine routine() const {
    return {*this, text("winograd{}", geometry_.tile), scratch_, flops_, weights_->bytes};
  }

  void operator()(const Buffers& buffers) const {
    const auto* image = buffers.input<float>(0);
    if (phases_) {
      phases_->rearrange(image, buffers.shared_scratch(), *buffers.pool);
      image = buffers.shared_scratch();
    }
    const Epilogue epilogue = problem_.epilogue(buffers);
    std::atomic<bool> finite = true;
    buffers.pool->run(geometry_.split.tasks(), [&](int64_t task, int thread) {
      if (!run_task(image, epilogue, task, buffers.thread_scratch(thread))) {
        finite = false;
      }
    });
    if (!finite) {
      fallback_->run(buffers);
    }
  }

 private:
  struct Tile {
    // Its top left output pixel.
    int64_t item, y, x;
    int64_t rows, columns;
    // Its row in the products.
    int64_t slot;
  };

  // A tile that the image cuts short does without the last row or column of points. Slots go first
  // to the tiles that need only the last row, then to whole ones, then to those that need only the
  // last column, so that the tiles that need a point are always neighbours.
  struct Block {
    std::array<Tile, most_tiles> tiles;
    int64_t count;
    Range with_last_row, with_last_column;
  };

  void list_tiles(Range range, Block& block) const {
    const auto kind_of = [&](const Tile& tile) {
      const bool all_rows = tile.rows == geometry_.tile;
      const bool all_columns = tile.columns == geometry_.tile;
      return all_rows ? (all_columns ? 1 : 0) : (all_columns ? 2 : 3);
    };
    std::array<int64_t, 4> counts{};
    block.count = range.size();
    for (int64_t index = 0; index < block.count; ++index) {
      const int64_t line = (range.first + index) / geometry_.tiles_across;
      Tile& tile = block.tiles[index];
      const int64_t y = geometry_.down.start(line % geometry_.tiles_down);
      const int64_t x = geometry_.across.start((range.first + index) % geometry_.tiles_across);
      tile = {line / geometry_.tiles_down, y, x, geometry_.down.size_from(y),
              geometry_.across.size_from(x)};
      tile.slot = counts[kind_of(tile)]++;
    }
    std::array<int64_t, 4> starts{};
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), int64_t{0});
    for (Tile& tile : std::span(block.tiles).first(block.count)) {
      tile.slot += starts[kind_of(tile)];
    }
    block.with_last_row = {0, starts[2]};
    block.with_last_column = {starts[1], starts[3]};
  }

  // As [point][channel][filter].
  void pack(const FilterReader& reader, const Panels::Panel& panel, float* packed) const {
    constexpr int64_t most_floats = 512;
    constexpr int64_t most_taps = 16;
    std::array<float, most_taps * most_floats> taps;
    const int64_t together = phases_ ? 1 : most_floats / panel.width;
    for (int64_t first = 0; first < problem_.channels; first += together) {
      const Range channels{first, std::min(first + together, problem_.channels)};
      const int64_t count = channels.size() * panel.width;
      if (phases_) {
        phases_->read(reader, panel, first, taps.data());
      } else {
        reader.read(panel, channels, taps.data(), count);
      }
      transforms_.filters(taps.data(), count, packed + first * panel.width,
                          problem_.channels * panel.width);
    }
  }

  bool run_task(const float* image, const Epilogue& epilogue, int64_t task, float* scratch) const {
    Block block;
    list_tiles(geometry_.split.rows(geometry_.grid, task), block);
    const auto tiles = std::span(block.tiles).first(block.count);
    std::array<const float*, most_tiles> inputs;
    for (const Tile& tile : tiles) {
      float* points = scratch + tile.slot * geometry_.input_tile_stride;
      inputs[tile.slot] = points;
      transform_input(image, tile, points);
    }
    float* products = scratch + geometry_.points * geometry_.input_point_stride;
    const Range panels = geometry_.split.panels(geometry_.grid, task);
    Lookahead ahead;
    if (geometry_.weights_stay_warm) {
      look_ahead(image, epilogue, task, ahead);
      ahead.cut(panels.size() * geometry_.points);
    }
    bool finite = true;
    for (int64_t next = panels.first; next < panels.last; ++next) {
      const Panels::Panel panel = geometry_.panels[next];
      multiply(inputs.data(), block, panel, products,
               geometry_.weights_stay_warm ? &ahead : nullptr);
      for (const Tile& tile : tiles) {
        finite &= transform_output(products + tile.slot * panel.width, tile, panel, epilogue);
      }
    }
    return finite;
  }

  // Calls visit(item, y, columns) for each row of tiles that the task has a part of.
  template <class Visit>
  void each_stretch(int64_t task, const Visit& visit) const {
    const int64_t tile = geometry_.tile;
    const Range tiles = geometry_.split.rows(geometry_.grid, task);
    for_each_line(tiles, geometry_.tiles_across, [&](int64_t line, Range part) {
      visit(line / geometry_.tiles_down, line % geometry_.tiles_down * tile,
            Range{part.first * tile, part.last * tile});
    });
  }

  // The task's results, and then the inputs of the task that this thread is likely to take next.
  void look_ahead(const float* image, const Epilogue& epilogue, int64_t task,
                  Lookahead& ahead) const {
    const ops::WindowAxis& height = problem_.height;
    const ops::WindowAxis& width = problem_.width;
    each_stretch(task, [&](int64_t item, int64_t y, Range columns) {
      const Range rows{y, y + geometry_.tile};
      for (const auto& [pixels, stride] :
           {std::pair<const float*, int64_t>(epilogue.output, epilogue.output_stride),
            {epilogue.residual, epilogue.residual_stride},
            {epilogue.addend, epilogue.addend_stride}}) {
        ahead.add({pixels, height.output, width.output, stride, problem_.filters}, item, rows,
                  columns);
      }
    });
    if (task + 1 < geometry_.split.tasks()) {
      const int64_t overlap = geometry_.side - geometry_.tile;
      each_stretch(task + 1, [&](int64_t item, int64_t y, Range columns) {
        ahead.add({image, height.input, width.input, problem_.input_stride, problem_.channels},
                  item, {height.source(y, 0), height.source(y, geometry_.side)},
                  {width.source(columns.first, 0), width.source(columns.last, overlap)});
      });
    }
  }

  void transform_input(const float* image, const Tile& tile, float* points) const {
    const ops::WindowAxis height = problem_.height;
    const ops::WindowAxis width = problem_.width;
    const int64_t side = geometry_.side;
    const int64_t stride = problem_.input_stride;
    const bool all_columns =
        width.source(tile.x, 0) >= 0 && width.source(tile.x, side - 1) < width.input;
    std::array<const float*, most_points> pixels;
    for (int64_t row = 0; row < side; ++row) {
      const int64_t y = height.source(tile.y, row);
      const float** line = &pixels[row * side];
      if (y < 0 || y >= height.input) {
        std::fill_n(line, side, zeros_.data());
        continue;
      }
      const float* start = image + (tile.item * height.input + y) * width.input * stride;
      for (int64_t column = 0; column < side; ++column) {
        const int64_t x = width.source(tile.x, column);
        line[column] =
            all_columns || (x >= 0 && x < width.input) ? start + x * stride : zeros_.data();
      }
    }
    // Only rearranged inputs have less than a vector of channels, and room to read on.
    transforms_.input(pixels.data(), std::ssize(zeros_), points, geometry_.input_point_stride);
  }

  void multiply(const float* const* inputs, const Block& block, const Panels::Panel& panel,
                float* products, Lookahead* pixels) const {
    const int64_t size = problem_.channels * panel.width;
    const float* end = weights_->data() + geometry_.panels.total_width() * depth_;
    const int64_t last = geometry_.side - 1;
    Product product{.depth = problem_.channels,
                    .weights = weights_->data() + panel.start * depth_,
                    .columns = panel.width,
                    .paired_vectors = panel.paired_vectors,
                    .epilogue = {.output_stride = panel.width}};
    for (int64_t row = 0, point = 0; row <= last; ++row) {
      for (int64_t column = 0; column <= last; ++column, ++point, product.weights += size) {
        Range slots = row == last ? block.with_last_row : Range{0, block.count};
        if (column == last) {
          slots = {block.with_last_column.first, std::min(slots.last, block.with_last_column.last)};
        }
        if (slots.size() == 0) {
          continue;
        }
        product.sources = inputs + slots.first;
        product.rows = slots.size();
        product.offset = point * geometry_.input_point_stride;
        product.upcoming = pixels != nullptr
                               ? pixels->next()
                               : std::span(product.weights + size,
                                           std::min<size_t>(size, end - product.weights - size));
        product.epilogue.output =
            products + point * geometry_.output_point_stride + slots.first * panel.width;
        simd_.multiply(product);
      }
    }
  }

  bool transform_output(const float* products, const Tile& tile, const Panels::Panel& panel,
                        const Epilogue& epilogue) const {
    const int64_t height = problem_.height.output;
    const int64_t width = problem_.width.output;
    const int64_t pixel = (tile.item * height + tile.y) * width + tile.x;
    Epilogue spaced = epilogue.from(pixel, panel.filters.first);
    spaced.output_stride *= problem_.width.dilation;
    spaced.residual_stride *= problem_.width.dilation;
    spaced.addend_stride *= problem_.width.dilation;
    return transforms_.output({.points = products,
                               .point_stride = geometry_.output_point_stride,
                               .channels = panel.filters.size(),
                               .rows = tile.rows,
                               .columns = tile.columns,
                               .image_width = width},
                              spaced);
  }

  Convolution problem_;
  std::optional<Phases> phases_;
  double flops_;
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

std::vector<int64_t> winograd_tiles(const Convolution& convolution, const Simd& simd) {
  const bool reads_in_place =
      convolution.channels >= simd.lanes && convolution.input_layout == Layout::channels_last;
  if (convolution.groups != 1 || !(reads_in_place || Phases::suit(convolution))) {
    return {};
  }
  const Convolution problem = with_unit_stride(convolution);
  const auto has_taps = [&](int64_t taps) {
    return std::ranges::all_of(std::array{problem.height, problem.width}, [&](const auto& axis) {
      return axis.kernel == taps && axis.stride == 1 && axis.dilation == problem.width.dilation;
    });
  };
  if (has_taps(3)) {
    return {2, 4, 6};
  }
  return has_taps(4) ? std::vector<int64_t>{5} : std::vector<int64_t>();
}

Split winograd_split(const Convolution& convolution, int64_t tile, const Target& target) {
  return Geometry(with_unit_stride(convolution), tile, target).split;
}

int64_t winograd_depth(const Convolution& convolution, int64_t tile) {
  const Convolution problem = with_unit_stride(convolution);
  const int64_t side = tile + problem.width.kernel - 1;
  return side * side * problem.channels;
}

Routine prepare_winograd(const Convolution& convolution, int64_t tile, const Target& target) {
  return Winograd(convolution, tile, target).routine();
}

}  // namespace runoff::engine::cpu
