// Convolution by Winograd's method. A task takes a block of tiles from the input transform,
// through one matrix product for each point, to the output transform, while it stays in L2.
#include <array>
#include <numeric>

#include "engine/cpu/lookahead.h"
#include "engine/cpu/phases.h"
#include "engine/cpu/tiling.h"

namespace runoff::engine::cpu {
namespace {

constexpr int64_t most_tiles = Tiling::most_tiles;
// That a tile reads: 11 by 11, at stride 2.
constexpr int64_t most_pixels = 121;
// Of each tap, at a time.
constexpr int64_t most_packed_floats = 512;

Convolution with_unit_stride(const Convolution& problem) {
  return Phases::suit(problem) ? Phases::unstrided(problem) : problem;
}

// The 2x2 taps of a 3x3 window of stride 2 that meet one phase, of `count` floats each.
void select_taps(const float* all, int64_t count, StridedPhase phase, float* taps) {
  for (int64_t tap = 0; tap < 4; ++tap) {
    const int64_t row = tap / 2 * 2 + phase.row;
    const int64_t column = tap % 2 * 2 + phase.column;
    if (row < 3 && column < 3) {
      std::copy_n(all + (row * 3 + column) * count, count, taps + tap * count);
    } else {
      std::fill_n(taps + tap * count, count, 0.0F);
    }
  }
}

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
        transforms_(simd_.winograd(winograd_form(problem_), tile)),
        tiling_(problem_, tile, target),
        depth_(tiling_.points.depth()),
        zeros_(std::max(problem_.channels, simd_.lanes)),
        scratch_(direct_scratch(problem, target)),
        fallback_(std::make_shared<Fallback>(problem, target)) {
    if (Phases::suit(problem)) {
      phases_.emplace(problem);
      scratch_.shared_bytes = std::max(scratch_.shared_bytes, phases_->input_bytes());
    }
    // The depth tells apart the forms that share a size of tile.
    weights_ = pack_panels(problem, tiling_.panels, depth_, tile, target,
                           [&](const auto&... arguments) { pack(arguments...); });
    const int64_t floats =
        tiling_.points.count * (tiling_.input_point_stride + tiling_.output_point_stride);
    scratch_.thread_bytes = std::max<size_t>(scratch_.thread_bytes, floats * float_bytes);
  }

  Routine routine() const {
    return {*this, text("winograd{}", tiling_.tile), scratch_, flops_, weights_->bytes};
  }

