// The functions of cuBLASLt and cuDNN that the engine calls. Both return 0 for success.
#pragma once

#include <cstdint>

#include "engine/cuda/driver_api.h"

namespace runoff::engine::cuda::blas {

struct Session;
struct Multiplication;
struct Matrix;
struct Algorithm;

inline constexpr int real_float = 0;
inline constexpr int compute_fp32 = 68;
inline constexpr int compute_fp16 = 74;
inline constexpr int compute_tf32 = 77;
inline constexpr int first_operand_turn = 3;
inline constexpr int transposed = 1;

struct Api {
  int (*cublasLtCreate)(Session**);
  int (*cublasLtDestroy)(Session*);
  int (*cublasLtMatmulDescCreate)(Multiplication**, int compute_type, int scale_type);
  int (*cublasLtMatmulDescDestroy)(Multiplication*);
  int (*cublasLtMatmulDescSetAttribute)(Multiplication*, int attribute, const void*, size_t);
  int (*cublasLtMatrixLayoutCreate)(Matrix**, int type, uint64_t rows, uint64_t columns,
                                    int64_t stride);
  int (*cublasLtMatrixLayoutDestroy)(Matrix*);
  int (*cublasLtMatmul)(Session*, Multiplication*, const void* alpha, const void* a, Matrix*,
                        const void* b, Matrix*, const void* beta, const void* c, Matrix*, void* d,
                        Matrix*, const Algorithm*, void* workspace, size_t bytes, handle::Stream*);
};

}  // namespace runoff::engine::cuda::blas

namespace runoff::engine::cuda::dnn {

struct Session;
struct Image;
struct Filters;
struct Convolution;

inline constexpr int channels_first = 0;
inline constexpr int real_float = 0;
inline constexpr int cross_correlation = 1;
inline constexpr int math_tf32 = 1;
inline constexpr int math_fp16 = 2;
inline constexpr int math_fp32 = 3;
inline constexpr int implicit_gemm = 0;
inline constexpr int precomputed_gemm = 1;
inline constexpr int winograd = 6;

struct Api {
  int (*cudnnCreate)(Session**);
  int (*cudnnDestroy)(Session*);
  int (*cudnnSetStream)(Session*, handle::Stream*);
  int (*cudnnCreateTensorDescriptor)(Image**);
  int (*cudnnDestroyTensorDescriptor)(Image*);
  int (*cudnnSetTensor4dDescriptor)(Image*, int format, int type, int, int, int, int);
  int (*cudnnCreateFilterDescriptor)(Filters**);
  int (*cudnnDestroyFilterDescriptor)(Filters*);
  int (*cudnnSetFilter4dDescriptor)(Filters*, int type, int format, int, int, int, int);
  int (*cudnnCreateConvolutionDescriptor)(Convolution**);
  int (*cudnnDestroyConvolutionDescriptor)(Convolution*);
  // The pads, strides and dilations, each down and across.
  int (*cudnnSetConvolution2dDescriptor)(Convolution*, int, int, int, int, int, int, int mode,
                                         int type);
  int (*cudnnSetConvolutionGroupCount)(Convolution*, int);
  int (*cudnnSetConvolutionMathType)(Convolution*, int);
  int (*cudnnGetConvolutionForwardWorkspaceSize)(Session*, Image*, Filters*, Convolution*, Image*,
                                                 int method, size_t*);
  int (*cudnnConvolutionForward)(Session*, const void* alpha, Image*, const void*, Filters*,
                                 const void*, Convolution*, int method, void* workspace,
                                 size_t bytes, const void* beta, Image*, void*);
};

}  // namespace runoff::engine::cuda::dnn
