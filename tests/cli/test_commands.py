import csv
import html
import io
import json
import os
import shutil
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_shadow as ns
from napari_shadow.core.methods import DEFAULT_DETECTOR, DETECTORS


def read(path):
    with Image.open(path) as image:
        return np.array(image)


def names(folder):
    return sorted(
        p.relative_to(folder).as_posix()
        for p in folder.rglob("*")
        if p.is_file() and p.suffix not in (".jsonl", ".csv")
    )


def test_detect_and_remove_equal_the_api(run, dataset, tmp_path, small_scenes):
    scene = small_scenes[0]
    assert run("detect", dataset / "images", "-o", "masks", "--probability", "chance")[0] == 0
    found = ns.detect(scene.image)
    assert (read("masks/yard 0.png") == 255 * found.mask).all()
    assert np.abs(read("chance/yard 0.png") / 65535 - found.probability).max() < 1e-4
    assert run("remove", dataset / "images", "-o", "clean", "--masks", dataset / "masks")[0] == 0
    assert (read("clean/yard 0.png") == ns.remove(scene.image, scene.mask)).all()


def test_a_saved_matte_is_accepted_back_as_the_mask(run, dataset, small_scenes):
    assert run("remove", dataset / "images", "-o", "first", "--matte", "mattes")[0] == 0
    matte = read("mattes/yard 0.png")
    assert matte.dtype == np.uint16
    assert len(np.unique(matte)) > 100
    assert run("remove", dataset / "images", "-o", "second", "--masks", "mattes")[0] == 0
    first, second = read("first/yard 0.png"), read("second/yard 0.png")
    assert np.abs(first - 1.0 * second).mean() < 0.7
    assert (second[matte == 0] == small_scenes[0].image[matte == 0]).all()


def test_names_never_collide_and_a_bad_file_stops_nothing(run, tmp_path, small_scenes):
    (tmp_path / "in/deep").mkdir(parents=True)
    for name in ("a.jpg", "a.png", "deep/a.v2.JPG"):
        Image.fromarray(small_scenes[0].image).save(tmp_path / "in" / name)
    tifffile.imwrite(tmp_path / "in/b.tif", small_scenes[0].image * np.uint16(257))
    for name in ("[red]bad.jpg", "notes.txt", "._a.jpg"):
        (tmp_path / "in" / name).write_text("not a photo")
    for _ in range(2):  # the first run's results are not the second's inputs
        code, text = run("remove", "in", "-o", "in/out")
        assert code == 1
        assert text.count("damaged") == 1
        assert "[red]bad.jpg" in text
        assert names(tmp_path / "in/out") == ["a.jpg.png", "a.png.png", "b.tif", "deep/a.v2.png"]
    assert tifffile.imread("in/out/b.tif").dtype == np.uint16


@pytest.mark.parametrize(
    "words",
    [
        ("detect", "set/images", "-o", "set/images"),
        ("remove", "set/images", "-o", "set/masks", "--masks", "set/masks"),
        ("train", "set", "-o", "set/masks/yard 0.png"),
    ],
)
def test_inputs_are_never_overwritten(run, dataset, words):
    before = [path.read_bytes() for path in sorted(dataset.rglob("*.png"))]
    code, text = run(*words)
    assert code == 1
    assert "would replace the input" in text
    assert [path.read_bytes() for path in sorted(dataset.rglob("*.png"))] == before


@pytest.mark.parametrize("command", ["detect", "remove", "compare"])
def test_a_foreign_file_is_replaced_only_on_request(run, dataset, tmp_path, command):
    words = command, "set/images/yard 0.png", "-o", "set/free"
    words += ("--method", "deep") * (command == "compare")
    before = (dataset / "free/yard 0.png").read_bytes()
    code, text = run(*words)
    assert (code, (dataset / "free/yard 0.png").read_bytes()) == (1, before)
    assert f"free{os.sep}yard 0.png is kept" in text
    assert "--overwrite" in text
    assert run(*words, "--overwrite")[0] == 0
    assert (dataset / "free/yard 0.png").read_bytes() != before
    assert run(*words)[0] == 0
    assert not list(dataset.glob("free/*-2.*"))


def test_compare_keeps_an_edited_table(run, dataset, tmp_path):
    words = "compare", "set/images/yard 0.png", "-o", "out", "--method", "deep"
    run(*words)
    (tmp_path / "out/figures.csv").write_text("mine")
    code, text = run(*words)
    assert (code, (tmp_path / "out/figures.csv").read_text()) == (0, "mine")
    assert "figures-2.csv and report.html" in text


