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


def use(op_type, *operands, **attributes):
    """The first operand is a graph input, the others are weights, and None is left out."""
    return op_type, operands, attributes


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


def with_lists_as_attributes():
    block = floats(2, 3, 4)
    yield use("Clip", block, min=-0.5, max=1.0)
    yield use("Slice", block, starts=[1, -3], ends=[9, -1], axes=[0, 2])
    yield use("Squeeze", floats(1, 3, 1), axes=[2])
    yield use("Unsqueeze", block, axes=[0, 4])
    yield use("ReduceMean", block, axes=[0, 2])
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


def build(uses, opset):
    """One model with all the uses side by side, and its inputs."""
    nodes, weights, feeds = [], [], {}
    for number, (op_type, operands, attributes) in enumerate(uses):
        names = [f"in{number}_{slot}" * (it is not None) for slot, it in enumerate(operands)]
        feeds[names[0]] = np.asarray(operands[0])
        weights += [
            numpy_helper.from_array(np.asarray(operand), name)
            for name, operand in zip(names[1:], operands[1:], strict=True)
            if name
        ]
        nodes.append(helper.make_node(op_type, names, [f"{op_type}_{number}"], **attributes))
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
        for name, it in feeds.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes]
    graph = helper.make_graph(nodes, "uses", inputs, outputs, weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)])
    return onnx.shape_inference.infer_shapes(model), feeds


GROUPS = {
    group.__name__: build(list(group()), 9 if group is with_lists_as_attributes else 19)
    for group in (
        arithmetic,
        windows,
        matrices,
        axes,
        with_lists_as_attributes,
        with_lists_as_inputs,
    )
}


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
            tolerance = 1e-5 * np.abs(want).max()
            np.testing.assert_allclose(got[name], want, rtol=0, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], want, err_msg=name)
