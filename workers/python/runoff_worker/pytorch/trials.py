"""Tiny models, which show `doctor` what PyTorch can do here."""

from __future__ import annotations

import torch

from runoff_worker.errors import cause_of
from runoff_worker.probing import Findings
from runoff_worker.pytorch import devices, modes


def try_out(thorough: bool) -> Findings:
    findings = Findings()
    findings.attempt("cpu_inference", lambda: _infers("cpu"))
    findings.attempt("gpu_inference", lambda: _infers("cuda"))
    findings.attempt("training", _trains)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    if gap := modes.missing_tool(best):
        findings.note("graph_compilation", "no", gap)
    elif thorough:
        findings.attempt("graph_compilation", lambda: _compiles(best))
    else:
        findings.note("graph_compilation", "untried")
    try:
        findings.versions = devices.library_versions()
    except RuntimeError as error:
        # It found another cuDNN than it was built with.
        findings.note("gpu_inference", "no", cause_of(error))
    return findings


def _infers(name: str) -> bool:
    ones = torch.ones(1, 2, 2, 2, device=devices.find_device(name))
    return bool(torch.conv2d(ones, ones).item() == 8 and (ones @ ones).sum().item() == 16)


def _trains() -> bool:
    weight = torch.ones(2, requires_grad=True)
    (weight * weight).sum().backward()
    return bool(weight.grad.tolist() == [2, 2])


def _compiles(name: str) -> bool:
    function = torch.compile(lambda x: (x * 2).relu().sum(), fullgraph=True)
    return bool(function(torch.ones(4, device=name)).item() == 8)
