"""Picture files of every kind, held against Pillow; and folders of them as a corpus."""

import io
import os
import struct

import numpy as np
import pytest
import tifffile
from onnx import TensorProto
from pictures import identity, noise, png, refusal, save, tensor
from PIL import Image, ImageOps
from scenes import FLOAT, QUICK, node, save_model
from test_scale import peak_mb

HEIGHT, WIDTH = 37, 70
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def pixels(runoff, pictures, channels=3, size=(HEIGHT, WIDTH), kind=TensorProto.UINT8):
    return tensor(runoff, pictures, [1, *size, channels], kind=kind)


def by_pillow(path, channels=3):
    picture = ImageOps.exif_transpose(Image.open(path))
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return np.atleast_3d(picture.convert(MODES[channels]))


def encoded(picture, kind, **options):
    picture.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def as_ycck(jpeg):
    """The same scans, declared as YCCK in Adobe's segment."""
    transform = jpeg.index(b"Adobe") + 11
    return jpeg[:transform] + b"\2" + jpeg[transform + 1 :]


def with_gap(bmp):
    offset = struct.unpack_from("<I", bmp, 10)[0]
    return bmp[:10] + struct.pack("<I", offset + 70) + bmp[14:offset] + bytes(70) + bmp[offset:]


def interlaced(rgb):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    parts = [rgb[y::down, x::across] for y, x, down, across in [*passes, (1, 0, 2, 1)]]
    rows = b"".join(b"\0" + row.tobytes() for part in parts for row in part)
    return png(WIDTH, HEIGHT, 8, 2, rows, interlaced=True)