  void operator()(const Buffers& buffers) const {
    const auto* image = buffers.input<float>(0);
    if (phases_) {
      phases_->rearrange(image, buffers.shared_scratch(), *buffers.pool);
      image = buffers.shared_scratch();
    }
    const Epilogue epilogue = problem_.epilogue(buffers);
    std::atomic<bool> finite = true;
    buffers.pool->run(tiling_.split.tasks(), [&](int64_t task, int thread) {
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
      const bool all_rows = tile.rows == tiling_.tile;
      const bool all_columns = tile.columns == tiling_.tile;
      return all_rows ? (all_columns ? 1 : 0) : (all_columns ? 2 : 3);
    };
    std::array<int64_t, 4> counts{};
    block.count = range.size();
    for (int64_t index = 0; index < block.count; ++index) {
      const int64_t line = (range.first + index) / tiling_.tiles_across;
      Tile& tile = block.tiles[index];
      const int64_t y = tiling_.down.start(line % tiling_.tiles_down);
      const int64_t x = tiling_.across.start((range.first + index) % tiling_.tiles_across);
      tile = {line / tiling_.tiles_down, y, x, tiling_.down.size_from(y),
              tiling_.across.size_from(x)};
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
    constexpr int64_t most_taps = 16;
    std::array<float, most_taps * most_packed_floats> taps;
    const int64_t together = phases_ ? 1 : most_packed_floats / panel.width;
    for (int64_t first = 0; first < problem_.channels; first += together) {
      const Range channels{first, std::min(first + together, problem_.channels)};
      const int64_t count = channels.size() * panel.width;
      if (phases_) {
        phases_->read(reader, panel, first, taps.data());
      } else {
        reader.read(panel, channels, taps.data(), count);
      }
      if (tiling_.points.form != WinogradForm::strided) {
        transform_filters(taps.data(), channels, panel.width, packed);
        continue;
      }
      for (int64_t phase = 0; phase < std::ssize(strided_phases); ++phase) {
        std::array<float, 4 * most_packed_floats> own_taps;
        select_taps(taps.data(), count, strided_phases[phase], own_taps.data());
        const int64_t skipped = phase * problem_.channels;
        transform_filters(own_taps.data(), {skipped + channels.first, skipped + channels.last},
                          panel.width, packed);
      }
    }
  }

  void transform_filters(const float* taps, Range channels, int64_t width, float* packed) const {
    const TilePoints& points = tiling_.points;
    std::array<float, most_packed_floats> unused;
    std::array<float*, TilePoints::most> targets;
    for (int64_t point = 0; point < points.count; ++point) {
      const int64_t place = channels.first - points.used[point].first;
      const bool is_used = place >= 0 && place < points.used[point].size();
      targets[point] = is_used ? packed + (points.starts[point] + place) * width : unused.data();
    }
    transforms_.filters(taps, channels.size() * width, targets.data());
  }

  bool run_task(const float* image, const Epilogue& epilogue, int64_t task, float* scratch) const {
    Block block;
    list_tiles(tiling_.split.rows(tiling_.grid, task), block);
    const auto tiles = std::span(block.tiles).first(block.count);
    std::array<const float*, most_tiles> inputs;
    for (const Tile& tile : tiles) {
      float* points = scratch + tile.slot * tiling_.input_tile_stride;
      inputs[tile.slot] = points;
      transform_input(image, tile, points);
    }
    float* products = scratch + tiling_.points.count * tiling_.input_point_stride;
    const Range panels = tiling_.split.panels(tiling_.grid, task);
    Lookahead ahead;
    if (tiling_.weights_stay_warm) {
      look_ahead(image, epilogue, task, ahead);
      ahead.cut(panels.size() * tiling_.points.used_count);
    }
    bool finite = true;
    for (int64_t next = panels.first; next < panels.last; ++next) {
      const Panels::Panel panel = tiling_.panels[next];
      multiply(inputs.data(), block, panel, products, tiling_.weights_stay_warm ? &ahead : nullptr);
      for (const Tile& tile : tiles) {
        finite &= transform_output(products + tile.slot * panel.width, tile, panel, epilogue);
      }
    }
    return finite;
  }

  // Calls visit(item, y, columns) for each row of tiles that the task has a part of.
  template <class Visit>
  void each_stretch(int64_t task, const Visit& visit) const {
    const int64_t tile = tiling_.tile;
    const Range tiles = tiling_.split.rows(tiling_.grid, task);
    for_each_line(tiles, tiling_.tiles_across, [&](int64_t line, Range part) {
      visit(line / tiling_.tiles_down, line % tiling_.tiles_down * tile,
            Range{part.first * tile, part.last * tile});
    });
  }

  // The task's results, and then the inputs of the task that this thread is likely to take next.
  void look_ahead(const float* image, const Epilogue& epilogue, int64_t task,
                  Lookahead& ahead) const {
    const ops::WindowAxis& height = problem_.height;
    const ops::WindowAxis& width = problem_.width;
    each_stretch(task, [&](int64_t item, int64_t y, Range columns) {
      const Range rows{y, y + tiling_.tile};
      for (const auto& [pixels, stride] :
           {std::pair<const float*, int64_t>(epilogue.output, epilogue.output_stride),
            {epilogue.residual, epilogue.residual_stride},
            {epilogue.addend, epilogue.addend_stride}}) {
        ahead.add({pixels, height.output, width.output, stride, problem_.filters}, item, rows,
                  columns);
      }
    });
    if (task + 1 < tiling_.split.tasks()) {
      const TileAxis& down = tiling_.down;
      const TileAxis& across = tiling_.across;
      each_stretch(task + 1, [&](int64_t item, int64_t y, Range columns) {
        ahead.add({image, down.stored(), across.stored(), problem_.input_stride, problem_.channels},
                  item, down.sources({y, y + tiling_.tile}), across.sources(columns));
      });
    }
  }

  void transform_input(const float* image, const Tile& tile, float* points) const {
    const TileAxis down = tiling_.down;
    const TileAxis across = tiling_.across;
    const int64_t height = down.stored();
    const int64_t width = across.stored();
    const int64_t side = across.reach();
    const int64_t stride = problem_.input_stride;
    const bool all_columns =
        across.source(tile.x, 0) >= 0 && across.source(tile.x, side - 1) < width;
    std::array<const float*, most_pixels> pixels;
    for (int64_t row = 0; row < side; ++row) {
      const int64_t y = down.source(tile.y, row);
      const float** line = &pixels[row * side];
      if (y < 0 || y >= height) {
        std::fill_n(line, side, zeros_.data());
        continue;
      }
      const float* start = image + (tile.item * height + y) * width * stride;
      for (int64_t column = 0; column < side; ++column) {
        const int64_t x = across.source(tile.x, column);
        line[column] = all_columns || (x >= 0 && x < width) ? start + x * stride : zeros_.data();
      }
    }
    // Only rearranged inputs have less than a vector of channels, and room to read on.
    transforms_.input(pixels.data(), std::ssize(zeros_), points, tiling_.input_point_stride);
  }

  void multiply(const float* const* inputs, const Block& block, const Panels::Panel& panel,
                float* products, Lookahead* pixels) const {
    const TilePoints& points = tiling_.points;
    const float* weights = weights_->data() + panel.start * depth_;
    const float* end = weights_->data() + tiling_.panels.total_width() * depth_;
    const int64_t last = points.side - 1;
    Product product{.columns = panel.width,
                    .paired_vectors = panel.paired_vectors,
                    .epilogue = {.output_stride = panel.width}};
    for (int64_t row = 0, point = 0; row <= last; ++row) {
      for (int64_t column = 0; column <= last; ++column, ++point) {
        Range slots = row == last ? block.with_last_row : Range{0, block.count};
        if (column == last) {
          slots = {block.with_last_column.first, std::min(slots.last, block.with_last_column.last)};
        }
        const Range channels = points.used[point];
        if (slots.size() == 0 || channels.size() == 0) {
          continue;
        }
        product.sources = inputs + slots.first;
        product.rows = slots.size();
        product.offset = point * tiling_.input_point_stride + channels.first;
        product.depth = channels.size();
        product.weights = weights + points.starts[point] * panel.width;
        const float* next = product.weights + product.depth * panel.width;
        product.upcoming =
            pixels != nullptr
                ? pixels->next()
                : std::span(next, std::min(points.channels * panel.width, end - next));
        product.epilogue.output =
            products + point * tiling_.output_point_stride + slots.first * panel.width;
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
                               .point_stride = tiling_.output_point_stride,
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
  Tiling tiling_;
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
  const auto is_strided = [](const ops::WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 2 && axis.dilation == 1;
  };
  if (is_strided(problem.height) && is_strided(problem.width)) {
    return {3, 5};
  }
  if (has_taps(3)) {
    return {2, 4, 6};
  }
  return has_taps(4) ? std::vector<int64_t>{5} : std::vector<int64_t>();
}

Split winograd_split(const Convolution& convolution, int64_t tile, const Target& target) {
  return Tiling(with_unit_stride(convolution), tile, target).split;
}

int64_t winograd_depth(const Convolution& convolution, int64_t tile) {
  return TilePoints(with_unit_stride(convolution), tile).depth();
}

Routine prepare_winograd(const Convolution& convolution, int64_t tile, const Target& target) {
  return Winograd(convolution, tile, target).routine();
}

}  // namespace runoff::engine::cpu
