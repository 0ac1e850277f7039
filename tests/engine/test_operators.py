"""The engine's operators against ONNX Runtime, on its reference kernels and on its fast ones."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-2, 2, shape).astype(np.float32)


def whole(dtype, *shape):
    return RANDOM.integers(0 if dtype == np.uint8 else -100, 100, shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int64)


def use(op_type, *operands, outputs=1, fed=True, **attributes):
    """The first operand is a graph input if `fed`, the others are weights, and None is left out."""
    return op_type, operands, outputs, fed, attributes


def arithmetic():
    for op_type in ("Add", "Sub", "Mul", "Div"):
        yield use(op_type, floats(2, 1, 4), floats(3, 1))
        yield use(op_type, floats(), floats(5))
        yield use(op_type, whole(np.int64, 3, 4) * 2**40, ints(7, -3, 1, 11))
        yield use(op_type, whole(np.int32, 5), np.array(-7, np.int32))
        yield use(op_type, floats(4).astype(np.float64), floats(4).astype(np.float64))
    for op_type in ("Relu", "Sigmoid", "Tanh", "Identity"):
        yield use(op_type, floats(3, 7))
    for to in (TensorProto.INT32, TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.DOUBLE):
        yield use("Cast", floats(9) * 9, to=to)


def windows():
    image = floats(2, 6, 9, 8)
    yield use("Conv", image, floats(5, 6, 3, 2), floats(5), pads=[1, 0, 2, 1], strides=[2, 1])
    yield use("Conv", image, floats(4, 3, 3, 3), group=2, dilations=[2, 1])
    yield use("Conv", image, floats(6, 1, 3, 3), floats(6), group=6, pads=[1, 1, 1, 1])
    yield use("Conv", floats(1, 32, 20, 20), floats(32, 32, 3, 3), pads=[1, 1, 1, 1])
    yield use("Conv", floats(1, 2, 11), floats(3, 2, 4), strides=[3], pads=[2, 1])
    yield use("Conv", floats(1, 2, 4, 5, 3), floats(3, 2, 2, 3, 1), pads=[1, 0, 0, 0, 1, 1])
    for mode in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield use("Conv", image, floats(2, 6, 4, 3), auto_pad=mode, strides=[2, 2])
        yield use("MaxPool", image, kernel_shape=[2, 3], auto_pad=mode, strides=[2, 2])
    for ceil_mode in (0, 1):
        window = dict(kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 0, 1], ceil_mode=ceil_mode)
        yield use("MaxPool", image, **window)
        yield use("AveragePool", image, **window)
        yield use("AveragePool", image, **window, count_include_pad=1 - ceil_mode)
    yield use("MaxPool", image, kernel_shape=[2, 2], dilations=[2, 3])
    yield use("AveragePool", floats(1, 2, 4, 4, 4), kernel_shape=[2, 1, 3])
    yield use("GlobalAveragePool", image)
    yield use("BatchNormalization", image, *floats(3, 6), abs(floats(6)), epsilon=0.01)


def transposed_convolutions():
    image = floats(2, 6, 5, 4)
    yield use("ConvTranspose", image, floats(6, 5, 2, 2), floats(5), strides=[2, 2])
    yield use("ConvTranspose", image, floats(6, 3, 4, 4), strides=[2, 2], pads=[1, 1, 1, 1])
    odd = dict(strides=[2, 3], pads=[1, 0, 0, 2], output_padding=[1, 2])
    yield use("ConvTranspose", image, floats(6, 2, 3, 4), floats(6), group=3, **odd)
    yield use("ConvTranspose", image, floats(6, 2, 2, 1), dilations=[2, 1], **odd)
    yield use("ConvTranspose", floats(1, 2, 7), floats(2, 3, 5), strides=[2], auto_pad="VALID")
    yield use("ConvTranspose", floats(1, 2, 3, 2, 4), floats(2, 1, 2, 3, 2), strides=[2, 1, 2])


def functions():
    values = floats(3, 7) * 3
    for op_type in ("HardSwish", "HardSigmoid", "LeakyRelu", "Floor", "Ceil", "Exp", "Erf"):
        yield use(op_type, values)
    for op_type in ("Sqrt", "Log", "Reciprocal"):
        yield use(op_type, abs(values) + 0.1)
    for op_type in ("Abs", "Neg"):
        yield use(op_type, values)
        yield use(op_type, whole(np.int64, 9))
    yield use("HardSigmoid", values, alpha=0.4, beta=0.3)
    yield use("LeakyRelu", values, alpha=-1.5)
    yield use("PRelu", floats(2, 3, 4, 5), floats(3, 1, 1))
    yield use("PRelu", values, floats(1))
    yield use("Clip", whole(np.int64, 9), np.int64(-20))
    yield use("CastLike", values, ints(1))
    yield use("CastLike", values, ints(1), fed=False)
    yield use("Dropout", values, np.float32(0.5), np.bool_(False))
    yield use("Pow", abs(values), floats(7))
    yield use("Pow", values, ints(3))
    yield use("Pow", whole(np.int64, 4), ints(0, 1, 2, 5))
    for fmod in (0, 1):
        yield use("Mod", whole(np.int64, 6, 4), ints(7, -3, 1, -1), fmod=fmod)
    yield use("Mod", values, floats(7), fmod=1)
    for op_type in ("Max", "Min"):
        yield use(op_type, values, floats(3, 1))
        yield use(op_type, whole(np.int64, 4), whole(np.int64, 3, 1), ints(5))
        yield use(op_type, values)


def logic():
    for op_type in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"):
        yield use(op_type, ints([1], [2], [3]), ints(2, 3))
        yield use(op_type, np.float32([0, 1, 2, np.nan]), np.float32(1))
    for op_type in ("And", "Or", "Equal"):
        yield use(op_type, np.array([[True], [False]]), np.array([True, False]))
    yield use("Not", floats(9) > 0)
    yield use("Where", floats(3, 1) > 0, floats(4), floats(2, 1, 1))
    yield use("Where", floats(9) > 0, ints(1), whole(np.int64, 9))


def generation():
    yield use("ConstantOfShape", ints(2, 3), fed=False)
    yield use("ConstantOfShape", ints(4), value=numpy_helper.from_array(ints(-7)), fed=False)
    for bounds in (ints(3, 10, 3), ints(5, -4, -3), ints(2, 1, 1), np.float32([0.5, 4, 0.75])):
        yield use("Range", *bounds, fed=False)
    yield use("Expand", floats(3, 1), ints(2, 1, 5))
    yield use("Expand", whole(np.int32, 2, 3), ints(1))


def resizing():
    image = floats(2, 3, 5, 6)
    larger_and_smaller = [(np.float32([1, 1, 2, 1.7]),), (None, ints(2, 3, 3, 1))]
    for coordinates in (
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
    ):
        for target in larger_and_smaller:
            common = dict(coordinate_transformation_mode=coordinates)
            yield use("Resize", image, None, *target, mode="linear", **common)
            for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
                yield use("Resize", image, None, *target, nearest_mode=rounding, **common)
    yield use("Resize", image, None, None, ints(9, 4), axes=[3, 2], mode="linear")
    yield use("Resize", image, None, np.float32([1, 2, 1, 0.5]))
    yield use("Resize", floats(1, 2, 3, 2, 4), None, np.float32([1, 1, 2, 2, 2]), mode="linear")


def resizing_without_modes():
    for mode in ("nearest", "linear"):
        yield use("Resize", floats(1, 2, 5, 6), np.float32([1, 1, 2.5, 0.6]), mode=mode)


def resizing_with_empty_lists():
    image, nothing = floats(1, 2, 5, 6), np.float32([])
    yield use("Resize", image, nothing, nothing, ints(1, 2, 7, 9), mode="linear")
    shifted = dict(coordinate_transformation_mode="tf_half_pixel_for_nn")
    yield use("Resize", image, nothing, np.float32([1, 1, 3, 1.5]), **shifted)


def matrices():
    yield use("Gemm", floats(3, 5), floats(4, 5), floats(4), transB=1, alpha=0.5, beta=-2.0)
    yield use("Gemm", floats(5, 3), floats(5, 4), floats(3, 1), transA=1)
    yield use("Gemm", floats(3, 5), floats(5, 4), floats(3, 4))
    for left, right in [((2, 3, 4), (4, 5)), ((2, 1, 3, 4), (3, 4, 2)), ((4,), (2, 4, 3))]:
        yield use("MatMul", floats(*left), floats(*right))
    yield use("MatMul", floats(3, 4), floats(4))
    yield use("MatMul", whole(np.int64, 3, 4), whole(np.int64, 4, 2))
    left, right = whole(np.uint8, 3, 9), whole(np.uint8, 9, 4)
    yield use("MatMulInteger", left, right, whole(np.uint8), whole(np.uint8, 4))
    yield use("MatMulInteger", left, whole(np.int8, 9, 4))


def axes():
    block = floats(2, 3, 4)
    for axis in (0, 1, -1):
        yield use("Softmax", block, axis=axis)
        yield use("ArgMax", block, axis=axis, keepdims=axis % 2)
        yield use("Concat", block, floats(2, 3, 4), floats(2, 3, 4), axis=axis)
        yield use("Gather", block, ints([1, -1], [0, -2]), axis=axis)
        yield use("Flatten", block, axis=axis)
    yield use("Softmax", block)
    yield use("Transpose", block)
    yield use("Transpose", block, perm=[1, 2, 0])
    yield use("Reshape", block, ints(0, -1, 2))
    yield use("Shape", block)
    yield use("Squeeze", floats(1, 3, 1))
    yield use("ReduceMean", block, keepdims=0)
    yield use("GlobalMaxPool", floats(2, 3, 4, 5))
    for op_type in ("ReduceMax", "ReduceMin", "ReduceSum", "ReduceProd"):
        yield use(op_type, block, ints(-1, 0), keepdims=0)
        yield use(op_type, whole(np.int64, 3))
    for mode in ("constant", "edge", "reflect", "wrap"):
        yield use("Pad", block, ints(0, 2, 1, 1, 0, 3), mode=mode)
        yield use("Pad", whole(np.int64, 3, 4), ints(2, 1), None, ints(-1), mode=mode)
    yield use("Pad", block, ints(0, -1, 2, 0, 1, -3), np.float32(7))
    yield use("Split", block, ints(1, 0, 3), axis=-1, outputs=3)
    yield use("Split", whole(np.int32, 7, 2), num_outputs=3, outputs=3)


def with_lists_as_attributes():
    block = floats(2, 3, 4)
    yield use("Clip", block, min=-0.5, max=1.0)
    yield use("Slice", block, starts=[1, -3], ends=[9, -1], axes=[0, 2])
    yield use("Squeeze", floats(1, 3, 1), axes=[2])
    yield use("Unsqueeze", block, axes=[0, 4])
    yield use("ReduceMean", block, axes=[0, 2])
    yield use("ReduceSum", block, axes=[1])
    yield use("Split", block, split=[2, 1], axis=1, outputs=2)
    yield use("Split", block, axis=2, outputs=2)
    yield use("Pad", block, pads=[0, 1, 2, 1, 0, 0], value=1.5)
    yield use("Upsample", floats(1, 2, 3, 4), np.float32([1, 1, 2, 3]))
    yield use("Softmax", block)


def with_lists_as_inputs():
    block = floats(2, 3, 4)
    yield use("Clip", block, np.float32(-0.5), np.float32(1))
    yield use("Clip", block, None, np.float32(0))
    yield use("Slice", block, ints(-1, 0), ints(-99, 2**62), ints(2, 1), ints(-2, 2))
    yield use("Squeeze", floats(1, 3, 1), ints(-1))
    yield use("Unsqueeze", block, ints(-1, 1))
    yield use("ReduceMean", floats(2, 3, 4, 5), ints(-1, -2))
    yield use("ReduceMean", block, ints(1), keepdims=0)
    yield use("Shape", block, start=1, end=-1)
    yield use("ArgMax", np.float32([[1, 3, 3]]), axis=1, select_last_index=1)


def newest():
    yield use("Swish", floats(3, 7) * 3)
    yield use("Swish", floats(3, 7), alpha=1.7)


def in_opset_7():
    values, image = floats(3, 4, 5), floats(2, 4, 6, 6)
    for op_type in ("Softmax", "LogSoftmax", "Hardmax"):
        yield use(op_type, values)
        yield use(op_type, values, axis=2)
    for kind in ("L1", "L2", "LogSumExp", "SumSquare", "Sum", "Prod", "Min"):
        yield use(f"Reduce{kind}", values, axes=[0, 2], keepdims=0)
    yield use("TopK", values, k=2, axis=1, outputs=2)
    yield use("Clip", values, min=-0.5)
    yield use("Pad", values, pads=[0, 1, 2, 1, 0, 1], mode="reflect")
    yield use("Upsample", image, scales=[1.0, 1.0, 2.0, 3.0], mode="linear")
    yield use("Sum", values, values, values)
    yield use("Tile", values, ints(2, 1, 3))
    yield use("LRN", image, size=3, alpha=0.1)
    yield use("LpPool", image, kernel_shape=[2, 3], p=3)
    yield use("LpNormalization", values, axis=1, p=1)
    yield use("InstanceNormalization", image, floats(4), floats(4))
    yield use("DepthToSpace", image, blocksize=2)
    yield use("SpaceToDepth", image, blocksize=3)
    yield use("MaxRoiPool", image, np.float32([[1, 0, 1, 4, 5]]), pooled_shape=[2, 2])
    yield use("Gemm", floats(5, 3), floats(5, 4), floats(3, 4), transA=1, alpha=0.5, beta=2.0)
    yield use("ConvTranspose", image, floats(4, 2, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER")
    yield use("MaxPool", image, kernel_shape=[2, 2])


def in_opset_10():
    values, image = floats(3, 4, 5), floats(2, 4, 6, 6)
    boxes = np.float32([[0.5, 1, 4, 5.5], [2, 2, 2.2, 2.1], [-1, 3, 8, 9]])
    for mode in ("avg", "max"):
        yield use("RoiAlign", image, boxes, ints(1, 0, 1), output_height=2, mode=mode)
    yield use("TopK", values, ints(3), outputs=2)
    yield use("Scatter", floats(3, 4), ints([1, 0], [2, 3]), floats(2, 2), axis=1)
    yield use("OneHot", ints(0, 2, 7), np.int64(4), np.float32([1, 5]), axis=0)
    yield use("Compress", values, np.array([True, False, True]), axis=1)
    yield use("NonZero", values > 1)
    yield use("ReverseSequence", values, ints(1, 3, 2, 3))
    yield use("MeanVarianceNormalization", image)
    yield use("MaxPool", image, kernel_shape=[2, 2], storage_order=1, outputs=2)
    corners = np.sort(abs(floats(1, 30, 2, 2)), axis=2).reshape(1, 30, 4)
    yield use("NonMaxSuppression", corners, floats(1, 2, 30), ints(9), np.float32([0.2]))


def recurrent():
    for op_type, gates, outputs in (("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3)):
        for direction, ways in (("forward", 1), ("reverse", 1), ("bidirectional", 2)):
            weights = [floats(ways, gates * 5, size) / 3 for size in (4, 5)]
            rest = floats(ways, gates * 10), np.int32([6, 2, 4]), floats(ways, 3, 5)
            shared = dict(outputs=outputs, hidden_size=5, direction=direction)
            yield use(op_type, floats(6, 3, 4), *weights, *rest, **shared)
            yield use(op_type, floats(6, 3, 4), *weights, clip=0.8, **shared)
    weights = floats(1, 15, 4), floats(1, 15, 5), floats(1, 30)
    yield use("GRU", floats(2, 1, 4), *weights, outputs=2, hidden_size=5, linear_before_reset=1)


def quantised():
    step, middle = np.float32(0.03), np.uint8(120)
    image, scales = whole(np.uint8, 1, 4, 6, 6), abs(floats(4)) / 100 + 0.01
    yield use("QuantizeLinear", floats(2, 4, 3), scales, whole(np.int8, 4))
    yield use("DequantizeLinear", image, scales, whole(np.uint8, 4))
    yield use("DynamicQuantizeLinear", floats(5, 7), outputs=3)
    yield use("ConvInteger", image, whole(np.uint8, 3, 4, 3, 3), middle, pads=[1, 0, 1, 1])
    yield use("MatMulInteger", image, whole(np.uint8, 6, 5), middle, whole(np.uint8, 5))
    filters = whole(np.uint8, 4, 2, 3, 3), scales, np.uint8(50)
    after = np.float32(0.5), middle, whole(np.int32, 4)
    yield use("QLinearConv", image, step, np.uint8(50), *filters, *after, group=2)


def in_opset_17():
    values, image = floats(3, 4, 5), floats(2, 4, 6, 5)
    for mode in ("bilinear", "nearest", "bicubic"):
        for padding in ("zeros", "border", "reflection"):
            yield use("GridSample", image, floats(2, 3, 4, 2), mode=mode, padding_mode=padding)
    yield use("LayerNormalization", values, floats(4, 5), floats(4, 5), axis=1, outputs=3)
    yield use("Einsum", values, floats(3, 5, 2), equation="bij,bjk->kib")
    yield use("Einsum", floats(2, 4, 4), equation="...ii")
    yield use("Einsum", values, floats(5), floats(4, 2), equation="abc,c,bd")
    yield use("CumSum", whole(np.int64, 3, 4) * 2**50, np.int64(1), exclusive=1, reverse=1)
    yield use("Trilu", values, np.int64(-1), upper=0)
    yield use("GatherND", values, ints([[1]], [[-1]], [[0]]), batch_dims=1)
    yield use("ScatterND", values, ints([1, 2], [1, 2]), floats(2, 5), reduction="add")
    yield use("Unique", whole(np.int64, 40) // 20, sorted=0, outputs=4)
    yield use("Resize", image, None, None, ints(2, 4, 9, 3), mode="cubic", exclude_outside=1)
    yield use("DFT", floats(2, 6, 1), onesided=1)
    yield use("MatMul", values.astype(np.float64), floats(5, 2).astype(np.float64))


def build(uses, opset):
    """One model with all the uses side by side, and its inputs."""
    nodes, weights, feeds = [], [], {}
    for number, (op_type, operands, count, fed, attributes) in enumerate(uses):
        names = [f"in{number}_{slot}" * (it is not None) for slot, it in enumerate(operands)]
        given = {name: np.asarray(it) for name, it in zip(names, operands, strict=True) if name}
        if fed:
            feeds[names[0]] = given.pop(names[0])
        weights += [numpy_helper.from_array(operand, name) for name, operand in given.items()]
        results = [f"{op_type}_{number}_{slot}" for slot in range(count)]
        nodes.append(helper.make_node(op_type, names, results, **attributes))
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
        for name, it in feeds.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for node in nodes for name in node.output]
    graph = helper.make_graph(nodes, "uses", inputs, outputs, weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)])
    return onnx.shape_inference.infer_shapes(model), feeds


OPSETS = {
    arithmetic: 19,
    windows: 19,
    transposed_convolutions: 19,
    functions: 19,
    logic: 19,
    generation: 19,
    resizing: 19,
    resizing_without_modes: 10,
    resizing_with_empty_lists: 11,
    matrices: 19,
    axes: 19,
    with_lists_as_attributes: 9,
    with_lists_as_inputs: 19,
    newest: 24,
    in_opset_7: 7,
    in_opset_10: 10,
    recurrent: 14,
    quantised: 13,
    in_opset_17: 17,
}
GROUPS = {group.__name__: build(list(group()), opset) for group, opset in OPSETS.items()}


@pytest.mark.parametrize("kernels", ["reference", "fast"])
@pytest.mark.parametrize("group", GROUPS)
def test_operators_agree_with_onnxruntime(runoff, tmp_path, group, kernels):
    model, feeds = GROUPS[group]
    onnx.save(model, tmp_path / "model.onnx")
    np.savez(tmp_path / "in.npz", **feeds)
    arguments = ["model.onnx", "-r", f"native,opt.kernels={kernels}", "-i", "in.npz"]
    done = runoff("run", *arguments, "-o", "out.npz", cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    got = np.load(tmp_path / "out.npz")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for output, want in zip(model.graph.output, session.run(None, feeds), strict=True):
        name = output.name
        assert (got[name].dtype, got[name].shape) == (want.dtype, want.shape), name
        if want.dtype.kind == "f":
            tolerance = 1e-5 * np.abs(want).max(initial=0)
            np.testing.assert_allclose(got[name], want, rtol=0, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], want, err_msg=name)
