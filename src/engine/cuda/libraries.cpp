#include "engine/cuda/libraries.h"

#include "os/library.h"

namespace runoff::engine::cuda {
namespace {

constexpr float one = 1;
constexpr float zero = 0;
constexpr size_t workspace_alignment = 256;

void require_success(int status) {
  if (status != 0) {
    throw SystemError("one of NVIDIA's libraries failed with status {}; set opt.libraries=off",
                      status);
  }
}

template <class Api, class Bind>
std::optional<Api> load_api(const Settings& settings, const std::string& name, Bind bind) {
  std::vector<Path> folders = settings.library_folders;
  std::ranges::copy(os::system_library_folders(), std::back_inserter(folders));
  for (const Path& folder : folders) {
    try {
      if (const Path file = os::find_library_in(folder, name); !file.empty()) {
        Api api{};
        bind(os::Library(file), api);
        return api;
      }
    } catch (const UnavailableError&) {
      continue;
    }
  }
  return std::nullopt;
}

template <class Handle, class Create>
std::shared_ptr<Handle> created(int (*destroy)(Handle*), Create create) {
  Handle* made = nullptr;
  require_success(create(&made));
  return {made, destroy};
}

// Each stream has its own.
template <class Session>
Session* session_of(Queue& queue, std::string_view library, int (*create)(Session**),
                    int (*destroy)(Session*)) {
  std::shared_ptr<void>& state = queue.library_state(library);
  if (!state) {
    Session* made = nullptr;
    require_success(create(&made));
    state = queue.context().own(made, destroy);
  }
  return static_cast<Session*>(state.get());
}

void* workspace_in(const Buffers& buffers) {
  const uintptr_t start = address_of(buffers.shared_memory);
  return buffers.shared_memory + (round_up(start, workspace_alignment) - start);
}

}  // namespace

Libraries::Libraries(const Settings& settings) {
#define RUNOFF_BIND(name) library.bind(api.name, #name)
  blas_ = load_api<blas::Api>(settings, "cublasLt", [](const os::Library& library, blas::Api& api) {
    RUNOFF_BIND(cublasLtCreate);
    RUNOFF_BIND(cublasLtDestroy);
    RUNOFF_BIND(cublasLtMatmulDescCreate);
    RUNOFF_BIND(cublasLtMatmulDescDestroy);
    RUNOFF_BIND(cublasLtMatmulDescSetAttribute);
    RUNOFF_BIND(cublasLtMatrixLayoutCreate);
    RUNOFF_BIND(cublasLtMatrixLayoutDestroy);
    RUNOFF_BIND(cublasLtMatmul);
  });
  dnn_ = load_api<dnn::Api>(settings, "cudnn", [](const os::Library& library, dnn::Api& api) {
    RUNOFF_BIND(cudnnCreate);
    RUNOFF_BIND(cudnnDestroy);
    RUNOFF_BIND(cudnnSetStream);
    RUNOFF_BIND(cudnnCreateTensorDescriptor);
    RUNOFF_BIND(cudnnDestroyTensorDescriptor);
    RUNOFF_BIND(cudnnSetTensor4dDescriptor);
    RUNOFF_BIND(cudnnCreateFilterDescriptor);
    RUNOFF_BIND(cudnnDestroyFilterDescriptor);
    RUNOFF_BIND(cudnnSetFilter4dDescriptor);
    RUNOFF_BIND(cudnnCreateConvolutionDescriptor);
    RUNOFF_BIND(cudnnDestroyConvolutionDescriptor);
    RUNOFF_BIND(cudnnSetConvolution2dDescriptor);
    RUNOFF_BIND(cudnnSetConvolutionGroupCount);
    RUNOFF_BIND(cudnnSetConvolutionMathType);
    RUNOFF_BIND(cudnnGetConvolutionForwardWorkspaceSize);
    RUNOFF_BIND(cudnnConvolutionForward);
  });
#undef RUNOFF_BIND
}

// Its matrices are stored by columns, so it computes the transpose: weights times input.
std::vector<Routine> Libraries::products(const Call& call, const cpu::ProductSizes& sizes,
                                         const Gpu& gpu) const {
  if (!blas_ || call.flag("transA")) {
    return {};
  }
  constexpr size_t workspace_bytes = size_t{4} << 20U;
  constexpr std::array computations{blas::compute_fp32, blas::compute_tf32, blas::compute_fp16};
  const blas::Api api = *blas_;
  const bool is_turned = call.operation().is("Gemm") && call.flag("transB");
  const auto multiplication = created(api.cublasLtMatmulDescDestroy, [&](auto** made) {
    return api.cublasLtMatmulDescCreate(
        made, computations.at(static_cast<size_t>(gpu.settings().precision)), blas::real_float);
  });
  const int turn = is_turned ? blas::transposed : 0;
  require_success(api.cublasLtMatmulDescSetAttribute(multiplication.get(), blas::first_operand_turn,
                                                     &turn, sizeof turn));
  const auto matrix = [&](int64_t rows, int64_t columns) {
    return created(api.cublasLtMatrixLayoutDestroy, [&](auto** made) {
      return api.cublasLtMatrixLayoutCreate(made, blas::real_float, rows, columns, rows);
    });
  };
  const Kernel kernel = [api, multiplication,
                         weights = is_turned ? matrix(sizes.depth, sizes.columns)
                                             : matrix(sizes.columns, sizes.depth),
                         input = matrix(sizes.depth, sizes.rows),
                         output = matrix(sizes.columns, sizes.rows)](const Buffers& buffers) {
    require_success(api.cublasLtMatmul(
        session_of(*buffers.queue, "cublasLt", api.cublasLtCreate, api.cublasLtDestroy),
        multiplication.get(), &one, buffers.inputs[1], weights.get(), buffers.inputs[0],
        input.get(), &zero, buffers.outputs[0], output.get(), buffers.outputs[0], output.get(),
        nullptr, workspace_in(buffers), workspace_bytes, buffers.queue->stream()));
  };
  return {{kernel, "cuBLASLt", {workspace_bytes + workspace_alignment}}};
}

std::vector<Routine> Libraries::convolutions(const Call& call, const ops::Window& window,
                                             const Gpu& gpu) const {
  const ops::WindowAxis& y = window.height;
  const ops::WindowAxis& x = window.width;
  if (!dnn_ || y.pad_before != y.pad_after || x.pad_before != x.pad_after) {
    return {};
  }
  constexpr std::array kinds_of_math{dnn::math_fp32, dnn::math_tf32, dnn::math_fp16};
  const dnn::Api api = *dnn_;
  const auto narrow = [](int64_t size) { return static_cast<int>(size); };
  const auto image = [&](int64_t channels, int64_t height, int64_t width) {
    auto made = created(api.cudnnDestroyTensorDescriptor, api.cudnnCreateTensorDescriptor);
    require_success(api.cudnnSetTensor4dDescriptor(made.get(), dnn::channels_first, dnn::real_float,
                                                   narrow(call.shape(0)[0]), narrow(channels),
                                                   narrow(height), narrow(width)));
    return made;
  };
  const auto input = image(call.shape(0)[1], y.input, x.input);
  const auto output = image(call.shape(1)[0], y.output, x.output);
  const auto filters = created(api.cudnnDestroyFilterDescriptor, api.cudnnCreateFilterDescriptor);
  require_success(api.cudnnSetFilter4dDescriptor(
      filters.get(), dnn::real_float, dnn::channels_first, narrow(call.shape(1)[0]),
      narrow(call.shape(1)[1]), narrow(y.kernel), narrow(x.kernel)));
  const auto layer =
      created(api.cudnnDestroyConvolutionDescriptor, api.cudnnCreateConvolutionDescriptor);
  require_success(api.cudnnSetConvolution2dDescriptor(
      layer.get(), narrow(y.pad_before), narrow(x.pad_before), narrow(y.stride), narrow(x.stride),
      narrow(y.dilation), narrow(x.dilation), dnn::cross_correlation, dnn::real_float));
  require_success(api.cudnnSetConvolutionGroupCount(layer.get(), narrow(call.integer("group", 1))));
  require_success(api.cudnnSetConvolutionMathType(
      layer.get(), kinds_of_math.at(static_cast<size_t>(gpu.settings().precision))));
  const auto session = [api](Queue& queue) {
    dnn::Session* own = session_of(queue, "cudnn", api.cudnnCreate, api.cudnnDestroy);
    require_success(api.cudnnSetStream(own, queue.stream()));
    return own;
  };
  std::vector<Routine> routines;
  for (const int method : {dnn::implicit_gemm, dnn::precomputed_gemm, dnn::winograd}) {
    size_t bytes = 0;
    if (api.cudnnGetConvolutionForwardWorkspaceSize(session(gpu.trials()), input.get(),
                                                    filters.get(), layer.get(), output.get(),
                                                    method, &bytes) != 0) {
      continue;
    }
    const Kernel kernel = [=](const Buffers& buffers) {
      require_success(api.cudnnConvolutionForward(
          session(*buffers.queue), &one, input.get(), buffers.inputs[0], filters.get(),
          buffers.inputs[1], layer.get(), method, workspace_in(buffers), bytes, &zero, output.get(),
          buffers.outputs[0]));
    };
    routines.push_back({kernel, "cuDNN", {bytes + workspace_alignment}});
  }
  return routines;
}

}  // namespace runoff::engine::cuda
