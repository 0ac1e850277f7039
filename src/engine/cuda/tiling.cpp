#include "engine/cuda/tiling.h"

#include "engine/cpu/training/kernels.h"

namespace runoff::engine::cuda {
namespace {

int64_t results_of(const Product& product) {
  return int64_t{product.items.size} * product.rows.size * product.columns.size;
}

int64_t tiles_of(const Product& product, uint32_t side) {
  return int64_t{product.items.size} * divide_up(product.rows.size, side) *
         divide_up(product.columns.size, side);
}

}  // namespace

Tiler::Tiler(const Call& call, Gpu& gpu, size_t left_slot, size_t right_slot)
    : multiprocessors_(gpu.context()->multiprocessors()),
      precision_(gpu.settings().precision),
      left_slot_(left_slot),
      right_slot_(right_slot),
      output_size_(count_of(call.output().type.shape)) {
  const Operation& operation = call.operation();
  if (operation.is("Gemm")) {
    epilogue_.alpha = static_cast<float>(call.real("alpha", 1));
    epilogue_.beta = static_cast<float>(call.real("beta", 1));
  }
  has_bias_ = call.has(2) && epilogue_.beta != 0;
  epilogue_.bias_stride = has_bias_ && element_count(call.shape(2)) == 1 ? 0 : 1;
  epilogue_.activation = operation.fused.activation;
  epilogue_.residual_comes_last = operation.fused.residual_comes_last;
  if (const auto* gate = std::any_cast<Activation>(&operation.details)) {
    epilogue_.gate_function = *gate;
  }
  if (!operation.fused.scale.empty()) {
    scale_ = gpu.upload(std::as_bytes(std::span(operation.fused.scale)));
    shift_ = gpu.upload(std::as_bytes(std::span(operation.fused.shift)));
    epilogue_.scale = {reinterpret_cast<const float*>(scale_.get())};
    epilogue_.shift = {reinterpret_cast<const float*>(shift_.get())};
  }
}

void Tiler::connect(Product& product, const Buffers& buffers) const {
  product.left = in(buffers, left_slot_);
  product.right = in(buffers, right_slot_);
  product.partial = {product.parts > 1 ? buffers.shared_scratch() : buffers.output<float>()};
  product.output_size = output_size_;
  product.epilogue = epilogue_;
  product.epilogue.bias = has_bias_ ? in(buffers, 2) : Global<const float>();
  product.epilogue.residual = in(buffers, residual_slot);
  product.epilogue.gate = in(buffers, cpu::gate_slot);
  product.epilogue.output = out(buffers);
}

// Two blocks to a multiprocessor hide each other's waits for memory.
void Tiler::cut_depth(Product& product, int64_t blocks) const {
  constexpr int64_t least_depth = 3 * int64_t{tile_depth};
  constexpr int64_t most_partial_floats = int64_t{1} << 24U;
  const int64_t wanted = blocks < multiprocessors_ ? 2 * multiprocessors_ / blocks : 1;
  const int64_t parts = std::max<int64_t>(
      std::min({wanted, product.depth / least_depth, most_partial_floats / output_size_}), 1);
  product.part_depth =
      round_up(divide_up<uint32_t>(std::max(product.depth, 1U), parts), tile_depth);
  product.parts = divide_up(std::max(product.depth, 1U), product.part_depth);
}

Routine Tiler::epilogue_alone(Product product) const {
  return {[self = *this, product](const Buffers& buffers) {
    Finish bound{.product = product};
    self.connect(bound.product, buffers);
    buffers.queue->launch(bound, divide_up<int64_t>(results_of(product), block_threads));
  }};
}

Routine Tiler::finishing(const Product& product, Routine sums) const {
  sums.flops = 2 * static_cast<double>(results_of(product)) * product.depth;
  if (product.parts == 1) {
    return sums;
  }
  sums.scratch.shared_bytes = size_t{product.parts} * output_size_ * sizeof(float);
  return in_turn({sums, epilogue_alone(product)}, "split " + sums.method);
}

template <class Tiled>
Routine Tiler::tiled(Product product, const char* method) const {
  const int64_t tiles = tiles_of(product, Tiled::side);
  cut_depth(product, tiles);
  const Tiled arguments{product, Divisor::of(divide_up(product.rows.size, Tiled::side)),
                        Divisor::of(divide_up(product.columns.size, Tiled::side))};
  const Kernel kernel = [self = *this, arguments, tiles](const Buffers& buffers) {
    Tiled bound = arguments;
    self.connect(bound.product, buffers);
    buffers.queue->launch(bound, tiles * bound.product.parts);
  };
  return finishing(product, {kernel, method});
}

Routine Tiler::own_kernel(Product product) const {
  constexpr uint32_t few = 4;
  if (product.items.size > 1 && std::min(product.rows.size, product.columns.size) <= few) {
    cut_depth(product, divide_up<int64_t>(results_of(product), block_threads));
    const Kernel kernel = [self = *this, product](const Buffers& buffers) {
      ThinProduct bound{.product = product};
      self.connect(bound.product, buffers);
      buffers.queue->launch(bound,
                            divide_up<int64_t>(results_of(product) * product.parts, block_threads));
    };
    return finishing(product, {kernel, "thin"});
  }
  if (precision_ != Precision::fp32) {
    return precision_ == Precision::tf32 ? tiled<Tf32Product>(product, "tf32 tiles")
                                         : tiled<Fp16Product>(product, "fp16 tiles");
  }
  const int64_t large_tiles = tiles_of(product, LargeProduct::side);
  const bool fills_large =
      large_tiles >= multiprocessors_ && tiles_of(product, SmallProduct::side) > 3 * large_tiles;
  return fills_large ? tiled<LargeProduct>(product, "large tiles")
                     : tiled<SmallProduct>(product, "tiles");
}

}  // namespace runoff::engine::cuda
