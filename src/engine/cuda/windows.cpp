// Pooling, its gradient, and resizing.
#include "engine/cpu/kernels.h"
#include "engine/cuda/routines.h"
#include "engine/ops/resize.h"
#include "engine/ops/window.h"

namespace runoff::engine::cuda {
namespace {

PoolWindow pool_window(const Call& call, bool takes_maximum) {
  const ops::Window window = ops::pooling_window(call);
  const auto of = [](const ops::WindowAxis& axis) {
    return PoolAxis{Divisor::of(axis.input), Divisor::of(axis.output), axis.kernel,   axis.stride,
                    axis.dilation,           axis.pad_before,          axis.pad_after};
  };
  return {of(window.height), of(window.width), takes_maximum, call.flag("count_include_pad")};
}

}  // namespace

Routine pool(const Call& call, Gpu& /*gpu*/) {
  if (call.operation().fast != &cpu::pooling) {
    return {};
  }
  const Pool arguments{.count = count_of(call.output().type.shape),
                       .window = pool_window(call, call.operation().is("MaxPool"))};
  return launching("pooling", arguments, [](Pool& bound, const Buffers& buffers) {
    bound.input = in(buffers, 0);
    bound.output = out(buffers);
  });
}

Routine unpool(const Call& call, Gpu& /*gpu*/) {
  if (call.shape(0).size() > 4) {
    return {};
  }
  const Unpool arguments{.count = count_of(call.shape(0)),
                         .window = pool_window(call, call.has(2))};
  return launching("pooling", arguments, [](Unpool& bound, const Buffers& buffers) {
    bound.input = in(buffers, 0);
    bound.slopes = in(buffers, 1);
    bound.maxima = in(buffers, 2);
    bound.output = out(buffers);
  });
}

Routine resize(const Call& call, Gpu& gpu) {
  if (call.operation().fast != &cpu::resize) {
    return {};
  }
  const std::vector<ops::ResizeAxis> axes = ops::resize_axes(call);
  const ops::ResizeAxis height = axes.size() == 4 ? axes[2] : ops::ResizeAxis();
  const ops::ResizeAxis& width = axes.back();
  std::vector<Blend> blends;
  for (const ops::ResizeAxis& axis : {height, width}) {
    for (int64_t at = 0; at < axis.output; ++at) {
      const ops::Sample sample = axis.sample(at);
      blends.push_back(
          {static_cast<uint32_t>(sample.low), static_cast<uint32_t>(sample.high), sample.weight});
    }
  }
  const Resize arguments{.count = count_of(call.output().type.shape),
                         .input_height = static_cast<uint32_t>(height.input),
                         .input_width = static_cast<uint32_t>(width.input),
                         .height = Divisor::of(height.output),
                         .width = Divisor::of(width.output)};
  return launching("resize", arguments,
                   [table = gpu.upload(std::as_bytes(std::span(blends)))](Resize& bound,
                                                                          const Buffers& buffers) {
                     bound.blends = {reinterpret_cast<const Blend*>(table.get())};
                     bound.input = in(buffers, 0);
                     bound.output = out(buffers);
                   });
}

}  // namespace runoff::engine::cuda
