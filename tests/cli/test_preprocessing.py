"""The tensors that pictures become, held against Pillow's, torchvision's, timm's and others'."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, helper
from pictures import ANY_SIZE, identity, noise, refusal, save, tensor
from PIL import Image
from scenes import FLOAT, INT64, node, save_model
from skimage import data

UINT8 = TensorProto.UINT8
FILTERS = ["nearest", "bilinear", "bicubic", "lanczos"]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IMAGENET = ("--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD)))


@pytest.fixture(scope="module")
def assorted(tmp_path_factory):
    """Noise, which shows every difference, in sizes on both sides of the models' own."""
    folder = tmp_path_factory.mktemp("assorted")
    sizes = [(1, 1), (1, 90), (300, 2), (45, 61), (45, 200), (130, 61), (90, 122), (15, 15)]
    sizes += np.random.default_rng(1).integers(3, 260, (40, 2)).tolist()
    for index, (height, width) in enumerate(sizes):
        save(folder / f"{index:02}.png", noise(height, width, seed=index))
    return folder


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photographs")
    cat, coffee = data.chelsea(), data.coffee()
    pictures = [cat, coffee, coffee.swapaxes(0, 1), data.astronaut(), cat[:133, :187]]
    pictures += [coffee[:, :width] for width in range(401, 409)]
    for index, picture in enumerate(pictures):
        save(folder / f"{index:02}.jpg", picture)
    return folder


def opened(folder):
    return [Image.open(file).convert("RGB") for file in sorted(folder.iterdir())]


def resampling(name):
    return Image.Resampling[name.upper()]


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(("mode", "size"), [("RGB", (45, 61)), ("L", (70, 7))])
def test_resizing_gives_pillows_bytes(runoff, assorted, name, mode, size):
    seen = tensor(runoff, assorted, [1, *size, len(mode)], "--filter", name, kind=UINT8)
    pictures = [one.convert(mode).resize(size[::-1], resampling(name)) for one in opened(assorted)]
    np.testing.assert_array_equal(seen, [np.atleast_3d(one) for one in pictures])


@pytest.mark.parametrize("name", FILTERS)
def test_sixteen_bits_are_resized_as_pillow_resizes_floats(runoff, tmp_path, name):
    deep = noise(50, 90, 1, dtype=np.uint16)
    file = save(tmp_path / "deep.png", deep)
    seen = tensor(runoff, file, [1, 1, 64, 31], "--filter", name, "--white", 65535)
    expected = Image.fromarray(deep.astype(np.float32)).resize((31, 64), resampling(name))
    np.testing.assert_allclose(seen[0, 0], np.clip(expected, 0, 65535), atol=0.52)


@pytest.mark.parametrize(("name", "fraction"), [("bicubic", 0.95), ("bilinear", 0.875)])
@pytest.mark.parametrize("size", [(64, 64), (48, 75)])
def test_a_crop_gives_timms_tensor(runoff, photographs, name, fraction, size):
    from timm.data import create_transform

    transform = create_transform((3, *size), interpolation=name, crop_pct=fraction)
    steps = ("--resize", "crop", "--crop-fraction", fraction, "--filter", name, *IMAGENET)
    seen = tensor(runoff, photographs, [1, 3, *size], *steps)
    np.testing.assert_array_equal(seen, [transform(one).numpy() for one in opened(photographs)])


def test_a_crop_gives_the_tensor_of_torchvisions_weights(runoff, photographs):
    from torchvision.models import ResNet50_Weights

    transform = ResNet50_Weights.IMAGENET1K_V2.transforms()
    steps = ("--resize", "crop", "--crop-fraction", 224 / 232, *IMAGENET)
    seen = tensor(runoff, photographs, [1, 3, 224, 224], *steps)
    np.testing.assert_array_equal(seen, [transform(one).numpy() for one in opened(photographs)])


