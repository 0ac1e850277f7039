"""Holds runoff's own declarations of the runtimes' C interfaces against their real headers.

Each test writes a static assertion for everything that our header declares, and compiles them.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent / "src"


def renamed(real, ours):
    return f"template <> struct Ours<{real}> {{ using Type = {ours}; }};"


def same_layout(real, ours, members):
    yield f"static_assert(sizeof({real}) == sizeof({ours}));"
    for theirs, own in members.items():
        yield f"static_assert(offsetof({real}, {theirs}) == offsetof({ours}, {own}));"
        yield f"static_assert(same_type<decltype({real}::{theirs}), decltype({ours}::{own})>);"


def failed_assertions(header, real_header, folder, assertions):
    code = "\n".join(
        [
            header.replace("#pragma once", ""),
            f"#include <{real_header}>",
            '#include "same_type.h"',
            "namespace runoff {",
            *assertions,
            "}",
        ]
    )
    folders = ["-I", SOURCE, "-I", HERE, "-isystem", folder]
    done = subprocess.run(
        [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", *folders, "-xc++", "-"],
        input=code,
        capture_output=True,
        text=True,
    )
    errors = re.findall(r"^<stdin>:(\d+):\d+: error: static.assert", done.stderr, re.MULTILINE)
    assert done.returncode == 0 or len(errors) == done.stderr.count("error: ") > 0, done.stderr
    return [code.splitlines()[int(line) - 1] for line in errors]


def onnxruntime_assertions(header):
    types = {
        "OrtStatus": "Status",
        "OrtEnv": "Env",
        "OrtSessionOptions": "Options",
        "OrtSession": "Session",
        "OrtValue": "Value",
        "OrtMemoryInfo": "Memory",
        "OrtTensorTypeAndShapeInfo": "TensorInfo",
        "OrtAllocator": "Allocator",
        "OrtEpAssignedSubgraph": "Subgraph",
        "OrtEpAssignedNode": "AssignedNode",
        "OrtIoBinding": "Binding",
        "OrtCUDAProviderOptionsV2": "CudaOptions",
        "OrtTensorRTProviderOptionsV2": "TensorRtOptions",
    }
    constants = {
        "log_errors_only": "ORT_LOGGING_LEVEL_ERROR",
        "optimize_nothing": "ORT_DISABLE_ALL",
        "optimize_basic": "ORT_ENABLE_BASIC",
        "optimize_extended": "ORT_ENABLE_EXTENDED",
        "optimize_all": "ORT_ENABLE_ALL",
        "device_allocator": "OrtDeviceAllocator",
        "arena_allocator": "OrtArenaAllocator",
        "default_memory": "OrtMemTypeDefault",
    }
    yield from (renamed(real, f"ort::{ours}") for real, ours in types.items())
    yield renamed("OrtRunOptions", "void")
    yield renamed("OrtApi", "const void*")
    yield from same_layout(
        "OrtApiBase", "ort::ApiBase", {"GetApi": "table", "GetVersionString": "version"}
    )
    entries = re.findall(r"using (\w+) =\s+Entry<", header)
    assert len(entries) == header.count("Entry<") > 0
    for name in entries:
        yield f"static_assert(offsetof(OrtApi, {name}) == ort::{name}::slot * sizeof(void*));"
        yield f"static_assert(same_type<decltype(OrtApi::{name}), ort::{name}::Function*>);"
    for name in re.findall(r"constexpr int (\w+)", header):
        yield f"static_assert(ort::{name} == {constants[name]});"
    for ours, real in {"float32": "FLOAT", "boolean": "BOOL", "bfloat16": "BFLOAT16"}.items():
        yield f"static_assert(int(DType::{ours}) == ONNX_TENSOR_ELEMENT_DATA_TYPE_{real});"


def openvino_assertions(header):
    types = {
        "core": "Core",
        "model": "Model",
        "compiled_model": "Compiled",
        "infer_request": "Request",
        "output_const_port": "Port",
        "tensor": "Tensor",
        "remote_context": "Context",
    }
    structures = {
        "version": ("Version", {"buildNumber": "build", "description": "description"}),
        "shape": ("Shape", {"rank": "rank", "dims": "sizes"}),
        "dimension": ("Range", {"min": "least", "max": "most"}),
        "partial_shape": ("PartialShape", {"rank": "rank", "dims": "sizes"}),
        "profiling_info": (
            "ProfilingInfo",
            {name: name for name in ("status", "node_name", "exec_type", "node_type")}
            | {"real_time": "real_time_us", "cpu_time": "cpu_time_us"},
        ),
        "profiling_info_list": ("ProfilingInfoList", {"profiling_infos": "items", "size": "size"}),
    }
    yield from (renamed(f"ov_{real}_t", f"ov::{ours}") for real, ours in types.items())
    for real, (ours, members) in structures.items():
        yield renamed(f"ov_{real}_t", f"ov::{ours}")
        yield from same_layout(f"ov_{real}_t", f"ov::{ours}", members)
    functions = re.findall(r"each\((\w+)\)", header)
    yield f"static_assert(sizeof(ov::Api) == {len(set(functions))} * sizeof(void*));"
    yield "static_assert(OK == 0 && INVALID_C_PARAM == ov::invalid_parameter);"
    for name in functions:
        yield f"static_assert(same_type<decltype(&ov_{name}), decltype(ov::Api::{name})>);"
    # The adapter finds the first of each of these runs, and counts on from it.
    for run in ("OV_BOOLEAN BF16 F16 F32 F64", "I8 I16 I32 I64", "U8 U16 U32 U64"):
        first = run.split()[0]
        for step, name in enumerate(run.split()):
            yield f"static_assert({name} == {first} + {step});"


@pytest.mark.heavy
def test_onnxruntime_table_is_as_declared():
    folder = os.environ.get("RUNOFF_ONNXRUNTIME_HEADERS")
    if not folder:
        pytest.skip("RUNOFF_ONNXRUNTIME_HEADERS does not name a folder with onnxruntime_c_api.h")
    header = (SOURCE / "runtimes/onnxruntime_api.h").read_text()

    def failures(text):
        return failed_assertions(text, "onnxruntime_c_api.h", folder, onnxruntime_assertions(text))

    assert failures(header) == []
    wrong = header.replace("Entry<24,", "Entry<25,").replace("size_t rank", "int rank")
    assert len(failures(wrong)) == 2


def test_openvino_functions_are_as_declared():
    folder = Path(importlib.util.find_spec("openvino").origin).parent / "include"
    header = (SOURCE / "runtimes/openvino_api.h").read_text()

    def failures(text):
        return failed_assertions(text, "openvino/c/openvino.h", folder, openvino_assertions(text))

    assert failures(header) == []
    assert len(failures(header.replace("int64_t rank;", "int32_t rank;"))) == 1


@pytest.mark.heavy
def test_the_cuda_driver_is_as_declared():
    [real] = Path(sys.prefix).glob("lib/*/site-packages/nvidia/*/include/cuda.h")
    header = (SOURCE / "runtimes/cuda_api.h").read_text()

    def failures(text):
        assertions = [
            renamed("CUctx_st", "cuda::Context"),
            *(
                f"static_assert(same_type<decltype(&{name}), decltype(cuda::Driver::{name})>);"
                for name in re.findall(r"\(\*(cu\w+)\)", text)
            ),
        ]
        return failed_assertions(text, "cuda.h", real.parent, assertions)

    assert failures(header) == []
    assert len(failures(header.replace("size_t bytes", "int bytes"))) == 1


ENGINE_TYPES = {
    "CUctx_st": "handle::Context",
    "CUmod_st": "handle::Module",
    "CUfunc_st": "handle::Function",
    "CUstream_st": "handle::Stream",
    "CUevent_st": "handle::Event",
    "CUgraph_st": "handle::Graph",
    "CUgraphExec_st": "handle::ReadyGraph",
    "cublasLtContext": "blas::Session",
    "cublasLtMatmulDescOpaque_t": "blas::Multiplication",
    "cublasLtMatrixLayoutOpaque_t": "blas::Matrix",
    "cublasLtMatmulAlgo_t": "blas::Algorithm",
    "cudnnContext": "dnn::Session",
    "cudnnTensorStruct": "dnn::Image",
    "cudnnFilterStruct": "dnn::Filters",
    "cudnnConvolutionStruct": "dnn::Convolution",
}
ENGINE_CONSTANTS = {
    "out_of_memory": "CUDA_ERROR_OUT_OF_MEMORY",
    "no_code_for_gpu": "CUDA_ERROR_NO_BINARY_FOR_GPU",
    "multiprocessor_count": "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT",
    "capability_major": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
    "capability_minor": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
    "non_blocking_stream": "CU_STREAM_NON_BLOCKING",
    "capture_in_this_thread": "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL",
    "blas::real_float": "CUDA_R_32F",
    "blas::compute_fp32": "CUBLAS_COMPUTE_32F",
    "blas::compute_fp16": "CUBLAS_COMPUTE_32F_FAST_16F",
    "blas::compute_tf32": "CUBLAS_COMPUTE_32F_FAST_TF32",
    "blas::first_operand_turn": "CUBLASLT_MATMUL_DESC_TRANSA",
    "blas::transposed": "CUBLAS_OP_T",
    "dnn::channels_first": "CUDNN_TENSOR_NCHW",
    "dnn::real_float": "CUDNN_DATA_FLOAT",
    "dnn::cross_correlation": "CUDNN_CROSS_CORRELATION",
    "dnn::math_tf32": "CUDNN_TENSOR_OP_MATH",
    "dnn::math_fp16": "CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION",
    "dnn::math_fp32": "CUDNN_FMA_MATH",
    "dnn::implicit_gemm": "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM",
    "dnn::precomputed_gemm": "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM",
    "dnn::winograd": "CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD",
}


@pytest.mark.heavy
def test_what_the_engine_calls_on_a_gpu_is_as_declared():
    folder = (
        Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1] / "include"
    )
    headers = [(SOURCE / f"engine/cuda/{part}_api.h").read_text() for part in ("driver", "library")]
    header = headers[0] + headers[1].replace('#include "engine/cuda/driver_api.h"', "")
    tables = {"cu[A-Z]": "Driver", "cublas": "blas::Api", "cudnn": "dnn::Api"}

    def failures(text):
        assertions = [
            "using namespace engine::cuda;",
            *(renamed(real, ours) for real, ours in ENGINE_TYPES.items()),
            *(f"static_assert({ours} == +{real});" for ours, real in ENGINE_CONSTANTS.items()),
            *(
                f"static_assert(same_type<decltype(&{name}), decltype({table}::{name})>);"
                for start, table in tables.items()
                for name in re.findall(rf"(?:X\(|\(\*)({start}\w+)", text)
            ),
        ]
        assert len(assertions) > 90
        real = "#include <cuda.h>\n#include <cublasLt.h>\n"
        return failed_assertions(real + text, "cudnn.h", folder, assertions)

    assert failures(header) == []
    assert len(failures(header.replace("(Address))", "(int))").replace("= 77", "= 76"))) == 2
