// The inner loops, which simd/ compiles once for each instruction set. They run on one thread and
// know nothing of graphs. An image is channels-last, and its `stride` is the number of floats from
// one pixel to the next, which may be more than its channels.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/activation.h"
#include "engine/ops/resize.h"
#include "engine/ops/window.h"

namespace runoff::engine::cpu {

// Where results go, and what happens on the way:
//   output = activation(result + bias + residual) + addend.
struct Epilogue {
  float* output = nullptr;
  int64_t output_stride = 0;
  const float* bias = nullptr;      // Optional. Padded to whole vectors.
  const float* residual = nullptr;  // Optional.
  int64_t residual_stride = 0;
  Activation activation;
  // Optional, and heeded only with an activation that takes its own pass.
  const float* addend = nullptr;
  int64_t addend_stride = 0;

  // The same for the results from this row and column on.
  Epilogue from(int64_t row, int64_t column) const {
    Epilogue moved = *this;
    moved.output += row * output_stride + column;
    moved.bias = bias == nullptr ? nullptr : bias + column;
    moved.residual = residual == nullptr ? nullptr : residual + row * residual_stride + column;
    moved.addend = addend == nullptr ? nullptr : addend + row * addend_stride + column;
    return moved;
  }
};

// A matrix times one panel of weights. Each row of the matrix is made of segments that may lie
// anywhere, so that a convolution needs no copy of its windows.
struct Product {
  // Segment s of row r starts at sources[s * rows + r] + offset.
  const float* const* sources = nullptr;
  int64_t offset = 0;
  int64_t rows = 0;
  int64_t segments = 1;
  int64_t depth = 0;  // Of one segment.
  // [segment][depth][columns, padded to whole vectors].
  const float* weights = nullptr;
  int64_t columns = 0;
  // If not 0, the depth is even and the weights are [segment][depth / 2][padded columns][2], of
  // which this many vectors in each row are not padding. A vector then holds half as many columns,
  // so a narrow panel wastes fewer lanes and has more sums in flight.
  int64_t paired_vectors = 0;
  // What is needed next, and is fetched meanwhile.
  std::span<const float> upcoming;
  Epilogue epilogue;
};

// A matrix with many zeros times some neighbouring panels, which have no padding.
struct SparseProduct {
  static constexpr int64_t word_bits = 64;
  // In all the panels together.
  static constexpr int64_t least_vectors = 3;
  static constexpr int64_t most_vectors = 12;

  // As in Product.
  const float* const* sources = nullptr;
  int64_t rows = 0;
  int64_t segments = 1;
  int64_t depth = 0;
  // [segment][word][row], with a bit for each value that is not zero.
  const uint64_t* marks = nullptr;
  const float* weights = nullptr;
  int64_t panels = 1;
  // The most that `multiply` takes, or `least_vectors`.
  int64_t panel_width = 0;
  int64_t panel_stride = 0;
  // The panels that are needed next.
  const float* upcoming = nullptr;
  // Scratch for all the results.
  float* partial_sums = nullptr;
  // Must have a bias.
  Epilogue epilogue;
};

// The rows that `multiply` keeps in registers. With two vectors of columns, 12 sums, the weights
// and one broadcast fill 15 of AVX2's 16 registers; with four, they fill 29 of the 32 that AVX-512
// and NEON have. Either way the sums cover the FMA's latency on two ports.
inline constexpr int64_t tile_rows = 6;
inline constexpr int64_t most_streamed_rows = 3;
// Of any instruction set.
inline constexpr int64_t max_panel_columns = 64;

// One row of the output of a window that slides over each channel separately.
struct WindowRow {
  const float* image = nullptr;
  int64_t stride = 0;
  int64_t channels = 0;
  ops::WindowAxis height, width;
  int64_t row = 0;
  bool counts_padding = false;     // For an average.
  int64_t block_taps = 1;          // For an average: how many it sums before it starts afresh.
  const float* weights = nullptr;  // For a convolution: [tap][channels, padded to whole vectors].
  Epilogue epilogue;
};

// Some whole rows of the output of a convolution in narrow groups. Its window is square, and is
// padded by at most half its width.
struct Strip {
  static constexpr int least_width = 4;

  // The input's lines from the top of the first window on. Null stands for padding.
  const float* const* lines = nullptr;
  int64_t rows = 0;
  int64_t stride = 0;
  // At least a vector. A last partial vector overlaps the one before.
  int64_t channels = 0;
  // Divides the lanes.
  int64_t group_channels = 1;
  ops::WindowAxis width;
  // [vector][turn][tap][lane]: from the lane's channel to the filter that lies turn + 1 places on,
  // round its group.
  const float* weights = nullptr;
  Epilogue epilogue;
};

enum class WinogradForm {
  // Stride 1: F(2,3), F(4,3), F(6,3) or F(5,4).
  plain,
  // F(2,3), F(4,3) or F(6,3) with a padding of 1, on an image that repeats each stored pixel twice
  // along both axes. The row and the column of vanishing_point are then zero, and are left out.
  doubled,
  // 3x3 of stride 2, as the sum of F(3,2) or F(5,2) over the four strided_phases.
  strided
};
// The index of the point -1.
inline constexpr int64_t vanishing_point = 2;

// The pixels of a tile whose row and column have these parities. Along an axis, the even ones meet
// two taps and the odd ones one, so the odd ones do without the last point. In this order, the
// phases that any point needs are neighbours.
struct StridedPhase {
  int row, column;
};
inline constexpr std::array<StridedPhase, 4> strided_phases{{{0, 1}, {0, 0}, {1, 0}, {1, 1}}};

// The three transforms of Winograd's F(m x m, r x r). A transformed tile has (m + r - 1)^2 points,
// and the channels of point p are at p * point_stride. There must be at least a vector of channels.
struct WinogradTransforms {
  // From filters[tap * count + i], where `count` is whole vectors.
  void (*filters)(const float* filters, int64_t count, float* const* points);
  // From the stored pixels under the tile, row by row. Each of the strided_phases gives a point
  // `channels` more.
  void (*input)(const float* const* pixels, int64_t channels, float* points, int64_t point_stride);

