"""What a source's builder is given and what it returns."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from runoff_worker.dependencies import Dependencies
from runoff_worker.errors import WorkerError, cause_of
from runoff_worker.pytorch.sources.processing import Processing
from runoff_worker.pytorch.weights import make_seeded_weights_realistic
from runoff_worker.shapes import ShapeSpec

# Changing one of these may bring pretrained weights within reach.
DOWNLOAD_VARIABLES = [
    "HF_ENDPOINT",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HF_HUB_OFFLINE",
    "HF_TOKEN",
    "TORCH_HOME",
    "HTTPS_PROXY",
    "https_proxy",
]


class Source(NamedTuple):
    name: str  # An absolute path, an architecture or a repository.
    part: str  # The function of a file, or the commit of a repository.
    weights: str
    shapes: list[ShapeSpec]
    dependencies: Dependencies
    # A repository for embeddings may hold weights that were saved under a head.
    without_head: bool


@dataclasses.dataclass
class Built:
    module: torch.nn.Module
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = dataclasses.field(default_factory=dict)
    # Names for `args`, where the module's signature does not give them.
    parameter_names: list[str] = dataclasses.field(default_factory=list)
    # The example is the source's own, and not random data made here.
    own_example: bool = False
    # Where the module's classes are imported from, beyond the installed packages.
    import_folders: list[str] = dataclasses.field(default_factory=list)
    seeded_weights: bool = False
    # A download failed, so a later build may do better.
    provisional: bool = False
    warnings: list[str] = dataclasses.field(default_factory=list)
    processing: Processing = dataclasses.field(default_factory=Processing)
    # Its own processing keeps a picture's proportions.
    varying_pictures: bool = False

    def use_seeded_weights(self, reason: str, cure: str) -> None:
        make_seeded_weights_realistic(self.module, self.args[0])
        self.label_as_seeded(reason, cure)

    def label_as_seeded(self, reason: str, cure: str) -> None:
        self.seeded_weights = True
        self.warnings.append(
            f"The weights are seeded, so the predictions mean nothing: {reason}; {cure}."
        )

    def stand_in_for_download(self, source: Source, error: Exception, cure: str) -> None:
        self.use_seeded_weights(f"the download failed ({cause_of(error)})", cure)
        self.provisional = True
        self.warnings[-1] += " The download is tried again an hour after it failed."
        for name in DOWNLOAD_VARIABLES:
            source.dependencies.add_variable(name)


def unknown_name(library: str, name: str, known: Iterable[str]) -> WorkerError:
    near = difflib.get_close_matches(name, list(known))
    cure = f"did you mean {' or '.join(near)}?" if near else f"see {library}'s list_models()"
    return WorkerError(f'{library} has no model "{name}"; {cure}')
