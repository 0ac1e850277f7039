"""Fitting a converted model's tensors to the workload's."""

import numpy as np
import pytest
from runoff_worker.arrays import cast, to_array, to_tensor
from runoff_worker.errors import WorkerError
from runoff_worker.runtime import LoadRequest, Options, Signature
from runoff_worker.tflow import mapping


def floats(name, *shape):
    return Signature(name, "float32", list(shape))


def fit(inputs, outputs, own_inputs, own_outputs, /, **options):
    request = LoadRequest("m", "cpu", "fp32", 1, True, options, inputs, outputs)
    return mapping.Mapping(request, Options("x", options, mapping.OPTIONS), own_inputs, own_outputs)


def test_a_model_that_returns_its_input_does_so_in_any_layout():
    random = np.random.default_rng(0)
    for _ in range(200):
        x = random.standard_normal(random.integers(1, 5, random.integers(4, 6)), np.float32)
        own = np.moveaxis(x, *[(1, 1), (1, -1), (-1, 1)][random.integers(3)]).shape
        fitted = fit(
            *([floats(n, *s)] for n, s in zip("xyab", [x.shape] * 2 + [own] * 2, strict=True))
        )
        inside = fitted.to_model([to_tensor("x", x)])["a"]
        assert (inside.shape, inside.flags.c_contiguous) == (own, True)
        np.testing.assert_array_equal(to_array(fitted.from_model({"b": inside})[0]), x)


def test_an_output_that_fits_both_ways_follows_the_input():
    wanted = [floats("x", 1, 3, 8, 8)], [floats("y", 1, 4, 4, 4), floats("tokens", 1, 4, 4)]
    own = [floats("a", -1, 8, 8, 3)], [floats("b", 1, 4, 4, 4), floats("c", 1, 4, 4)]
    assert [link.axes for link in fit(*wanted, *own).outputs] == [[0, 2, 3, 1], []]


def test_names_come_first_then_shapes_then_the_natural_order():
    wanted = [floats("p", 2), floats("q", 2), floats("r", 3), floats("boxes", 2)]
    own = [floats("out_10", 2), floats("out_1", 3), floats("out_2", 2), floats("boxes:0", 2)]
    names = [link.own.name for link in fit([], wanted, [], own).outputs]
    assert names == ["out_2", "out_10", "out_1", "boxes:0"]
    chosen = ["out_10", "out_2", "out_1", "boxes:0"]
    assert [
        x.own.name for x in fit([], wanted, [], own, outputs=",".join(chosen)).outputs
    ] == chosen


def test_what_fits_in_no_layout_is_refused():
    with pytest.raises(WorkerError, match=r"a \?x9x9x3 does not fit x 1x3x8x8"):
        fit([floats("x", 1, 3, 8, 8)], [], [floats("a", -1, 9, 9, 3)], [])
    with pytest.raises(WorkerError, match=r"opt\.outputs="):
        fit([], [floats("p", 2), floats("q", 3)], [], [floats("a", 2), floats("b", 2)])


def test_an_integer_is_never_cut_short():
    assert cast(np.int64([7]), "int32").dtype == np.int32
    with pytest.raises(WorkerError, match="cannot hold"):
        cast(np.int64([5_000_000_000]), "int32")