def with_masks(rgba, header_bytes):
    """A BMP that says which bits each channel has."""
    header = struct.pack("<IiiHHI20x", header_bytes, WIDTH, HEIGHT, 1, 32, 3)
    header += struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    header = header.ljust(header_bytes, b"\0")[: max(header_bytes, 52)]
    return b"BM" + struct.pack("<8xI", 14 + len(header)) + header + rgba.tobytes()


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    rgba = Image.fromarray(noise(HEIGHT, WIDTH, 4))
    rgb, grey = rgba.convert("RGB"), rgba.convert("L")
    cmyk = Image.frombytes("CMYK", rgba.size, rgba.tobytes())
    flat = Image.fromarray(noise(HEIGHT, WIDTH) // 250 * 200)
    jpeg, bmp = encoded(rgb, "JPEG"), encoded(rgb, "BMP")
    files = {
        "baseline.jpg": jpeg,
        "full_colour.jpg": encoded(rgb, "JPEG", subsampling=0, quality=98),
        "half_colour.jpg": encoded(rgb, "JPEG", subsampling=1, restart_marker_blocks=2),
        "progressive.jpg": encoded(rgb, "JPEG", progressive=True),
        "grey.jpg": encoded(grey, "JPEG"),
        "cmyk.jpg": encoded(cmyk, "JPEG"),
        "ycck.jpg": as_ycck(encoded(cmyk, "JPEG")),
        "trailer.jpg": jpeg + b"a phone's own data" * 100,
        "stray_bytes.jpg": jpeg.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
        "bad_exif.jpg": encoded(rgb, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\xff"),
        "really_a_png.JPEG": encoded(rgb, "PNG"),
        "no_extension": jpeg,
        "alpha.png": encoded(rgba, "PNG"),
        "grey.png": encoded(grey, "PNG"),
        "grey_alpha.png": encoded(rgba.convert("LA"), "PNG"),
        "one_bit.png": encoded(grey.convert("1"), "PNG"),
        "palette.png": encoded(rgb.quantize(11), "PNG"),
        "palette_alpha.png": encoded(rgba.quantize(50), "PNG"),
        "short_palette.png": png(WIDTH, HEIGHT, 8, 3, bytes(range(WIDTH + 1)) * HEIGHT, b"abcdef"),
        "interlaced.png": interlaced(np.asarray(rgb)),
        "clear_colour.png": encoded(flat, "PNG", transparency=(0, 0, 0)),
        "trailer.png": encoded(rgb, "PNG") + b"more",
        "colour.bmp": bmp,
        "gap.bmp": with_gap(bmp),
        "top_down.bmp": bmp[:22] + struct.pack("<i", -HEIGHT) + bmp[26:],
        "grey.bmp": encoded(grey, "BMP"),
        "one_bit.bmp": encoded(grey.convert("1"), "BMP"),
        "palette.bmp": encoded(rgb.quantize(11), "BMP"),
        "four_bytes.bmp": encoded(rgba, "BMP"),
        **{f"masks_{size:03}.bmp": with_masks(rgba, size) for size in (40, 52, 108, 124)},
        "plain.tif": encoded(rgb, "TIFF"),
        "alpha.tif": encoded(rgba, "TIFF"),
        "cmyk.tif": encoded(cmyk, "TIFF"),
        "palette.tif": encoded(rgb.quantize(11), "TIFF"),
        "lzw.tif": encoded(rgb, "TIFF", compression="tiff_lzw"),
        "lzw_runs.tif": encoded(flat, "TIFF", compression="tiff_lzw", strip_size=1000),
        "lzw_predictor.tif": encoded(rgb, "TIFF", compression="tiff_lzw", tiffinfo={317: 2}),
        "packbits.tif": encoded(flat, "TIFF", compression="packbits"),
        "deflate.tif": encoded(grey, "TIFF", compression="tiff_adobe_deflate"),
    }
    folder = tmp_path_factory.mktemp("kinds")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    planes = np.moveaxis(np.asarray(rgb), 2, 0)
    tifffile.imwrite(folder / "planar.tif", planes, photometric="rgb", rowsperstrip=5)
    tifffile.imwrite(folder / "negative.tif", np.asarray(grey), photometric="miniswhite")
    return folder


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("channels", MODES)
def test_every_kind_of_file_gives_pillows_pixels(runoff, kinds, channels):
    files = sorted(kinds.iterdir())
    seen = zip(files, pixels(runoff, kinds, channels), strict=True)
    assert [file.name for file, one in seen if (one != by_pillow(file, channels)).any()] == []


@pytest.mark.parametrize("extension", ["jpg", "png", "tif"])
def test_pictures_are_turned_as_exif_says(runoff, tmp_path, extension):
    expected = []
    for orientation in range(1, 9):
        (exif := Image.Exif())[274] = orientation
        stored = noise(HEIGHT, WIDTH) if orientation < 5 else noise(WIDTH, HEIGHT)
        expected.append(by_pillow(save(tmp_path / f"{orientation}.{extension}", stored, exif=exif)))
    # The tensor's size comes from the headers alone.
    options = ("--resize", "shortest", "--size", HEIGHT)
    seen = tensor(runoff, tmp_path, [1, "h", "w", 3], *options, kind=TensorProto.UINT8)
    np.testing.assert_array_equal(seen, expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_are_kept(runoff, tmp_path, channels):
    deep = noise(HEIGHT, WIDTH, channels, dtype=np.uint16)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in deep)
    (tmp_path / "deep.png").write_bytes(png(WIDTH, HEIGHT, 16, 0 if channels == 1 else 2, rows))
    packed = {"compression": "zlib", "predictor": True, "rowsperstrip": 8}
    for name, order in {"little": "<", "big": ">"}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", deep, byteorder=order)
        tifffile.imwrite(tmp_path / f"{name}_packed.tif", deep, byteorder=order, **packed)
    if channels == 1:
        save(tmp_path / "lzw.tif", deep, compression="tiff_lzw", tiffinfo={317: 2})
    seen = pixels(runoff, tmp_path, channels, kind=FLOAT)
    assert len(seen) == len(list(tmp_path.iterdir()))
    assert (seen == np.atleast_3d(deep).astype(np.float32) / 65535).all()


def test_lzw_holds_through_many_full_tables(runoff, tmp_path):
    picture = noise(400, 500, 1) // 64 * 64
    file = save(tmp_path / "a.tif", picture, compression="tiff_lzw", strip_size=10**6)
    np.testing.assert_array_equal(pixels(runoff, file, 1, picture.shape)[0, ..., 0], picture)


def test_what_is_not_read_is_refused_by_name(runoff, tmp_path):
    picture = noise(32, 32)
    for name in ("a.gif", "b.webp", "c.jp2", "d.ppm"):
        save(tmp_path / name, picture)
    save(tmp_path / "e.tif", picture, compression="jpeg")
    tifffile.imwrite(
        tmp_path / "f.tif", noise(32, 32, 5), photometric="minisblack", planarconfig="contig"
    )
    tifffile.imwrite(tmp_path / "g.tif", picture, tile=(16, 16))
    tifffile.imwrite(tmp_path / "h.tif", picture[..., 0].astype(np.float32))
    tifffile.imwrite(tmp_path / "i.tif", picture, bigtiff=True)
    names = ["GIF", "WebP", "JPEG 2000", "Netpbm", "JPEG compression", "5 bands", "tiled"]
    names += ["floating-point", "BigTIFF"]
    lines = refusal(runoff, tmp_path).split(f"{tmp_path}/")[1:]
    for file, name, line in zip(sorted(tmp_path.iterdir()), names, lines, strict=True):
        assert line.startswith(file.name)
        assert name in line
        assert ".npy" in line


def test_files_that_are_cut_off_are_all_named_before_the_model_runs(runoff, tmp_path, kinds):
    names = ["baseline.jpg", "progressive.jpg", "alpha.png", "colour.bmp", "plain.tif", "lzw.tif"]
    for name in names:
        content = (kinds / name).read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
    save(tmp_path / "whole.png", noise(8, 8))
    message = refusal(runoff, tmp_path)
    assert "6 of the 7 pictures" in message
    assert message.count("is cut off") == 6
    assert all(name in message for name in names)


@pytest.mark.parametrize("name", ["baseline.jpg", "alpha.png"])
def test_damage_inside_a_file_is_an_error_and_not_grey_pixels(runoff, tmp_path, kinds, name):
    content = (kinds / name).read_bytes()
    middle = len(content) * 2 // 3
    patch = b"\xff\xd9" if name.endswith("jpg") else bytes([content[middle] ^ 1, 0])
    (file := tmp_path / name).write_bytes(content[:middle] + patch + content[middle + 2 :])
    message = refusal(runoff, file)
    assert name in message
    assert "is damaged" in message


def test_clutter_is_passed_over_and_a_broken_picture_is_named(runoff, tmp_path):
    save(tmp_path / "good.png", noise(HEIGHT, WIDTH))
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    (tmp_path / "README").write_text("BMW photographs from the spring show\n")
    assert len(pixels(runoff, tmp_path)) == 1
    (tmp_path / "broken.jpg").write_text("<html>Not found</html>")
    message = refusal(runoff, tmp_path)
    assert "broken.jpg: it is not a JPEG" in message
    assert "README" not in message


def test_a_picture_past_the_pixel_limit_is_refused_from_its_header(runoff, tmp_path, kinds):
    side = 16_000
    jpeg, bmp = (kinds / "baseline.jpg").read_bytes(), (kinds / "colour.bmp").read_bytes()
    size = struct.pack(">HH", HEIGHT, WIDTH)
    (tmp_path / "a.jpg").write_bytes(jpeg.replace(size, struct.pack(">HH", side, side), 1))
    (tmp_path / "b.png").write_bytes(png(side, side, 8, 2, b""))
    (tmp_path / "c.bmp").write_bytes(bmp[:18] + struct.pack("<ii", side, side) + bmp[26:])
    save(tmp_path / "d.tif", noise(HEIGHT, WIDTH))
    with tifffile.TiffFile(tmp_path / "d.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(side)
    assert refusal(runoff, tmp_path).count("16000x16000, past the limit of 250 million") == 4


def test_a_fixed_batch_is_filled_and_its_filling_left_out(runoff, tmp_path):
    pictures = [noise(HEIGHT, WIDTH, seed=seed) for seed in range(5)]
    for index, picture in enumerate(pictures):
        save(tmp_path / f"{index}.png", picture)
    for batch in (3, 8):
        seen = tensor(runoff, tmp_path, [batch, HEIGHT, WIDTH, 3], kind=TensorProto.UINT8)
        np.testing.assert_array_equal(seen, pictures)


def test_every_contestant_gets_the_same_tensor_and_each_shape_its_figures(runoff, tmp_path):
    save(tmp_path / "wide.jpg", noise(40, 80))
    save(tmp_path / "tall.png", noise(90, 30))
    model = identity(runoff.folder, [1, 3, "height", "width"])
    rows = ("-r", "native", "-r", "onnxruntime", "--tolerance", 1e-12)
    steps = ("--resize", "shortest", "--size", 20)
    result = runoff.result("bench", model, "-i", tmp_path, *rows, *steps, *QUICK)
    for row in result["contestants"]:
        assert row["status"] == "ok"
        assert min(row["stages_ms"]["decode"], row["stages_ms"]["preprocess"]) > 0
        shapes = sorted(one["shapes"] for one in row["by_shape"])
        assert shapes == [[[1, 3, 20, 40]], [[1, 3, 60, 20]]]


def test_ten_thousand_pictures_are_streamed(runoff, tmp_path):
    side, count, batch = 96, 10_000, 20
    first = save(tmp_path / "first.bmp", noise(side, side))
    nodes = [node("GlobalAveragePool", ["x"], ["y"])]
    inputs, outputs = {"x": (FLOAT, [batch, 3, side, side])}, {"y": (FLOAT, [batch, 3, 1, 1])}
    model = save_model(tmp_path / "mean.onnx", nodes, inputs, outputs)
    (folder := tmp_path / "many").mkdir()
    for index in range(count):
        os.link(first, folder / f"{index}.bmp")
    output = tmp_path / "means.npy"
    peak = peak_mb(runoff, "run", model, "-i", folder, "-r", "native,threads=1", "-o", output)
    assert len(np.load(output)) == count
    # The files take 277 MB, and their tensors four times that.
    assert peak < count * first.stat().st_size / 1e6 / 2
