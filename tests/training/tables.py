"""Small tables, and what the tests of training ask of a trained file."""

import csv
import io

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

TITLES = ["Größe", "pressure", "line", "price"]
SURCHARGES = {"north": 0.0, "south; old": 40.0, 'the "new" one': -25.0}


def shop(rows=240, seed=0):
    """The price follows from two numbers, one with gaps, and a category."""
    random = np.random.default_rng(seed)
    table = [TITLES]
    for _ in range(rows):
        size, pressure = round(random.uniform(1, 9), 2), round(random.normal(900, 20), 1)
        line = random.choice(list(SURCHARGES)).item()
        price = round(500 + 10 * size + (pressure - 900) / 4 + SURCHARGES[line], 2)
        table.append([size, "" if random.uniform() < 0.05 else pressure, line, price])
    return table


def as_csv(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(table)
    return text.getvalue()


def save(runoff, name, table):
    (runoff.folder / name).write_text(as_csv(table), encoding="utf-8")
    return name


def read_rows(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def weights_of(file):
    return {each.name: numpy_helper.to_array(each) for each in onnx.load(file).graph.initializer}


def predict(file, values):
    session = onnxruntime.InferenceSession(file)
    return session.run(None, {session.get_inputs()[0].name: values})[0]


def assert_deployable(runoff, name, *options):
    onnx.checker.check_model(runoff.folder / name, full_check=True)
    done = runoff("check", name, "-r", "onnxruntime", "-r", "native", *options)
    assert done.returncode == 0, done.stdout + done.stderr
