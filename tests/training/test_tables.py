"""`runoff train` on tables, and `runoff run` on the rows that come later."""

import html

import numpy as np
import pytest
from tables import TITLES, as_csv, assert_deployable, predict, read_rows, save, shop
from training_tasks import rosenbrock, write_table

QUICK = ("--target", "price", "--hidden", "16", "--epochs", "60", "--threads", "1")


def test_a_model_learns_from_raw_rows_and_predicts_from_them_in_any_order(runoff):
    record = runoff.result("train", save(runoff, "shop.csv", shop()), *QUICK, "-o", "m.onnx")
    assert (record["task"], record["held_out_examples"]) == ("regression", 48)
    assert record["metrics"]["r2"] > 0.97
    assert "line (3)" in record["choices"]["data"]
    assert any("pressure" in note for note in record["notes"])
    assert_deployable(runoff, "m.onnx", "-i", "shop.csv")

    later = shop(30, seed=1)
    turned = [[line, "x", pressure, size] for size, pressure, line, _ in later]
    turned[0] = ["LINE", "remark", " Pressure", "GRÖSSE"]
    done = runoff("run", "m.onnx", "-i", save(runoff, "new.csv", turned), "-o", "out.csv")
    assert done.returncode == 0, done.stderr
    predicted = [float(row["prediction"]) for row in read_rows(runoff.folder / "out.csv")]
    assert predicted == pytest.approx([row[3] for row in later[1:]], abs=15)


def test_numeric_columns_enter_as_one_raw_matrix_in_the_order_of_the_file(runoff):
    x = np.random.default_rng(0).normal([1000, 0, -5], [50, 1e-3, 1], (400, 3))
    y = x @ [0.02, 1000, -1]
    write_table(runoff.folder / "t.csv", x, y)
    runoff.result("train", "t.csv", "--target=y", "--hidden=none", "--epochs=200", "-o", "m.onnx")
    assert predict(runoff.folder / "m.onnx", x.astype(np.float32))[:, 0] == pytest.approx(
        y, abs=0.02
    )


def test_words_are_classes_and_weights_favour_a_rare_one(runoff):
    random = np.random.default_rng(0)
    faulty = random.uniform(size=2000) < 0.1
    rows = [[random.normal(1.5 * each), "faulty" if each else "ok"] for each in faulty]
    train = ("train", save(runoff, "t.csv", [["level", "state"], *rows]), "--target=state")
    plain = runoff.result(*train, "--epochs=10", "-o", "m.onnx")
    weighted = runoff.result(*train, "--epochs=10", "--class-weights=balanced", "-o", "m.onnx")
    assert plain["classes"] == ["faulty", "ok"]
    assert plain["metrics"]["auc"] == pytest.approx(0.856, abs=0.06)
    assert weighted["metrics"]["confusion"][0][0] > 1.5 * plain["metrics"]["confusion"][0][0]
    assert_deployable(runoff, "m.onnx")
    save(runoff, "new.csv", [["level"], [3], [-2]])
    assert runoff("run", "m.onnx", "-i", "new.csv", "-o", "out.csv").returncode == 0
    assert [row["prediction"] for row in read_rows(runoff.folder / "out.csv")] == ["faulty", "ok"]


def with_commas(table):
    return [[str(cell).replace(".", ",") for cell in row] for row in table]


FORMS = {
    "semicolons": lambda t: as_csv(t, delimiter=";").encode(),
    "tabs": lambda t: as_csv(t, delimiter="\t").encode(),
    "decimal commas": lambda t: as_csv(with_commas(t), delimiter=";").encode(),
    "quoted decimal commas": lambda t: as_csv(with_commas(t)).encode(),
    "a BOM and CRLF": lambda t: as_csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "UTF-16": lambda t: as_csv(t, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": lambda t: as_csv(t).encode("cp1252"),
    "quotes": lambda t: as_csv(t, quoting=1).encode(),
    "titles": lambda t: as_csv([["Prices, 2026"], ["Plant 4", "", "", ""], [], *t]).encode(),
    "blank rows": lambda t: as_csv([*t[:9], [], [""] * 4, *t[9:], [], [""] * 4]).encode(),
}


def test_each_form_of_a_table_gives_the_model_of_the_clean_one(runoff):
    def model_of(content, target="price"):
        (runoff.folder / "t.csv").write_bytes(content)
        runoff.result("train", "t.csv", "--target", target, "--epochs=2", "-o", "m.onnx")
        return (runoff.folder / "m.onnx").read_bytes()

    clean = model_of(as_csv(shop()).encode())
    assert [name for name, form in FORMS.items() if model_of(form(shop())) != clean] == []
    assert model_of(as_csv(shop()).encode(), "PRICE") == clean


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (["12 kg", 900, "north", 1], ["line 201", '"Größe"', "12 kg"]),
        ([1, 900, "north", "unknown price"], ["line 201", '"price"']),
        ([1, 900, "north", 1, 2], ["line 201", "5"]),
        (["1e99", 900, "north", 1], ["line 201", '"Größe"']),
    ],
)
def test_a_bad_cell_is_named_by_its_line_and_column(runoff, row, words):
    table = shop()
    table[200] = row
    done = runoff("train", save(runoff, "t.csv", table), *QUICK, "-o", "m.onnx")
    assert done.returncode == 2
    assert [word for word in words if word not in done.stderr] == [], done.stderr
    assert not (runoff.folder / "m.onnx").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target=prize"], "price"),
        (["--target=price", "--hidden=0,5"], "such as 50,50"),
        (["--target=price", "--loss=binary"], "does not suit 20 classes"),
        (["--target=price", "--optimizer=lbfgs", "--lr=1"], "finds its own steps"),
        (["--target=price", "--layers=conv:4"], "conv"),
        (["--target=price", "--checkpoint=t.csv"], "would overwrite"),
    ],
)
def test_bad_options_are_refused_with_their_cure(runoff, options, words):
    done = runoff("train", save(runoff, "t.csv", shop(20)), *options, "-o", "m.onnx")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_later_rows_may_have_a_new_category_but_not_lack_a_column(runoff):
    runoff.result("train", save(runoff, "t.csv", shop()), *QUICK, "-o", "m.onnx")
    done = runoff("run", "m.onnx", "-i", save(runoff, "a.csv", [TITLES[:3], [1, 900, "west"]]))
    assert (done.returncode, "west" in done.stderr) == (0, True), done.stderr
    done = runoff("run", "m.onnx", "-i", save(runoff, "b.csv", [TITLES[:2], [1, 900]]))
    assert (done.returncode, '"line"' in done.stderr) == (2, True), done.stderr


