"""Fuzzes the engine's load and run under ASan and UBSan, starting from ONNX's node tests.

Needs the builds of `./dev test --all`, and gets further with -DRUNOFF_FUZZ_COMPARISONS=ON. A
finding is saved in build-sanitize/findings.
"""

import argparse
import subprocess
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-sanitize"
LARGEST_BYTES = 6000


def with_constant_operands(model: onnx.ModelProto, data: Path) -> onnx.ModelProto:
    """All inputs but the first become weights, so that mutations reach their values."""
    fed = list(model.graph.input[:1])
    for slot, declared in enumerate(model.graph.input[1:], 1):
        if declared.type.HasField("tensor_type"):
            weight = onnx.load_tensor(data / f"input_{slot}.pb")
            weight.name = declared.name
            model.graph.initializer.append(weight)
        else:
            fed.append(declared)
    del model.graph.input[:]
    model.graph.input.extend(fed)
    return model


def write_corpus(folder: Path) -> None:
    for case in (ROOT / "build" / "onnx-node-tests").iterdir():
        model = onnx.load(case / "model.onnx")
        fed = model.SerializeToString()
        fixed = with_constant_operands(model, case / "test_data_set_0").SerializeToString()
        for name, content in ((case.name, fed), (f"{case.name}-fixed", fixed)):
            if len(content) <= LARGEST_BYTES:
                (folder / name).write_bytes(content)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    options, for_libfuzzer = parser.parse_known_args()
    corpus, findings = BUILD / "corpus", BUILD / "findings"
    corpus.mkdir(exist_ok=True)
    findings.mkdir(exist_ok=True)
    write_corpus(corpus)
    flags = [
        f"-max_total_time={round(options.minutes * 60)}",
        f"-max_len={LARGEST_BYTES}",
        f"-artifact_prefix={findings}/",
        "-timeout=60",
    ]
    fuzzer = BUILD / "tests" / "fuzz" / "engine_fuzzer"
    return subprocess.run([fuzzer, corpus, *flags, *for_libfuzzer], check=False).returncode


if __name__ == "__main__":
    raise SystemExit(main())