@pytest.mark.heavy
@pytest.mark.parametrize("name", FILTERS)
def test_without_antialiasing_the_bytes_are_opencvs(runoff, assorted, name):
    import cv2

    ways = [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4]
    way = ways[FILTERS.index(name)]
    steps = ("--filter", name, "--antialias", "false")
    seen = tensor(runoff, assorted, [1, 45, 61, 3], *steps, kind=UINT8)
    expected = [cv2.resize(np.array(one), (61, 45), interpolation=way) for one in opened(assorted)]
    assert np.abs(seen.astype(int) - expected).max() <= (name in ("bicubic", "lanczos"))


@pytest.mark.heavy
def test_a_letterbox_gives_ultralytics_tensor(runoff, assorted, monkeypatch, tmp_path):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    from ultralytics.data.augment import LetterBox

    steps = ("--resize", "letterbox", "--antialias", "false")
    seen = tensor(runoff, assorted, [1, 3, 96, 128], *steps)
    boxed = [LetterBox((96, 128))(image=np.asarray(one)) for one in opened(assorted)]
    np.testing.assert_array_equal(seen, np.float32(boxed).transpose(0, 3, 1, 2) / 255)


def detr_inputs(runoff, pictures, batch, *options, mask_size=("height", "width")):
    kinds = {
        "pixel_mask": (INT64, [batch, *mask_size]),
        "pixel_values": (FLOAT, [batch, 3, "height", "width"]),
    }
    nodes = [node("Identity", [name], [f"seen_{name}"]) for name in kinds]
    outputs = {f"seen_{name}": kind for name, kind in kinds.items()}
    model = save_model(runoff.folder / "detr.onnx", nodes, kinds, outputs)
    steps = ("--resize", "shortest", *options, "-o", runoff.folder / "seen.npz")
    done = runoff("run", model, "-i", pictures, "-r", "native", *steps)
    assert done.returncode == 0, done.stderr
    with np.load(runoff.folder / "seen.npz") as seen:
        return {name: seen[f"seen_{name}"] for name in kinds}


@pytest.mark.heavy
def test_shortest_gives_the_batch_of_transformers_detr_processor(runoff, photographs):
    from transformers import DetrImageProcessorPil

    pictures = opened(photographs)
    processor = DetrImageProcessorPil(size={"shortest_edge": 100, "longest_edge": 145})
    expected = processor(pictures, return_tensors="np")
    steps = ("--size", 100, "--longest-side", 145, *IMAGENET)
    seen = detr_inputs(runoff, photographs, len(pictures), *steps)
    np.testing.assert_array_equal(seen["pixel_mask"], expected["pixel_mask"])
    np.testing.assert_allclose(seen["pixel_values"], expected["pixel_values"], atol=1e-6)


def test_a_batch_of_unlike_pictures_is_padded_and_masked(runoff, tmp_path):
    save(tmp_path / "a.png", np.full((10, 20, 3), 255, np.uint8))
    save(tmp_path / "b.png", np.full((40, 10, 3), 255, np.uint8))
    expected = np.zeros((2, 40, 20))
    expected[0, :10] = expected[1, :, :10] = 1
    seen = detr_inputs(runoff, tmp_path, 2, "--size", 10)
    np.testing.assert_array_equal(seen["pixel_mask"], expected)
    np.testing.assert_array_equal(seen["pixel_values"], np.stack([expected] * 3, 1))
    small = detr_inputs(runoff, tmp_path, 2, "--size", 10, mask_size=(4, 4))
    np.testing.assert_array_equal(small["pixel_mask"], expected[:, ::10, ::5])


@pytest.fixture
def picture(tmp_path):
    return save(tmp_path / "picture.png", noise(6, 9))


def test_a_letterbox_is_padded_evenly_before_it_is_normalised(runoff, picture):
    steps = ("--resize", "letterbox", "--pad", 10, "--white", 255, "--mean", "1,2,3")
    expected = np.pad(noise(6, 9), [(2, 3), (0, 0), (0, 0)], constant_values=10) - np.r_[1, 2, 3]
    np.testing.assert_array_equal(tensor(runoff, picture, [11, 9, 3], *steps), expected)


