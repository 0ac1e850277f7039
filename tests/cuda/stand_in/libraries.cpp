// cuBLASLt and cuDNN, as their manuals define them. The knob LIBRARY_NS is the time of a call, and
// LIBRARY_ERROR_PPM makes its results wrong.
#include "cuda/stand_in/machine.h"
#include "engine/cuda/library_api.h"

namespace runoff::engine::cuda {

struct blas::Session {};
struct blas::Multiplication {
  bool turns_first = false;
};
// Stored by columns.
struct blas::Matrix {
  int64_t rows, columns, stride;
};
struct dnn::Session {
  handle::Stream* stream = nullptr;
};
struct dnn::Image {
  int batch, channels, height, width;
};
struct dnn::Filters : Image {};
struct dnn::Convolution {
  int pads[2], strides[2], dilations[2];
  int groups = 1;
};

namespace {

using stand_in::reach;

constexpr int not_supported = 3000;

template <class T>
int create(T** made, T value = {}) {
  *made = new T(value);
  return 0;
}

template <class T>
int destroy(T* made) {
  delete made;
  return 0;
}

// compute(index) gives each element of the output.
int enqueue_results(handle::Stream* stream, void* output, int64_t count, const void* workspace,
                    size_t bytes, const std::function<double(int64_t)>& compute) {
  const auto lock = stand_in::enter();
  emulated_memory(reinterpret_cast<uintptr_t>(workspace), bytes, 256);
  const double gain = 1 + static_cast<double>(stand_in::knob("LIBRARY_ERROR_PPM")) / 1e6;
  return stand_in::enqueue(
      stream, static_cast<double>(stand_in::knob("LIBRARY_NS", 1'000'000)) / 1e6, [=] {
        for (int64_t index = 0; index < count; ++index) {
          reach<float>(output, count)[index] = static_cast<float>(gain * compute(index));
        }
      });
}

int64_t size_of(const dnn::Image& image) {
  return int64_t{image.batch} * image.channels * image.height * image.width;
}

}  // namespace

STAND_IN_API cublasLtCreate(blas::Session** made) {
  return create(made);
}
STAND_IN_API cublasLtDestroy(blas::Session* made) {
  return destroy(made);
}
STAND_IN_API cublasLtMatmulDescCreate(blas::Multiplication** made, int /*computation*/,
                                      int /*type*/) {
  return create(made);
}
STAND_IN_API cublasLtMatmulDescDestroy(blas::Multiplication* made) {
  return destroy(made);
}
STAND_IN_API cublasLtMatmulDescSetAttribute(blas::Multiplication* product, int attribute,
                                            const void* value, size_t /*bytes*/) {
  product->turns_first = *static_cast<const int*>(value) == blas::transposed;
  return attribute == blas::first_operand_turn ? 0 : not_supported;
}
STAND_IN_API cublasLtMatrixLayoutCreate(blas::Matrix** made, int /*type*/, uint64_t rows,
                                        uint64_t columns, int64_t stride) {
  return create(made, {static_cast<int64_t>(rows), static_cast<int64_t>(columns), stride});
}
STAND_IN_API cublasLtMatrixLayoutDestroy(blas::Matrix* made) {
  return destroy(made);
}
STAND_IN_API cublasLtMatmul(blas::Session* /*session*/, blas::Multiplication* product,
                            const void* /*alpha*/, const void* a, blas::Matrix* of_a, const void* b,
                            blas::Matrix* of_b, const void* /*beta*/, const void* /*c*/,
                            blas::Matrix* /*of_c*/, void* d, blas::Matrix* of_d,
                            const blas::Algorithm* /*algorithm*/, void* workspace, size_t bytes,
                            handle::Stream* stream) {
  const bool turns = product->turns_first;
  if ((turns ? of_a->rows : of_a->columns) != of_b->rows ||
      (turns ? of_a->columns : of_a->rows) != of_d->rows || of_b->columns != of_d->columns ||
      of_d->stride != of_d->rows) {
    return not_supported;
  }
  const auto compute = [=, left = *of_a, right = *of_b, rows = of_d->rows](int64_t index) {
    const auto* first = reach<const float>(a, left.columns * left.stride);
    const float* second =
        reach<const float>(b, right.columns * right.stride) + index / rows * right.stride;
    double sum = 0;
    for (int64_t k = 0; k < right.rows; ++k) {
      sum += first[turns ? index % rows * left.stride + k : k * left.stride + index % rows] *
             second[k];
    }
    return sum;
  };
  return enqueue_results(stream, d, of_d->rows * of_d->columns, workspace, bytes, compute);
}

STAND_IN_API cudnnCreate(dnn::Session** made) {
  return create(made);
}
STAND_IN_API cudnnDestroy(dnn::Session* made) {
  return destroy(made);
}
STAND_IN_API cudnnSetStream(dnn::Session* session, handle::Stream* stream) {
  session->stream = stream;
  return 0;
}
STAND_IN_API cudnnCreateTensorDescriptor(dnn::Image** made) {
  return create(made);
}
STAND_IN_API cudnnDestroyTensorDescriptor(dnn::Image* made) {
  return destroy(made);
}
STAND_IN_API cudnnSetTensor4dDescriptor(dnn::Image* image, int /*format*/, int /*type*/, int n,
                                        int c, int h, int w) {
  *image = {n, c, h, w};
  return 0;
}
STAND_IN_API cudnnCreateFilterDescriptor(dnn::Filters** made) {
  return create(made);
}
STAND_IN_API cudnnDestroyFilterDescriptor(dnn::Filters* made) {
  return destroy(made);
}
STAND_IN_API cudnnSetFilter4dDescriptor(dnn::Filters* filters, int /*type*/, int /*format*/, int k,
                                        int c, int h, int w) {
  *filters = {{k, c, h, w}};
  return 0;
}
STAND_IN_API cudnnCreateConvolutionDescriptor(dnn::Convolution** made) {
  return create(made);
}
STAND_IN_API cudnnDestroyConvolutionDescriptor(dnn::Convolution* made) {
  return destroy(made);
}
STAND_IN_API cudnnSetConvolution2dDescriptor(dnn::Convolution* layer, int pad_h, int pad_w, int u,
                                             int v, int dilation_h, int dilation_w, int mode,
                                             int /*type*/) {
  *layer = {{pad_h, pad_w}, {u, v}, {dilation_h, dilation_w}};
  return mode == dnn::cross_correlation ? 0 : not_supported;
}
STAND_IN_API cudnnSetConvolutionGroupCount(dnn::Convolution* layer, int groups) {
  layer->groups = groups;
  return 0;
}
STAND_IN_API cudnnSetConvolutionMathType(dnn::Convolution* /*layer*/, int /*math*/) {
  return 0;
}
STAND_IN_API cudnnGetConvolutionForwardWorkspaceSize(
    dnn::Session* /*session*/, dnn::Image* /*input*/, dnn::Filters* /*filters*/,
    dnn::Convolution* /*layer*/, dnn::Image* /*output*/, int method, size_t* bytes) {
  *bytes = 1000;
  return method == dnn::precomputed_gemm ? 0 : not_supported;
}
STAND_IN_API cudnnConvolutionForward(dnn::Session* session, const void* /*alpha*/, dnn::Image* of_x,
                                     const void* x, dnn::Filters* of_w, const void* w,
                                     dnn::Convolution* of_layer, int /*method*/, void* workspace,
                                     size_t bytes, const void* /*beta*/, dnn::Image* of_y,
                                     void* y) {
  const auto compute = [=, in = *of_x, filters = *of_w, layer = *of_layer,
                        out = *of_y](int64_t index) {
    const int64_t filter = index / out.width / out.height % out.channels;
    const int64_t first_plane = index / out.width / out.height / out.channels * in.channels +
                                filter / (out.channels / layer.groups) * filters.channels;
    const int64_t depth = size_of(filters) / filters.batch;
    const float* weights = reach<const float>(w, size_of(filters)) + filter * depth;
    const auto* image = reach<const float>(x, size_of(in));
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t row = index / out.width % out.height * layer.strides[0] - layer.pads[0] +
                          k / filters.width % filters.height * layer.dilations[0];
      const int64_t column = index % out.width * layer.strides[1] - layer.pads[1] +
                             k % filters.width * layer.dilations[1];
      if (row >= 0 && row < in.height && column >= 0 && column < in.width) {
        sum += weights[k] *
               image[((first_plane + k / filters.width / filters.height) * in.height + row) *
                         in.width +
                     column];
      }
    }
    return sum;
  };
  return enqueue_results(session->stream, y, size_of(*of_y), workspace, bytes, compute);
}

}  // namespace runoff::engine::cuda