def test_one_column_is_found_beside_an_index_and_empty_rows_are_told(runoff):
    table = [["", "x"], [0, 1], ["", ""], [1, 2], ["", ""]]
    save(runoff, "t.csv", [["x", "price"], *([x, x / 3] for x in range(50))])
    runoff.result("train", "t.csv", *QUICK, "-o", "m.onnx")
    done = runoff("run", "m.onnx", "-i", save(runoff, "new.csv", table))
    assert (len(done.stdout.split()), "1 empty row " in done.stderr) == (3, True), done.stderr


@pytest.mark.parametrize(
    ("labels", "classes", "note"),
    [
        ([0, 1, "NA"], ["0", "1"], "20 rows without a target"),
        (["mild", "severe", "None"], ["mild", "None", "severe"], '"None" counts as a class'),
    ],
)
def test_a_word_for_a_gap_is_a_class_only_beside_other_words(runoff, labels, classes, note):
    save(runoff, "t.csv", [["x", "price"], *([x, labels[x % 3]] for x in range(60))])
    record = runoff.result("train", "t.csv", *QUICK, "--task=classification", "-o", "m.onnx")
    assert (record["classes"], note in record["notes"][0]) == (classes, True)


def test_long_codes_are_never_merged_into_one_class(runoff):
    codes = ["100", "84713001", "84713002"]
    save(runoff, "t.csv", [["x", "price"], *([x, codes[x % 3]] for x in range(60))])
    train = ("train", "t.csv", *QUICK, "-o", "m.onnx")
    done = runoff(*train)
    assert (done.returncode, "--task classification" in done.stderr) == (2, True), done.stderr
    assert runoff.result(*train, "--task=classification")["classes"] == codes


def test_the_report_draws_the_curves_and_keeps_names_as_text(runoff):
    table = [["x", "<b>kind</b>"], *([x, "<i>low" if x < 50 else "high"] for x in range(100))]
    train = ("train", save(runoff, "t.csv", table), "--target=<b>kind</b>", "--epochs=5")
    assert runoff(*train, "-o", "m.onnx", "-o", "a.html", "--json", "r.json").returncode == 0
    assert runoff("report", "r.json", "-o", "b.html").returncode == 0
    page = (runoff.folder / "a.html").read_text()
    assert ("<svg" in page, "<i>low" in html.unescape(page), "<i>low" in page) == (
        True,
        True,
        False,
    )
    assert page == (runoff.folder / "b.html").read_text()


@pytest.mark.parametrize(
    ("options", "least"),
    [(["--lr=0.001", "--batch=64", "--epochs=200"], 0.98), (["--optimizer=lbfgs"], 0.995)],
)
def test_rosenbrock_is_learnt(runoff, options, least):
    write_table(runoff.folder / "t.csv", *rosenbrock(0))
    network = ("--target=y", "--hidden=50,50", "--activation=tanh", "--threads=1")
    assert (
        runoff.result("train", "t.csv", *network, *options, "-o", "m.onnx")["metrics"]["r2"] > least
    )
    assert_deployable(runoff, "m.onnx")


@pytest.mark.heavy
def test_digits_are_learnt_with_no_option(runoff):
    from sklearn.datasets import load_digits

    write_table(runoff.folder / "t.csv", *load_digits(return_X_y=True))
    record = runoff.result("train", "t.csv", "--target=y", "-o", "m.onnx")
    assert record["metrics"]["accuracy"] >= 0.97
    assert_deployable(runoff, "m.onnx", "-i", "t.csv")
