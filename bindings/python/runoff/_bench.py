"""Races a model from Python. The command does the work, in processes of its own."""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from runoff import _program
from runoff._errors import InputError, RunoffError
from runoff._result import Result


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _as_numpy(values: Any) -> Any:
    return values.detach().cpu().numpy() if hasattr(values, "detach") else np.asarray(values)


def _save_module(module: Any, inputs: Any, path: Path) -> None:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(module, torch.nn.Module):
        raise InputError(f"a model is a path or a torch.nn.Module, not a {type(module).__name__}")
    if inputs is None or _is_path(inputs):
        raise InputError("a module needs example inputs: a tensor, a tuple or a dict of them")
    named = inputs if isinstance(inputs, Mapping) else {}
    listed = () if named else inputs if isinstance(inputs, tuple) else (inputs,)
    modes = {part: part.training for part in module.modules()}
    try:
        program = torch.export.export(
            module.eval(),
            tuple(map(torch.as_tensor, listed)),
            {name: torch.as_tensor(values) for name, values in named.items()},
        )
        torch.export.save(program, path)
    except Exception as error:
        raise InputError(
            "torch.export cannot capture the module; write a function that builds it, and give "
            f'"file.py:function". The cause: {error}'
        ) from error
    finally:
        for part, training in modes.items():
            part.training = training


def _input_options(inputs: Any, folder: Path) -> list[str]:
    if inputs is None:
        return []
    if _is_path(inputs):
        return [f"--input={os.fspath(inputs)}"]
    if isinstance(inputs, tuple) and len(inputs) != 1:
        raise InputError("give several inputs in a dict, by their names in the model")
    if not isinstance(inputs, Mapping):
        inputs = {"": inputs[0] if isinstance(inputs, tuple) else inputs}
    options = []
    for number, (name, values) in enumerate(inputs.items()):
        file = values if _is_path(values) else folder / f"input-{number}.npy"
        if not _is_path(values):
            np.save(file, _as_numpy(values), allow_pickle=False)
        options.append(f"--input={name}={file}" if name else f"--input={file}")
    return options


def _spelled(options: Mapping[str, Any]) -> list[str]:
    words = []
    for key, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None:
                shown = str(value).lower() if isinstance(value, bool) else value
                words.append(f"--{key.replace('_', '-')}={shown}")
    return words


def bench(
    model: Any,
    inputs: Any = None,
    *,
    runtimes: Sequence[str] | str = (),
    threads: int | None = None,
    time: float | None = None,
    **options: Any,
) -> Result:
    """Checks parity, times every runtime and names a winner, as `runoff bench` does.

    `model` is what the command takes, or a torch.nn.Module. `inputs` is an array, a path, or a dict
    of them by name; a module's may be a tuple too. `time` is the budget in seconds. Any other
    option of the command is a keyword, and a list repeats it: require=["p99:50ms", "memory:200MB"].
    """
    folder = Path(tempfile.mkdtemp(prefix="runoff-"))
    try:
        if _is_path(model):
            source, given = os.fspath(model), _input_options(inputs, folder)
        else:
            # The file holds the example.
            source, given = str(folder / f"{type(model).__name__}.pt2"), []
            _save_module(model, inputs, Path(source))
        settings = {"runtime": runtimes, "threads": threads, "time": time, **options}
        file = folder / "result.json"
        done = _program.run(["bench", *given, *_spelled(settings), f"--json={file}", "--", source])
        if not file.exists():
            raise RunoffError(_program.last_error(done.stderr))
        return Result._adopt(file, done.stdout.rpartition("\nTo deploy it:")[0] or done.stdout)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
