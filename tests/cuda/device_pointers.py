"""Calls runoff_run_on_device on the digits' model, as a program with memory on the GPU would."""

import ctypes
import sys
from ctypes import byref, c_int64, c_size_t, c_void_p

import numpy as np
import runoff
from runoff._library import Options, Tensor, check, library

FLOAT32, BAD_INPUT = 1, 1
model = sys.argv[1]
images = np.random.default_rng(0).random((3, 1, 8, 8), "f")
wanted = runoff.Session(model).run(images)["logits"]

cuda = ctypes.CDLL("libcuda.so.1")
context, memory, size = c_void_p(), c_void_p(), c_size_t(images.nbytes)
stream = c_void_p()
statuses = [
    cuda.cuInit(0),
    cuda.cuDevicePrimaryCtxRetain(byref(context), 0),
    cuda.cuCtxSetCurrent(context),
    cuda.cuStreamCreate(byref(stream), 0),
    cuda.cuMemAlloc_v2(byref(memory), size),
    cuda.cuMemcpyHtoDAsync_v2(memory, c_void_p(images.ctypes.data), size, stream),
    cuda.cuStreamSynchronize(stream),
]
assert not any(statuses), statuses
given = Tensor(None, FLOAT32, 4, (c_int64 * 4)(*images.shape), memory, size)


def run_on(runtime, outputs):
    session, options = c_void_p(), Options(ctypes.sizeof(Options), runtime)
    check(library.runoff_open(model.encode(), options, byref(session)))
    status = library.runoff_run_on_device(session, byref(given), c_size_t(1), byref(outputs))
    library.runoff_close(session)
    return status


outputs = c_void_p()
assert run_on(b"native", outputs) == BAD_INPUT
assert b"device=cuda" in library.runoff_last_error()

check(run_on(b"native,device=cuda,opt.libraries=off", outputs))
logits = library.runoff_outputs_at(outputs, 0).contents
got = np.empty(logits.shape[: logits.rank], "f")
places = c_void_p(got.ctypes.data), c_void_p(logits.data)
assert cuda.cuMemcpyDtoH_v2(*places, c_size_t(logits.bytes)) == 0
library.runoff_outputs_free(outputs)
np.testing.assert_allclose(got, wanted, atol=1e-4)
