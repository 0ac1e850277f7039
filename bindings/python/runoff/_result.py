"""The result of a race, to read, to show and to deploy."""

import copy
import filecmp
import hashlib
import html
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runoff import _program
from runoff._errors import InputError, RunoffError
from runoff._session import Session


def _replace(target: Path, write: Callable[[Path], object]) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".runoff-") as folder:
        write(Path(folder) / "part")
        os.replace(Path(folder) / "part", target)


def _copy_model_file(source: Path, target: Path) -> None:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        _replace(target, lambda part: shutil.copyfile(source, part))
    elif not filecmp.cmp(source, target, shallow=False):
        raise InputError(f"{target} holds another model; save the result under another name")


def _sha256(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Result:
    """Reads the file that `runoff bench --json` wrote. docs/result.md describes `document`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        try:
            self.document: dict[str, Any] = json.loads(self.path.read_bytes())
            self.winner: str | None = self.document["verdict"]["winner"]
            self.verdict: str = self.document["verdict"]["text"]
            self.contestants = {row["name"]: row for row in self.document["contestants"]}
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                f"{path} is not the result of one race; `runoff bench --json` writes one"
            ) from None
        self._table: str = self.verdict
        self._is_own = False

    @classmethod
    def _adopt(cls, path: Path, table: str) -> "Result":
        """Of a race that this process ran, in a folder that goes with the result."""
        result = cls(path)
        result._table, result._is_own = table, True
        weakref.finalize(result, _remove, path.parent, os.getpid())
        return result

    def session(self, **options: Any) -> Session:
        """The winner, set up as it was measured. The options are those of Session."""
        session = Session(self.path, **{"trust": self._is_own, **options})
        # A worker that is replaced reads the model again.
        weakref.finalize(session, id, self)
        return session

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .json file, with the model beside it, or a report: .html, .md, .csv or .tex."""
        target = Path(path)
        if target.suffix.lower() != ".json":
            done = _program.run(["report", str(self.path), f"--output={target}"])
            if done.returncode != 0:
                raise RunoffError(_program.last_error(done.stderr))
            return
        document = copy.deepcopy(self.document)
        self._carry_model(document, target.absolute())
        _replace(target, lambda part: part.write_text(json.dumps(document), encoding="utf-8"))

    def _carry_model(self, document: dict[str, Any], target: Path) -> None:
        workload = document["workload"]
        if self._is_own and (program := Path(workload["model"])).parent == self.path.parent:
            workload["model"] = str(target.with_suffix(program.suffix))
            _copy_model_file(program, Path(workload["model"]))
        rows = (row for row in document["contestants"] if row["name"] == self.winner)
        own = next((row for row in rows if row.get("model_file")), None)
        record, prefix = (own, "model_") if own else (workload, "")
        named = Path(record.get(f"{prefix}file", ""))
        # A result is data, so only the file that it vouches for is copied.
        found = (each for each in (self.path.parent / named.name, named) if each.is_file())
        source = next((each for each in found if _sha256(each) == record[f"{prefix}sha256"]), None)
        if source is None or source.parent == target.parent:
            return
        record[f"{prefix}file"] = str(target.with_suffix(".onnx"))
        _copy_model_file(source, target.with_suffix(".onnx"))
        for location in map(Path, record.get(f"{prefix}data_sha256", {})):
            if location.is_absolute() or ".." in location.parts:
                raise InputError(f"{self.path} names the weights {location}, outside its folder")
            _copy_model_file(source.parent / location, target.parent / location)

    def __repr__(self) -> str:
        return self._table

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder) / "report.html")
            page = (Path(folder) / "report.html").read_text(encoding="utf-8")
        # In a frame, the page's styles and the notebook's leave each other alone.
        look = 'title="runoff result" style="width:100%;height:40em;border:0"'
        return f'<iframe {look} sandbox srcdoc="{html.escape(page)}"></iframe>'
