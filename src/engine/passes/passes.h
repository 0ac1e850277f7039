// The passes that turn a lowered program into one that is ready to plan, in the order they run.
#pragma once

#include "engine/builder.h"
#include "engine/fast_kernel.h"
#include "engine/lowering.h"

namespace runoff::engine {

// Once for a model: replaces each operation whose inputs are all constants by its result.
void fold_constants(Program& program, const Inference& settings = {});

// Gives every value its type and every operation its reference kernel, and folds what the types
// have made constant.
void infer_and_fold(Program& program, const std::vector<TensorType>& inputs,
                    const Inference& settings = {});

// Drops the operations that no output depends on.
void drop_dead_operations(Program& program);
// The same, and those that only rename a value.
void prune(Program& program);

// All the passes below.
void optimize(Program& program, const Target& target);

// Turns x * Sigmoid(x) and its kin into one activation, and moves a Pad into the window that reads
// it.
void simplify(Program& program);

// These replace the arithmetic that spells out a GELU, and a layer or RMS normalisation.
void recognize_gelu(Program& program);
void recognize_normalization(Program& program);

// Makes one operation of two products with a softmax between them. Like the next two, it reads and
// writes through the reshapes, transpositions and slices around it.
void fuse_attention(Program& program);
// The same for each MatMul that has no constant matrix to pack.
void batch_products(Program& program);
// The same for a GridSample, with the weighted sum that deformable attention takes of it.
void fuse_sampling(Program& program);

// Gives a fast kernel to each operation that one accepts.
void choose_fast_kernels(Program& program);

// Moves scales, shifts, residuals and activations into the kernels that produce their operands,
// and lets a matrix product read an image that was flattened for it. A BatchNormalization that
// is left over becomes a depthwise convolution.
void fuse(Program& program);

// Lets a Conv that reads an image of doubled size, by itself or through a Concat, read the small
// one.
void convolve_before_upsampling(Program& program);

// Gives each value the layout that its producer wants, and inserts a copy only where a reader
// needs the other and the producer is not a copy itself.
void assign_layouts(Program& program);

// Makes one copy of several in a row that move whole rows.
void join_shuffles(Program& program);

// Places the parts of a Concat or Split of channels within the whole, so that neither copies.
void nest_channels(Program& program);

// Places an elementwise result over its operand, and a pointwise Conv's over its residual, if
// nothing reads that later. It comes after all passes that change when a value is read.
void overwrite_operands(Program& program);

// Sets Value::is_rectified.
void mark_rectified(Program& program);

}  // namespace runoff::engine
