"""`bare_loop.py RUNTIME MODEL THREADS SECONDS` prints the median milliseconds of a plain loop."""

import os
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

WARMUP_CALLS = 10

# Both packages send telemetry on import; OpenVINO's comes from its converter.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]


def prepare(runtime: str, model: str, threads: int) -> Callable[[], object]:
    random = np.random.default_rng(0)
    if runtime == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        feed = {x.name: random.standard_normal(x.shape, np.float32) for x in session.get_inputs()}
        return lambda: session.run(None, feed)

    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    for tensor in request.input_tensors:
        tensor.data[:] = random.standard_normal(tuple(tensor.shape))
    return lambda: request.infer(share_outputs=True)


def main() -> None:
    runtime, model, threads, seconds = sys.argv[1:]
    call = prepare(runtime, model, int(threads))
    for _ in range(WARMUP_CALLS):
        call()
    times_s: list[float] = []
    end_s = time.perf_counter() + float(seconds)
    while (start_s := time.perf_counter()) < end_s:
        call()
        times_s.append(time.perf_counter() - start_s)
    print(statistics.median(times_s) * 1e3)


if __name__ == "__main__":
    main()
