// The inner loops that only training needs. They have a table of their own, so that a program which
// only infers links none of them.
#pragma once

#include "engine/cpu/simd.h"
#include "engine/gradients/formulas.h"

namespace runoff::engine::cpu {

// For each row: output[output_offsets[row] + column] = start +
//   the sum over the steps of left[row_offsets[row] + step_offsets[step]] * panel[step][column].
// The tables make it a window, a transposed matrix or both, with no copy.
struct Contraction {
  const float* left = nullptr;
  const int64_t* row_offsets = nullptr;
  const int64_t* step_offsets = nullptr;
  int64_t rows = 0;
  int64_t depth = 0;
  // [depth][columns, padded to whole vectors], of at most Simd::panel_columns.
  const float* panel = nullptr;
  int64_t columns = 0;
  float* output = nullptr;
  const int64_t* output_offsets = nullptr;
  // The start is what the output holds if it `adds`, else the bias, or 0 without one.
  bool adds = false;
  const float* bias = nullptr;
  // Rows that are needed next, and are fetched meanwhile.
  Area upcoming{};
};

// Rows of two images that belong together.
struct RowPairs {
  const int64_t* first;
  const int64_t* second;
  int64_t count;
  int64_t columns;
};

// A column's factors in first * first_factor + second * second_factor + shift.
struct ColumnLine {
  const float* first_factor;
  // Null stands for 1.
  const float* second_factor;
  const float* shift;
};

// The gradient of one pooled pixel.
struct PooledPixel {
  const float* slopes;
  // Null for an average.
  const float* maxima;
  float share;
  int64_t channels;
  // Of the window's pixels in the image.
  std::span<const int64_t> offsets;
};

struct TrainingLoops {
  void (*contract)(const Contraction&);
  // A panel for that, from rows that lie anywhere.
  void (*gather_panel)(const float* source, std::span<const int64_t> offsets, int64_t columns,
                       float* panel);
  // target[second] += source[first] * weights, and sums += one[first] * other[second].
  void (*weigh_rows)(const RowPairs&, const float* source, const float* weights, float* target);
  void (*sum_products)(const RowPairs&, const float* one, const float* other, float* sums);
  // Multiplies the slopes by the activation's. The operands have the output's stride.
  void (*gate)(const Activation&, const float* slopes, const float* values, Area output);
  // For each column of dense rows, the sums of a = left - left_centre and of
  // a * (right - right_centre), one after the other. A null centre is 0.
  void (*sum_columns)(const float* left, const float* left_centre, const float* right,
                      const float* right_centre, int64_t rows, int64_t columns, float* sums);
  // Of dense rows. `second` is optional, and the activation is a clamp or none.
  void (*map_columns)(const ColumnLine&, const float* first, const float* second, const Activation&,
                      Area output);
  void (*unpool)(const PooledPixel&, const float* image, float* image_slopes);
  void (*update)(Method, const UpdateRates&, std::span<const float> gradient, float* weights,
                 float* first, float* second);
};

const TrainingLoops& training_loops(const Simd& simd);

}  // namespace runoff::engine::cpu