def test_a_console_that_lacks_a_letter_does_not_fail_the_run(run, dataset, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    assert run("detect", "set/images/yard 0.png", "-o", "影")[0] == 0
    assert b"Wrote 1 result to \\u5f71." in console.buffer.getvalue()


def test_opencv_4_is_blamed_and_not_the_photo(run, dataset, monkeypatch):
    monkeypatch.setattr("cv2.__version__", "4.11.0")
    code, text = run("detect", "set/images/yard 0.png", "-o", "out")
    assert (code, "damaged" in text) == (1, False)
    assert "OpenCV 4.11.0" in text
    assert "pip install --force-reinstall" in text


def test_info_needs_no_particular_distribution(run, monkeypatch):
    import onnxruntime

    find = metadata.Distribution.discover
    absent = ("napari", "onnxruntime", "opencv-python-headless")
    monkeypatch.setattr(
        metadata.Distribution,
        "discover",
        lambda **k: iter(()) if k.get("name") in absent else find(**k),
    )
    code, text = run("info")
    assert code == 0
    assert f"onnxruntime {onnxruntime.__version__}" in text
    assert "napari not installed" in text


def test_train_then_evaluate(run, dataset):
    options = "--form", "paper", "--steps", 3, "--regions", 100
    assert run("train", dataset, "-o", "site.shadowmodel", *options)[0] == 0
    methods = "--method", "lookop", "--method", "relight"
    code, text = run("evaluate", dataset, "--model", "site.shadowmodel", *methods, "--json")
    scores = json.loads(text)
    assert (code, scores["lookop"]["n"]) == (0, 4)
    assert scores["lookop"]["ber"] == (scores["lookop"]["shadow"] + scores["lookop"]["lit"]) / 2 < 5
    assert scores["relight"]["mae_shadow"] < 12
    assert DEFAULT_DETECTOR in run("evaluate", dataset)[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("detect", "gone.jpg", "-o", "out"), "gone.jpg does not exist"),
        (("detect", "notes.txt", "-o", "out"), "is not an image"),
        (("detect", "set/images", "-o", "out", "--method", "x"), "no detector called 'x'"),
        (
            ("detect", "set/images", "-o", "out", "--model", "notes.txt"),
            "not a napari-shadow model",
        ),
        (("detect", "set/images/yard 0.png", "-o", "notes.txt"), "cannot be written"),
        (("detect", "set/images", "set/free", "-o", "out"), "same name"),
        (("remove", "set/images/yard 0.png", "-o", "out", "--masks", "tiny"), "is 5 × 5 pixels"),
        (("remove", "set/images/yard 1.png", "-o", "out", "--masks", "tiny"), "has no mask"),
        (("train", "tiny", "-o", "m.shadowmodel"), "not a data set"),
        (("train", "set", "-o", "tiny"), "cannot be written"),
        (("evaluate", "set", "--method", "x"), "no method called"),
    ],
)
def test_bad_input_gets_one_line(run, dataset, tmp_path, words, message):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "tiny").mkdir()
    Image.new("L", (5, 5)).save(tmp_path / "tiny/yard 0.png")
    code, text = run(*words)
    assert code == 1
    assert message in text
    assert len(text.strip().splitlines()) == 1


def test_info_names_the_device_and_why(run):
    code, text = run("info")
    assert code == 0
    assert "because" in text
    assert "lookop-mrf" in text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_the_commands_need_no_napari_and_view_says_what_it_lacks(dataset, tmp_path):
    absent = dict.fromkeys(["napari", "magicgui", "qtpy", "superqt", "PyQt6"])
    code = f"import sys; sys.modules |= {absent}; from napari_shadow.cli.main import main; main()"
    photo, python = dataset / "images" / "yard 0.png", [sys.executable, "-c", code]
    subprocess.run([*python, "remove", photo, "-o", tmp_path / "out"], check=True)
    ended = subprocess.run([*python, "view"], capture_output=True, text=True)
    assert ended.returncode == 1
    assert "needs napari" in ended.stderr


def test_view_without_a_display_points_to_the_command_line():
    environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k}
    command = [sys.executable, "-m", "napari_shadow", "view"]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.startswith("There is no display")
    assert "napari-shadow detect" in ended.stderr


def test_compare_writes_figures_a_table_and_a_report_that_keep_names_as_text(
    run, dataset, tmp_path
):
    name = "=1+1 <b onclick=x> é" if sys.platform != "win32" else "=1+1 é"
    for folder in ("images", "masks", "free"):
        (dataset / folder / "yard 0.png").rename(dataset / folder / f"{name}.png")
    shutil.copytree(dataset / "masks", tmp_path / "$^$ & co")
    assert (
        run(
            "compare",
            "set/images",
            "-o",
            "out",
            "--masks",
            "set/masks",
            "--other-masks",
            "$^$ & co",
        )[0]
        == 0
    )
    assert len(list((tmp_path / "out").glob("*.png"))) == 4
    with (tmp_path / "out/figures.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["method"] for row in rows} == {*DETECTORS, "$^$ & co"}
    assert f"'{name}" in {row["photo"] for row in rows}
    assert {row["ber"] for row in rows if row["method"] == "$^$ & co"} == {"0"}
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert html.escape(name) in page
    assert "<b onclick" not in page
    assert page.count("<img") == page.count('src="data:') == 2 + 4
    assert "paired" in page


def test_compare_needs_no_truth_and_survives_a_grey_photo(run, dataset, tmp_path, small_scenes):
    Image.fromarray(small_scenes[0].image[..., 1]).save(dataset / "images/grey.png")
    methods = "--method", "chromaticity", "--method", "deep", "--method", "relight"
    code, text = run("compare", "set/images", "-o", "out", *methods)
    assert code == 1
    assert "grey.png, chromaticity: The detector chromaticity needs colour" in text
    assert len(names(tmp_path / "out")) == 5 + 2  # with the figure and the report


@pytest.mark.parametrize(
    "layout", [("ShadowImages", "ShadowMasks", "free"), ("test_A", "test_B", "test_C")]
)
def test_published_layouts_open_and_unmatched_files_are_named(run, dataset, layout):
    for old, new in zip(("images", "masks", "free"), layout, strict=True):
        (dataset / old).rename(dataset / new)
    (dataset / layout[0] / "yard 3.png").unlink()
    code, text = run(
        "evaluate", dataset, "--method", "illumination", "--other-results", dataset / layout[2]
    )
    assert code == 0
    assert "illumination (3 photos)" in text
    assert "No photo matches yard 3.png" in text
    assert "RMSE" in text
    (dataset / layout[1] / "yard 1.png").unlink()
    assert "has no mask for yard 1.png" in run("evaluate", dataset)[1]
