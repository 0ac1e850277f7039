"""ONNX's names for the ATen operators that export to one node of a known type."""

from __future__ import annotations

ATEN_NAMES = {
    "Abs": "abs",
    "Add": "add",
    "ArgMax": "argmax",
    "AveragePool": "avg_pool1d avg_pool2d avg_pool3d",
    "BatchNormalization": "batch_norm native_batch_norm native_batch_norm_legit_no_training",
    "Cast": "to",
    "Clip": "clamp clamp_min clamp_max hardtanh relu6",
    "Concat": "cat concat",
    "Conv": "conv1d conv2d conv3d",
    "ConvTranspose": "conv_transpose1d conv_transpose2d conv_transpose3d",
    "Cos": "cos",
    "CumSum": "cumsum",
    "Div": "div",
    "Einsum": "einsum",
    "Elu": "elu",
    "Erf": "erf",
    "Exp": "exp",
    "Expand": "expand",
    "GRU": "gru",
    "Gather": "embedding index_select",
    "GatherElements": "gather",
    "Gelu": "gelu",
    "Gemm": "addmm",
    "GridSample": "grid_sampler",
    "GroupNormalization": "group_norm",
    "HardSigmoid": "hardsigmoid",
    "HardSwish": "hardswish",
    "InstanceNormalization": "instance_norm",
    "LSTM": "lstm",
    "LayerNormalization": "layer_norm native_layer_norm",
    "LeakyRelu": "leaky_relu",
    "Log": "log",
    "LogSoftmax": "log_softmax",
    "MatMul": "matmul mm bmm",
    "MaxPool": "max_pool1d max_pool2d max_pool3d max_pool2d_with_indices",
    "Mul": "mul",
    "Neg": "neg",
    "PRelu": "prelu",
    "Pad": "pad constant_pad_nd",
    "Pow": "pow",
    "ReduceMean": "mean",
    "ReduceSum": "sum",
    "Relu": "relu",
    "Reshape": "reshape view unsafe_view",
    "Resize": "upsample_nearest2d upsample_bilinear2d upsample_bicubic2d",
    "Sigmoid": "sigmoid",
    "Sin": "sin",
    "Slice": "slice",
    "Softmax": "softmax",
    "Split": "split split_with_sizes chunk",
    "Sqrt": "sqrt",
    "Squeeze": "squeeze",
    "Sub": "sub rsub",
    "Swish": "silu",
    "Tanh": "tanh",
    "TopK": "topk",
    "Transpose": "transpose permute t",
    "Unsqueeze": "unsqueeze",
    "Where": "where",
}
ONNX_TYPES = {name: kind for kind, names in ATEN_NAMES.items() for name in names.split()}
# `linear` calls one of these unless its input is a matrix already.
FLATTENERS = {"aten::view", "aten::reshape", "aten::matmul"}
FORWARD_CONVOLUTIONS = {"aten::mkldnn_convolution", "aten::thnn_conv2d", "aten::slow_conv3d"}


def onnx_type(operator: str, inner: set[str]) -> str:
    """`inner` has the operators that it called. Without a plain match it keeps its own name."""
    namespace, _, name = operator.partition("::")
    if namespace != "aten":
        return operator
    # An operator's in-place and private forms add an underscore.
    name = name.strip("_")
    if name == "linear":
        return "MatMul" if inner & FLATTENERS else "Gemm"
    if name == "convolution":
        # It stands for both kinds, and only some kernels tell which it was.
        if any("conv_transpose" in part or "convolution_transpose" in part for part in inner):
            return "ConvTranspose"
        return "Conv" if inner & FORWARD_CONVOLUTIONS else "aten::convolution"
    return ONNX_TYPES.get(name, f"aten::{name}")
