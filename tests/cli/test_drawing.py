"""`run -o` with a picture's or a folder's name."""

import numpy as np
import pytest
from pictures import save
from PIL import Image
from scenes import FLOAT, node, save_model

GREY = np.full((200, 400, 3), 90, np.uint8)
SKY_BLUE = (86, 180, 233)
INPUT = {"x": (FLOAT, [1, 3, 100, 100])}


def answering(path, answer):
    """A model that gives `answer` for every picture."""
    nodes = [node("Identity", ["answer"], ["y"])]
    return save_model(path, nodes, INPUT, {"y": (FLOAT, answer.shape)}, {"answer": answer})


@pytest.fixture
def detect(runoff):
    """Class 1, from 100 to 300 across and 60 to 140 down in GREY."""
    model = answering(runoff.folder / "box.onnx", np.float32([[[25, 40, 75, 60, 0.9, 1]]]))
    steps = ("-r", "native", "--task", "detect", "--boxes", "corners")
    return lambda *arguments: runoff("run", model, *steps, *arguments)


@pytest.mark.parametrize("name", ["cat", "猫\x1b[2J"])
def test_a_box_is_drawn_where_it_lies_in_the_picture(detect, tmp_path, name):
    (classes := tmp_path / "classes.txt").write_text(f"dog\n{name}\n")
    picture, output = save(tmp_path / "in.png", GREY), tmp_path / "out.png"
    assert detect("-i", picture, "-o", output, "--classes", classes).returncode == 0
    drawn = np.asarray(Image.open(output))
    expected = GREY.copy()
    expected[60:140, 100:300] = SKY_BLUE
    expected[62:138, 102:298] = GREY[0, 0]
    np.testing.assert_array_equal(drawn[60:], expected[60:])
    caption = drawn[48:60, 100:140].reshape(-1, 3)
    assert set(map(tuple, caption.tolist())) == {SKY_BLUE, (0, 0, 0)}


def test_a_mask_is_tinted_where_it_lies_in_the_picture(runoff, tmp_path):
    scores = np.zeros((1, 2, 100, 100), np.float32)
    scores[0, 1, 25:50, 50:] = 1
    model, output = answering(tmp_path / "mask.onnx", scores), tmp_path / "out.png"
    steps = ("-r", "native", "--task", "segment", "--resize", "letterbox", "-o", output)
    assert runoff("run", model, "-i", save(tmp_path / "in.png", GREY), *steps).returncode == 0
    drawn = np.asarray(Image.open(output))
    changed = np.zeros(GREY.shape[:2], bool)
    changed[:100, 200:] = True
    np.testing.assert_array_equal((drawn != GREY).any(2), changed)
    np.testing.assert_array_equal(drawn[20, 220], (np.array(SKY_BLUE) + 90) // 2)


def test_pictures_of_one_name_do_not_collide_in_a_folder(detect, tmp_path):
    sources = ["a/1.jpg", "b/1.bmp", "b/1.png", "b/1.tif"]
    for index, name in enumerate(sources):
        save(tmp_path / "in" / name, GREY[: 100 + index])
    assert detect("-i", tmp_path / "in", "-o", f"{tmp_path}/new/out/").returncode == 0
    drawn = {file.name: Image.open(file) for file in (tmp_path / "new/out").iterdir()}
    assert {name: (one.format, one.height) for name, one in drawn.items()} == {
        "a_1.jpg": ("JPEG", 100),
        "b_1.png": ("PNG", 101),
        "b_1-2.png": ("PNG", 102),
        "b_1-3.png": ("PNG", 103),
    }


def test_an_input_is_never_overwritten(detect, tmp_path):
    picture = save(tmp_path / "in" / "a.png", GREY)
    before = picture.read_bytes()
    (links := tmp_path / "links").mkdir()
    (links / "a.png").symlink_to(picture)
    for given, output in [(picture, picture), (picture.parent, picture), (picture, links)]:
        done = detect("-i", given, "-o", output)
        assert (done.returncode, "would overwrite" in done.stderr) == (2, True)
    assert detect("-i", picture, "-o", picture.parent).returncode == 2
    assert picture.read_bytes() == before


def test_a_drawing_that_cannot_be_made_is_refused(detect, tmp_path):
    folder, output = tmp_path / "in", tmp_path / "out.png"
    picture = save(folder / "a.png", GREY)
    save(folder / "b.png", GREY)
    for arguments, words in [
        (("-i", folder, "-o", output), "give a folder"),
        (("-o", output), "--input must give some"),
        (("-i", picture, "-o", output, "--task", "none"), "give --task"),
        (("-i", picture, "-o", tmp_path / "missing" / "out.png"), "cannot write"),
    ]:
        done = detect(*arguments)
        assert done.returncode == 2
        assert words in " ".join(done.stderr.split())
    assert not output.exists()
