"""Pictures for the tests, and a model that shows the tensor which a picture becomes."""

import struct
import zlib

import numpy as np
from PIL import Image
from scenes import FLOAT, node, save_model

ANY_SIZE = [1, 3, "height", "width"]


def noise(height, width, channels=3, seed=0, dtype=np.uint8):
    shape = (height, width) if channels == 1 else (height, width, channels)
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, True)


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, **options)
    return path


def identity(folder, shape, kind=FLOAT):
    nodes = [node("Identity", ["x"], ["y"])]
    return save_model(folder / "identity.onnx", nodes, {"x": (kind, shape)}, {"y": (kind, shape)})


def tensor(runoff, pictures, shape, *options, kind=FLOAT):
    """What a model with an input of that shape gets, for all of the pictures."""
    output = runoff.folder / "seen.npy"
    model = identity(runoff.folder, shape, kind)
    done = runoff("run", model, "-i", pictures, "-r", "native", "-o", output, *options)
    assert done.returncode == 0, done.stderr
    return np.load(output)


def refusal(runoff, pictures, *options, shape=(1, 3, 8, 8)):
    """The message of a run that must be refused, on one line."""
    done = runoff("run", identity(runoff.folder, shape), "-i", pictures, "-r", "native", *options)
    assert done.returncode == 2, done.stderr
    return " ".join(done.stderr.split())


def png(width, height, depth, colours, rows, palette=None, interlaced=False):
    """A PNG of kinds that Pillow does not write. Each of `rows` starts with its filter."""

    def chunk(kind, content):
        checksum = struct.pack(">I", zlib.crc32(kind + content))
        return struct.pack(">I", len(content)) + kind + content + checksum

    chunks = [chunk(b"IHDR", struct.pack(">IIBBxxB", width, height, depth, colours, interlaced))]
    chunks += [chunk(b"PLTE", palette)] if palette else []
    chunks += [chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)
