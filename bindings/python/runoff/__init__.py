"""Finds the fastest correct way to run a model on this machine, and runs it that way.

result = runoff.bench("model.onnx", x)
outputs = result.session().run(x)
"""

from runoff._bench import bench
from runoff._errors import InputError, RunoffError, UnavailableError, UnsupportedError
from runoff._library import version as _version
from runoff._result import Result
from runoff._session import Session, Value
from runoff._training import Network, Trained, train

__version__ = _version()
__all__ = [
    "InputError",
    "Network",
    "Result",
    "RunoffError",
    "Session",
    "Trained",
    "UnavailableError",
    "UnsupportedError",
    "Value",
    "bench",
    "train",
]