@pytest.mark.parametrize("kind", [FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE])
def test_each_layout_and_type_holds_the_normalised_values(runoff, picture, kind):
    dtype = helper.tensor_dtype_to_np_dtype(kind)
    exact = np.promote_types(dtype, np.float32).type
    bgr = ((noise(6, 9)[..., ::-1].astype(exact) / 255 - exact(MEAN)) / exact(STD)).astype(dtype)
    for one, batched in itertools.product([bgr, bgr.transpose(2, 0, 1)], [False, True]):
        expected = one[None] if batched else one
        seen = tensor(
            runoff, picture, expected.shape, "--channel-order", "bgr", *IMAGENET, kind=kind
        )
        np.testing.assert_array_equal(seen, expected, strict=True)


def test_a_model_of_integers_gets_the_pixels_themselves(runoff, picture):
    seen = tensor(runoff, picture, [1, 6, 9, 3], kind=TensorProto.INT8)
    np.testing.assert_array_equal(seen[0], noise(6, 9).astype(int) - 128)


@pytest.mark.parametrize(
    ("declared", "options", "expected"),
    [
        (ANY_SIZE, (), (1, 3, 224, 224)),
        (ANY_SIZE, ("--size", "20x30"), (1, 3, 20, 30)),
        (ANY_SIZE, ("--size", "20x30", "--shape", "1x3x8x12"), (1, 3, 8, 12)),
        ([1, 3, 8, 12], ("--size", 99, "--resize", "shortest"), (1, 3, 8, 12)),
        ([1, 3, 48, "width"], ("--resize", "shortest"), (1, 3, 48, 72)),
        ([1, 3, "side", "side"], ("--size", 12, "--resize", "shortest"), (1, 3, 12, 12)),
        ([None] * 4, ("--size", 8), (1, 3, 8, 8)),
        ([None] * 4, ("--size", 8, "--layout", "nhwc"), (1, 8, 8, 3)),
        (["n", "height", "width", "channels"], ("--size", 8), (1, 8, 8, 3)),
        (["n", 28, 28], (), (1, 28, 28)),
    ],
)
def test_the_size_and_layout_follow_the_model(runoff, picture, declared, options, expected):
    assert tensor(runoff, picture, declared, *options).shape == expected


def test_what_is_assumed_is_said(runoff, picture):
    def notes(*options):
        model = identity(runoff.folder, ANY_SIZE)
        return " ".join(
            runoff("run", model, "-i", picture, "-r", "native", *options).stderr.split()
        )

    assert "assuming --white 1 --mean 0 --std 1 --channel-order rgb" in notes()
    assert "using 224 (change it with --size)" in notes()
    assert notes("--size", 8, "--mean", 0.5) == ""


def test_a_model_that_cannot_take_the_pictures_is_refused(runoff, picture):
    assert "not a picture of up to 4 channels" in refusal(runoff, picture, shape=[1, 13, 8, 8])
    assert "give its tensors as .npy" in refusal(runoff, picture, shape=[1, 784])
    assert "--mean has 3 values" in refusal(runoff, picture, *IMAGENET, shape=[1, 1, 8, 8])


def test_of_two_inputs_that_could_take_pictures_the_user_chooses(runoff, picture, tmp_path):
    kind = (FLOAT, [1, 6, 9, 3])
    nodes = [node("Identity", ["right"], ["y"])]
    model = save_model(tmp_path / "two.onnx", nodes, {"left": kind, "right": kind}, {"y": kind})
    done = runoff("run", model, "-i", picture)
    assert (done.returncode, "NAME=PATH" in done.stderr) == (2, True)
    steps = ("--white", 255, "-r", "native", "-o", tmp_path / "y.npy")
    assert runoff("run", model, "-i", f"right={picture}", *steps).returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy")[0], noise(6, 9))