  struct Tile {
    const float* points;
    int64_t point_stride;
    int64_t channels;
    // The part that lies within the image. If it lacks the last row or column of outputs, the last
    // row or column of points may hold anything.
    int64_t rows, columns;
    int64_t image_width;
  };
  // Returns whether all results were finite.
  bool (*output)(const Tile& tile, const Epilogue& epilogue);
};

// One row of a resized image, which lies between two rows of the input.
struct ResizedRow {
  const float* upper = nullptr;
  const float* lower = nullptr;
  float weight = 0;  // Of the lower.
  int64_t stride = 0;
  int64_t channels = 0;
  std::span<const ops::Sample> columns;
  float* output = nullptr;
  int64_t output_stride = 0;
};

// `leak` multiplies the left operand by the right where the left is negative.
enum class Arithmetic { add, subtract, multiply, divide, maximum, minimum, leak };

// Rows of floats to write.
struct Area {
  float* data;
  int64_t stride;
  int64_t rows;
  int64_t columns;
};

// Rows of floats to read.
struct Operand {
  const float* data = nullptr;
  int64_t stride = 0;
  // Whether a row is one float, for all columns.
  bool repeated = false;
};

struct Normalization {
  // Whether the mean is subtracted first.
  bool centres = true;
  float epsilon = 0;
  // Optional, with a value for each column.
  const float* scale = nullptr;
  const float* bias = nullptr;
};

struct PixelShare {
  const float* pixel;
  float weight;
};

struct Simd {
  std::string_view name;
  int64_t lanes;
  // The most columns that `multiply` takes.
  int64_t panel_columns;
  int64_t most_paired_vectors;
  // For the cost model: the multiply-adds that a typical core with this set does in a cycle.
  double multiplies_per_cycle;

  void (*multiply)(const Product&);
  // For a few rows of one segment with a bias, and any number of the widest panels, in their order.
  void (*multiply_streams)(const Product&);
  void (*multiply_sparse)(const SparseProduct&);
  // Writes the words of SparseProduct::marks for one segment, and returns how many bits are set.
  int64_t (*mark_nonzeros)(const float* values, int64_t count, uint64_t* marks,
                           int64_t marks_stride);
  bool (*are_finite)(std::span<const float>);
  void (*max_pool)(const WindowRow&);
  void (*average_pool)(const WindowRow&);
  void (*depthwise)(const WindowRow&);
  // One filter over all the channels, which are whole vectors. Of the epilogue, only the bias.
  void (*convolve_dots)(const WindowRow&);
  void (*convolve_strip)(const Strip&);
  // `output` may be `input`. The addend is optional, and neither operand is repeated.
  void (*activate)(const Activation&, const Operand& input, const Operand& addend,
                   const Area& output);
  void (*combine)(Arithmetic, Operand left, Operand right, Area output);
  // Where a flag equals `where`. The flags' strides are down and across, which is 0 or 1.
  void (*fill_where)(const uint8_t* flags, std::array<int64_t, 2> strides, bool where, float filler,
                     Area target);
  // One row: the bias plus a weighted sum of the rows of `planes`.
  void (*mix_planes)(Operand planes, std::span<const float> weights, float bias, Area output);
  // Down each column. The input has the output's stride.
  void (*softmax)(const float* input, Area output);
  // The sum, maximum or minimum.
  double (*reduce_line)(Arithmetic arithmetic, const float* values, int64_t count);
  // Each row. The input has the output's stride.
  void (*normalize)(const float* input, Normalization rule, Area output);
  // These two may read and write a row of scores up to the end of its last vector.
  void (*add_to_scores)(Operand addend, Area scores);
  // Makes each score e^(score - highest of its row), and sums each row. Minus infinity gives 0.
  void (*exponentiate)(Area scores, float* totals);
  // Each row is the sum of the next `count` shares, which are an even number.
  void (*mix_pixels)(const PixelShare* shares, int64_t count, Area output);
  void (*copy)(Operand source, Area target);
  // The source has a row for each of the target's columns.
  void (*transpose)(const float* source, int64_t source_stride, Area target);
  // Makes `count` pixels of three planes that lie `plane_stride` apart.
  void (*interleave_three)(const float* planes, int64_t plane_stride, float* pixels, int64_t count);
  void (*resize_row)(const ResizedRow&);
  WinogradTransforms (*winograd)(WinogradForm, int64_t m);
};

// Those that this build has and this CPU runs, best first.
std::vector<const Simd*> usable_simd();
// The best if the name is empty. Throws InputError if this CPU lacks it.
const Simd& choose_simd(std::string_view name);

}  // namespace runoff::engine::cpu
